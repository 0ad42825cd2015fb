/* Between a capture's own time and the page's axis, which several captures share. */

import { firstIndex } from "kestrace/base/search.js";

/** @import { Capture } from "kestrace/api.js" */
/** @import { Interval } from "kestrace/page.js" */

/**
 * @param {[number, number][]} pairs
 * @param {0 | 1} side of the pairs that the time is on
 * @param {number} time
 */
function convert(pairs, side, time) {
	if (pairs.length === 0) return time;
	const other = 1 - side;
	if (pairs.length === 1) return time - pairs[0][side] + pairs[0][other];
	const index = firstIndex(pairs.length - 2, (i) => pairs[i + 1][side] > time);
	const [left, right] = [pairs[index], pairs[index + 1]];
	const rate = right[side] === left[side] ? 1 : (right[other] - left[other]) / (right[side] - left[side]);
	return left[other] + (time - left[side]) * rate;
}

/**
 * @param {Capture} capture
 * @param {number} time
 */
export function toAxis(capture, time) {
	return convert(capture.clock, 0, time);
}

/**
 * @param {Capture} capture
 * @param {number} time
 */
export function fromAxis(capture, time) {
	return convert(capture.clock, 1, time);
}

/**
 * @param {Capture} capture
 * @param {Interval} interval
 */
export function intervalToAxis(capture, { from, to }) {
	return { from: toAxis(capture, from), to: toAxis(capture, to) };
}

/**
 * In whole nanoseconds, and not before the capture's origin.
 * @param {Capture} capture
 * @param {Interval} interval
 */
export function intervalFromAxis(capture, interval) {
	const [from, to] = [interval.from, interval.to].map((time) => Math.max(0, Math.round(fromAxis(capture, time))));
	return { from, to };
}

/**
 * From the first capture's start to the last one's end.
 * @param {Capture[]} captures
 */
export function axisOf(captures) {
	const from = Math.min(...captures.map((capture) => toAxis(capture, 0)));
	const to = Math.max(...captures.map((capture) => toAxis(capture, capture.end)));
	return captures.length ? { from, to: Math.max(to, from + 1) } : { from: 0, to: 1 };
}

/**
 * The axis is labelled by the first capture's clock, where it is that capture's. Otherwise it counts from 0.
 * @param {Capture[]} captures
 */
export function originOfAxis([first]) {
	return first?.clock.length === 0 ? first.origin_ns : "0";
}
