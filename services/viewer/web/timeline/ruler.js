/* The times above the tracks. They are those that `report` prints. */

import { textWidth } from "kestrace/base/canvas.js";
import { duration, timestamp } from "kestrace/base/format.js";
import { originOfAxis } from "kestrace/data/clock.js";

/** @import { PageState } from "kestrace/page.js" */
/** @import { Scale } from "kestrace/timeline/scale.js" */

const TICK_PX_MIN = 100;
/** Of a clock that counts from 1970, the last digits of the seconds are enough. */
const SECONDS_DIGITS_MAX = 6;

/**
 * Round times on the capture's own clock.
 * @param {PageState} state
 * @param {Scale} scale
 */
export function ticksOf(state, scale) {
	const origin = originOfAxis(state.server.captures);
	const least = Math.max(1, TICK_PX_MIN * scale.nsPerPixel);
	const power = Math.floor(Math.log10(least));
	const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((each) => each >= least) ?? least;
	const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
	const phase = Number(BigInt(origin) % BigInt(Math.round(step)));
	const ticks = [];
	for (let time = Math.ceil((scale.view.from + phase) / step) * step - phase; time <= scale.view.to; time += step) {
		const [seconds, fraction = ""] = timestamp(origin, time, decimals).split(".");
		const whole = seconds.length > SECONDS_DIGITS_MAX ? `…${seconds.slice(-4)}` : seconds;
		const text = fraction ? `${whole}.${fraction.replace(/(\d{3})(?=\d)/g, "$1\u2009")}` : whole;
		ticks.push({ x: Math.round(scale.x(time)), text: `${text} s` });
	}
	return ticks;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} middle
 * @param {number} width of the ruler
 * @param {[string, string]} colours of the box, and of its text
 */
function drawTag(context, text, middle, width, [fill, ink]) {
	const size = textWidth(context, text) + 12;
	const left = Math.max(0, Math.min(width - size, middle - size / 2));
	context.fillStyle = fill;
	context.beginPath();
	context.roundRect(left, 8, size, 17, 4);
	context.fill();
	context.fillStyle = ink;
	context.fillText(text, left + 6, 17);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {PageState} state
 * @param {Scale} scale
 * @param {number} height
 */
export function drawRuler(context, state, scale, height) {
	const { palette, pointerTime } = state;
	const span = state.draggedSpan ?? state.span;
	for (const { x, text } of ticksOf(state, scale)) {
		context.fillStyle = palette.line;
		context.fillRect(x, 10, 1, height);
		context.fillStyle = palette.muted;
		if (x + 5 + textWidth(context, text) < scale.width) context.fillText(text, x + 5, 17);
	}
	context.fillStyle = palette.line;
	context.fillRect(0, height - 1, scale.width, 1);
	if (pointerTime !== null && !state.draggedSpan) {
		const text = timestamp(originOfAxis(state.server.captures), pointerTime, scale.nsPerPixel < 1000 ? 9 : 6);
		drawTag(context, text, scale.x(pointerTime), scale.width, [palette.text, palette.surface]);
		context.fillStyle = palette.text;
		context.fillRect(Math.round(scale.x(pointerTime)), 25, 1, height);
	} else if (span && span.to > scale.view.from && span.from < scale.view.to) {
		const middle = (scale.x(span.from) + scale.x(span.to)) / 2;
		drawTag(context, duration(span.to - span.from), middle, scale.width, [palette.accent, palette.surface]);
	}
}
