/* Draws over the rows: the span, the marked moment, the selected item, its waker's arrow and its critical path. */

import { fitText, textWidth } from "kestrace/base/canvas.js";
import { fillOfState } from "kestrace/base/palette.js";
import { laneBox } from "kestrace/timeline/draw_rows.js";
import { PATH_PX } from "kestrace/timeline/layout.js";
import { trackKey } from "kestrace/timeline/rows.js";

/** @import { Step } from "kestrace/api.js" */
/** @import { Interval, Item, PageState, Waker } from "kestrace/page.js" */
/** @import { Scene } from "kestrace/timeline/draw_rows.js" */
/** @import { Row } from "kestrace/timeline/rows.js" */
/** @import { Scale } from "kestrace/timeline/scale.js" */
/** @typedef {CanvasRenderingContext2D} Context */

/**
 * @param {Context} context
 * @param {Scale} scale
 * @param {Interval} interval
 * @param {number} height
 * @param {number} alpha of what lies between its edges
 */
function drawBand(context, scale, { from, to }, height, alpha) {
	const [left, right] = [Math.round(scale.x(from)), Math.round(scale.x(to))];
	context.fillRect(left, 0, 1, height);
	context.fillRect(right, 0, 1, height);
	context.globalAlpha = alpha;
	context.fillRect(left, 0, right - left, height);
	context.globalAlpha = 1;
}

/**
 * The span and the marked moment, which every canvas of the axis shows.
 * @param {Context} context
 * @param {PageState} state
 * @param {Scale} scale
 * @param {number} height
 */
export function drawBands(context, { palette, mark, span, draggedSpan }, scale, height) {
	const shown = draggedSpan ?? span;
	context.fillStyle = palette.muted;
	if (mark) drawBand(context, scale, mark, height, 0.07);
	context.fillStyle = palette.accent;
	if (shown) drawBand(context, scale, shown, height, 0.1);
}

/**
 * The box of an interval in a lane, or null if it is out of sight.
 * @param {Scene} scene
 * @param {Row} row
 * @param {number} lane
 * @param {Interval} interval in the row's capture's time
 * @returns {[number, number, number, number] | null}
 */
function boxOf({ state, scale: axis, layout }, row, lane, { from, to }) {
	const scale = axis.of(state.server.captures[row.capture]);
	const { y, height } = laneBox(row, lane);
	const clip = layout.clip(row);
	const [top, bottom] = [Math.max(clip.top, layout.y(row) + y), Math.min(clip.bottom, layout.y(row) + y + height)];
	const x = Math.round(scale.x(from));
	return bottom > top ? [x, top, Math.max(1, Math.round(scale.x(to)) - x), bottom - top] : null;
}

/** @param {Pick<Step, "comm" | "state" | "cause">} step */
export function stepText({ comm, state, cause }) {
	if (state === "interrupted") return `${comm}: running, but an interrupt had its CPU`;
	if (cause === "interrupts")
		return `${comm}: ${state}, while an interrupt ${state === "runnable" ? "had its CPU" : "delayed its timer"}`;
	return `${comm}: ${state}${cause && cause !== "own code" ? `, ${cause}` : ""}`;
}

/**
 * Dims all but the path's steps.
 * @param {Context} context
 * @param {Scene} scene
 * @param {Item} item
 * @param {Step[]} steps
 */
function drawPath(context, scene, item, steps) {
	const { state, scale, layout } = scene;
	const { palette } = state;
	const rows = new Map(
		[...new Set(steps.map(({ pid }) => pid))].map((pid) => [
			pid,
			layout.rowOf(item.capture, pid, null, layout.visible),
		]),
	);
	const [dimmed, lit] = [new Path2D(), new Path2D()];
	dimmed.rect(0, 0, scale.width, layout.bottom);
	for (let first = 0, end = 0; first < steps.length; first = end) {
		const { pid, from } = steps[first];
		while (steps[end]?.pid === pid) end++;
		const row = rows.get(pid);
		const box = row && boxOf(scene, row, 0, { from, to: steps[end - 1].to });
		if (box) lit.rect(...box);
	}
	dimmed.addPath(lit);
	context.fillStyle = palette.surface;
	context.globalAlpha = 0.3;
	context.fill(dimmed, "evenodd");
	context.fillStyle = context.strokeStyle = palette.arrow;
	context.globalAlpha = 0.18;
	context.fill(lit);
	context.globalAlpha = 1;
	context.stroke(lit);
}

