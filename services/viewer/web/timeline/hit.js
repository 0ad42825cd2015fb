/* What is drawn at a point of the tracks, and its words for a tooltip. */

import { counted, duration, measure, task, timestamp } from "kestrace/base/format.js";
import { best, firstIndex } from "kestrace/base/search.js";
import { IS_ERROR, IS_UNFINISHED, isLevel, itemOf } from "kestrace/data/items.js";
import { LANE_PX, PADDING_PX } from "kestrace/timeline/rows.js";

/** @import { Item, PageState } from "kestrace/page.js" */
/** @import { Scene } from "kestrace/timeline/draw_rows.js" */
/** @import { Row } from "kestrace/timeline/rows.js" */

/** An item narrower than this is hit from so far away. */
const REACH_PX = 3;

/**
 * @param {Scene} scene
 * @param {Row} row
 * @param {number} laneNumber
 * @param {number} x
 * @param {number} reach in pixels
 */
export function itemNear({ state, scale: axis, cache }, row, laneNumber, x, reach) {
	const entry = row.type === "track" ? cache.get(row.capture, row.tracks[0].id) : undefined;
	const lane = entry?.lanes.find((each) => each.lane === laneNumber);
	if (!entry || !lane) return null;
	const scale = axis.of(state.server.captures[row.capture]);
	const next = firstIndex(lane.from.length, (i) => lane.from[i] > scale.time(x));
	/** @param {number} i */
	const itemAt = (i) => itemOf(row.capture, row.tracks[0], entry.names, lane, i);
	if (isLevel(row.tracks[0].kind)) return next > 0 ? itemAt(next - 1) : null;
	/** @param {number} i */
	const distanceOf = (i) => {
		const [left, right] = [scale.x(lane.from[i]), scale.x(lane.to[i])];
		return Math.max(0, left - x, x - right) - (right - left < REACH_PX ? REACH_PX : 0);
	};
	const near = [next - 1, next, next - 2].filter((i) => i in lane.from && distanceOf(i) <= reach);
	const nearest = best(near, (i) => -distanceOf(i));
	return nearest === null ? null : itemAt(nearest);
}

/**
 * @param {Scene} scene
 * @param {{ x: number, y: number }} point
 */
export function itemAtPoint(scene, { x, y }) {
	const row = scene.layout.rowAt(y);
	if (!row) return null;
	const lane = Math.floor((y - scene.layout.y(row) - PADDING_PX) / LANE_PX);
	return itemNear(scene, row, Math.max(0, Math.min(lane, row.tracks[0]?.lanes - 1)), x, 0);
}

/**
 * @param {Scene} scene
 * @param {{ x: number, y: number }} point
 */
export function stepAtPoint({ state: { item, path, server }, scale, layout }, { x, y }) {
	if (!item || !path || y < layout.bottom) return undefined;
	const time = scale.of(server.captures[item.capture]).time(x);
	return path.steps.find((step) => step.from <= time && time < step.to);
}

/** @param {Item} item */
export function titleOf(item) {
	if (isLevel(item.track.kind) && item.value !== null) return measure(item.value, item.track.unit);
	return item.track.kind === "cpu" ? task(item.name, item.pid) : item.name;
}

/** @param {Item} item */
export function remarkOf({ flags, track }) {
	if (flags & IS_UNFINISHED) return "Its end was not seen.";
	return flags & IS_ERROR && track.kind !== "logs" ? "It failed." : "";
}

/**
 * @param {PageState} state
 * @param {Item} item
 */
export function linesOf(state, item) {
	const start = timestamp(state.server.captures[item.capture].origin_ns, item.from);
	const time = item.to > item.from ? `${duration(item.to - item.from)} from ${start}` : `at ${start}`;
	if (item.count > 1) return [item.track.name, `${counted(item.count, "item")} in ${time}; zoom in to see them`];
	return [
		item.track.name,
		time,
		item.waker ? `woken by ${task(item.waker.name, item.waker.pid)}` : "",
		remarkOf(item),
	];
}
