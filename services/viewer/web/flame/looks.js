/* A frame's colour and words. */

import { make } from "kestrace/base/dom.js";
import { measure, percent, signedPercent } from "kestrace/base/format.js";
import { hash, tint } from "kestrace/base/palette.js";

/** @import { Flame } from "kestrace/api.js" */
/** @import { Node } from "kestrace/flame/tree.js" */
/** @import { Palette } from "kestrace/page.js" */

const HUES = { user: 245, kernel: 70, task: 160, more: 25, less: 255 };

/**
 * @param {Palette} palette
 * @param {Flame} flame
 * @param {Node} node
 */
export function fillOfFrame({ isDark }, flame, node) {
	const { name, origin } = flame.functions[node.function];
	if (flame.old_self) {
		const change = (node.total - node.oldTotal) / (Math.max(Math.abs(node.total), Math.abs(node.oldTotal)) || 1);
		return tint(isDark, change > 0 ? HUES.more : HUES.less, 1.4 * Math.abs(change) ** 0.7);
	}
	if (origin === "note" || !node.parent || node.total < 0) return tint(isDark, 0, 0);
	return tint(isDark, HUES[origin] + (hash(name) % 24) - 12, 0.55 + (hash(name) % 5) / 12);
}

/**
 * @param {Flame} flame
 * @param {Node} node
 */
export function hasVanished(flame, node) {
	return flame.old_self !== undefined && node.total === 0 && node.oldTotal !== 0;
}

/**
 * @param {Flame} flame
 * @param {Node} node
 * @param {Node} root
 */
export function figuresOf(flame, node, root) {
	const { unit } = flame.weight;
	const total = measure(node.total, unit);
	if (!flame.old_self) {
		const own = node.self ? `; its own ${measure(node.self, unit)}` : "";
		return `${total}, ${percent(node.total, root.total)} of all${own}`;
	}
	const change = node.oldTotal
		? signedPercent((100 * (node.total - node.oldTotal)) / Math.abs(node.oldTotal))
		: "new";
	return `${measure(node.oldTotal, unit)} → ${total}, ${hasVanished(flame, node) ? "vanished" : change}`;
}

/**
 * @param {Palette} palette
 * @param {Flame} flame
 */
export function legendOf({ isDark }, flame) {
	/** @type {(keyof typeof HUES)[]} */
	const names = flame.old_self ? ["more", "less"] : ["task", "user", "kernel"];
	const entries = names.map((name) => {
		const swatch = make("span", "swatch");
		swatch.style.background = tint(isDark, HUES[name], 1);
		return make("span", "", swatch, `${name}\u2003`);
	});
	return flame.old_self ? [...entries, "hatched: vanished"] : entries;
}
