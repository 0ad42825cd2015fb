/* The theme's colours for canvases. theme.css defines them. */

/** @import { Palette } from "kestrace/page.js" */

const HUES = [255, 150, 60, 310, 195, 25, 125, 280, 90, 225, 345, 172];

/**
 * Sets the document's theme, and reads its colours.
 * @param {boolean} isDark
 * @returns {Palette}
 */
export function applyTheme(isDark) {
	document.documentElement.dataset.theme = isDark ? "dark" : "light";
	const style = getComputedStyle(document.documentElement);
	/** @param {string} name */
	const read = (name) => style.getPropertyValue(`--${name}`).trim();
	return {
		isDark,
		font: `11px ${read("sans")}`,
		surface: read("surface"),
		raised: read("raised"),
		line: read("line"),
		text: read("text"),
		muted: read("muted"),
		accent: read("accent"),
		arrow: read("arrow"),
		bad: read("bad"),
		running: read("running"),
		runnable: read("runnable"),
		blocked: read("blocked"),
		sleeping: read("sleeping"),
		fills: HUES.map((hue) => tint(isDark, hue, 1)),
		inks: HUES.map((hue) => `oklch(${isDark ? 0.62 : 0.7} 0.11 ${hue})`),
	};
}

/**
 * A colour on which the theme's text can be read.
 * @param {boolean} isDark
 * @param {number} hue in degrees
 * @param {number} strength from 0, which is grey, to about 1.5
 */
export function tint(isDark, hue, strength) {
	const lightness = isDark ? 0.36 + 0.13 * strength : 0.92 - 0.11 * strength;
	return `oklch(${lightness.toFixed(3)} ${(0.09 * strength).toFixed(3)} ${hue})`;
}

/**
 * FNV-1a, so that a name has the same colour everywhere.
 * @param {string} name
 */
export function hash(name) {
	let value = 0x811c9dc5;
	for (let i = 0; i < Math.min(name.length, 64); i++) value = Math.imul(value ^ name.charCodeAt(i), 0x01000193);
	return value >>> 8;
}

/**
 * @param {Palette} palette
 * @param {string} name
 * @param {boolean} isThin
 */
export function fillOf(palette, name, isThin) {
	return (isThin ? palette.inks : palette.fills)[hash(name) % HUES.length];
}

/**
 * @param {Palette} palette
 * @param {string} state of a thread or of a path's step
 */
export function fillOfState(palette, state) {
	switch (state.toLowerCase()) {
		case "running":
			return palette.running;
		case "runnable":
		case "preempted":
		case "interrupted":
			return palette.runnable;
		case "blocked":
			return palette.blocked;
		default:
			return palette.sleeping;
	}
}