/**
 * Repeats the path under the tracks, where no fold or scroll hides it. Steps in a row of one thread and one colour are
 * drawn as one.
 * @param {Context} context
 * @param {Scene} scene
 * @param {Item} item
 * @param {Step[]} steps
 */
function drawPathStrip(context, { state, scale: axis, layout }, item, steps) {
	const { palette } = state;
	const scale = axis.of(state.server.captures[item.capture]);
	context.fillStyle = palette.raised;
	context.fillRect(0, layout.bottom, scale.width, PATH_PX);
	context.fillStyle = palette.line;
	context.fillRect(0, layout.bottom, scale.width, 1);
	for (let first = 0, end = 0; first < steps.length; first = end) {
		const { pid, from, comm, state: doing } = steps[first];
		const fill = fillOfState(palette, doing);
		while (steps[end]?.pid === pid && fillOfState(palette, steps[end].state) === fill) end++;
		const [left, right] = [Math.max(-1, scale.x(from)), scale.x(steps[end - 1].to)];
		if (right < 0) continue;
		const text = end - first > 1 ? `${comm}: ${doing}` : stepText(steps[first]);
		context.fillStyle = fill;
		context.fillRect(left, layout.bottom + 5, Math.max(1, right - left - 0.5), PATH_PX - 9);
		context.fillStyle = palette.text;
		fitText(context, text, left + 5, layout.bottom + PATH_PX / 2 + 1, right - left - 7);
	}
}

/**
 * From the waker's row to the sleeper's. A waker that is out of sight is at the edge beyond which it lies.
 * @param {Context} context
 * @param {Scene} scene
 * @param {Item} item
 * @param {Waker} waker
 * @param {Row} row the sleeper's
 */
function drawArrow(context, { state, scale: axis, layout }, item, waker, row) {
	const scale = axis.of(state.server.captures[item.capture]);
	/** @param {Row} of */
	const middleOf = (of) => {
		const y = layout.y(of) + Math.min(of.height, 20) / 2;
		return layout.isFixed(of) ? y : Math.max(layout.top + 8, Math.min(layout.bottom - 8, y));
	};
	const source = layout.rowOf(item.capture, waker.pid, waker.cpu);
	const x = Math.round(scale.x(waker.time));
	if (x < 0 || x > scale.width) return;
	const isInSight =
		source && source !== row && middleOf(source) === layout.y(source) + Math.min(source.height, 20) / 2;
	const y = source && source !== row ? middleOf(source) : middleOf(row) + (middleOf(row) > 32 ? -24 : 24);
	const direction = y <= middleOf(row) ? 1 : -1;
	const tip = middleOf(row) - 7 * direction;
	context.fillStyle = context.strokeStyle = state.palette.arrow;
	context.fillRect(x - 1, y, 2, tip - 4 * direction - y);
	context.beginPath();
	if (isInSight) context.arc(x, y, 3.5, 0, 2 * Math.PI);
	else context.rect(x - 1, y - 8, 2, 16);
	context.fill();
	context.beginPath();
	context.moveTo(x, tip);
	context.lineTo(x - 4.5, tip - 7 * direction);
	context.lineTo(x + 4.5, tip - 7 * direction);
	context.fill();

	const text = `woken by ${waker.name}${isInSight || !source || source === row ? "" : direction > 0 ? " ↑" : " ↓"}`;
	const width = textWidth(context, text) + 12;
	const left = x + 8 + width < scale.width ? x + 8 : x - 8 - width;
	context.beginPath();
	context.roundRect(left, y - 8, width, 16, 8);
	context.fill();
	context.fillStyle = state.palette.surface;
	context.fillText(text, left + 6, y + 0.5);
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {number} height
 */
export function drawMarks(context, scene, height) {
	const { state, scale, layout } = scene;
	const { item, path, palette } = state;
	if (item && path) {
		drawPath(context, scene, item, path.steps);
		drawPathStrip(context, scene, item, path.steps);
	}
	drawBands(context, state, scale, height);
	const row = item && layout.rows.find(({ key }) => key === trackKey(item.capture, item.track));
	if (item && row) {
		const box = boxOf(scene, row, item.lane, item);
		context.strokeStyle = palette.text;
		context.lineWidth = 1.5;
		if (box) context.strokeRect(box[0] - 0.75, box[1] - 0.75, Math.max(2, box[2]) + 1.5, box[3] + 1.5);
		if (item.waker) drawArrow(context, scene, item, item.waker, row);
	}
}
