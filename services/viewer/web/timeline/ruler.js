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
 * What is shown over the ticks: the pointer's time, or else the span's length.
 * @param {PageState} state
 * @param {Scale} scale
 */
function tagOf({ server, palette, pointerTime, draggedSpan, span: chosen }, scale) {
	const span = draggedSpan ?? chosen;
	if (pointerTime !== null && !draggedSpan) {
		const text = timestamp(originOfAxis(server.captures), pointerTime, scale.nsPerPixel < 1000 ? 9 : 6);
		return { text, x: scale.x(pointerTime), colour: palette.text, points: true };
	}
	if (!span || span.to < scale.view.from || span.from > scale.view.to) return null;
	const x = (scale.x(span.from) + scale.x(span.to)) / 2;
	return { text: duration(span.to - span.from), x, colour: palette.accent, points: false };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {PageState} state
 * @param {Scale} scale
 * @param {number} height
 */
export function drawRuler(context, state, scale, height) {
	const { palette } = state;
	const tag = tagOf(state, scale);
	const size = tag ? textWidth(context, tag.text) + 12 : 0;
	const left = tag ? Math.max(0, Math.min(scale.width - size, tag.x - size / 2)) : scale.width;
	for (const { x, text } of ticksOf(state, scale)) {
		const end = x + 5 + textWidth(context, text);
		context.fillStyle = palette.line;
		context.fillRect(x, 10, 1, height);
		context.fillStyle = palette.muted;
		if (end < scale.width && (end < left || x > left + size)) context.fillText(text, x + 5, 17);
	}
	context.fillStyle = palette.line;
	context.fillRect(0, height - 1, scale.width, 1);
	if (!tag) return;
	context.fillStyle = tag.colour;
	context.beginPath();
	context.roundRect(left, 8, size, 17, 4);
	context.fill();
	if (tag.points) context.fillRect(Math.round(tag.x), 25, 1, height);
	context.fillStyle = palette.surface;
	context.fillText(tag.text, left + 6, 17);
}
