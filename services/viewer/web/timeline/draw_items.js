/* Draws the items of one lane, in the way of its track's kind. */

import { fitText, hatch } from "kestrace/base/canvas.js";
import { measure } from "kestrace/base/format.js";
import { fillOf, fillOfState } from "kestrace/base/palette.js";
import { firstIndex } from "kestrace/base/search.js";
import { IS_ERROR, IS_UNFINISHED, IS_UNKNOWN, isLevel } from "kestrace/data/items.js";

/** @import { Lane, Track } from "kestrace/api.js" */
/** @import { Palette } from "kestrace/page.js" */
/** @import { Scale } from "kestrace/timeline/scale.js" */
/**
 * @typedef {object} Pen
 * @property {CanvasRenderingContext2D} context
 * @property {Palette} palette
 * @property {Scale} scale of the lane's capture
 * @property {number} y
 * @property {number} height
 */

const LABELLED_PX = 24;

/**
 * The first item to draw, and the one after the last. It includes the one before the view.
 * @param {Scale} scale
 * @param {Lane} lane
 */
function rangeOf(scale, lane) {
	const [from, to] = [scale.time(0), scale.time(scale.width)];
	const count = lane.from.length;
	return [Math.max(0, firstIndex(count, (i) => lane.to[i] >= from) - 1), firstIndex(count, (i) => lane.from[i] > to)];
}

/**
 * A stretch of a lane in which several items lie within a pixel. Its bar is as high as they are busy.
 * @param {Pen} pen
 * @param {number} x
 * @param {number} width
 * @param {number} load
 */
function drawLoad({ context, y, height }, x, width, load) {
	const high = Math.round(height * (0.3 + 0.7 * load));
	context.fillRect(x, y + height - high, width, high);
}

/**
 * Returns whether it has drawn a box that can take a label.
 * @param {Pen} pen
 * @param {Track} track
 * @param {string} name
 * @param {{ x: number, width: number, flags: number, load: number | null }} box with a load if it stands for several
 */
function drawSpan(pen, { kind }, name, { x, width, flags, load }) {
	const { context, palette, y, height } = pen;
	const fill = kind === "thread" ? fillOfState(palette, name) : fillOf(palette, name, width <= 2 && kind !== "cpu");
	const [isAsleep, isUnknown] = [fill === palette.sleeping, flags & IS_UNKNOWN];
	if (isUnknown) hatch(context, kind === "gaps" ? palette.bad : palette.muted, x, y, width, height);
	if (load !== null && kind !== "gaps" && (load > 0 || (kind !== "thread" && !isUnknown))) {
		context.fillStyle = isAsleep ? palette.running : fill;
		drawLoad(pen, x, width, load);
	} else if (!isUnknown) {
		context.fillStyle = fill;
		// A sleep leaves its first pixel to the running before it, however short that was.
		if (isAsleep) context.fillRect(x + 1, y + height / 2 - 1.5, width - 1, 3);
		else context.fillRect(x, y, width > 3 ? width - 0.5 : width, height);
	}
	if (flags & IS_ERROR) {
		context.fillStyle = palette.bad;
		context.fillRect(x, y + height - 2, width, 2);
	}
	return !isAsleep && load === null;
}

/**
 * @param {Pen} pen
 * @param {Track} track
 * @param {string[]} names
 * @param {Lane} lane
 */
function drawSpans(pen, track, names, lane) {
	const { context, palette, scale, y, height } = pen;
	const [first, end] = rangeOf(scale, lane);
	for (let i = first; i < end; i++) {
		const x = Math.round(scale.x(lane.from[i]));
		const width = Math.max(1, Math.round(scale.x(lane.to[i])) - x);
		const [name, flags] = [names[lane.name[i]], lane.flags?.[i] ?? 0];
		const load = lane.count[i] > 1 ? (lane.load?.[i] ?? 1) : null;
		if (!drawSpan(pen, track, name, { x, width, flags, load }) || width < LABELLED_PX) continue;
		const left = Math.max(0, x) + 4;
		const pid = track.kind === "cpu" && lane.pid?.[i] ? ` ${lane.pid[i]}` : "";
		const remark = flags & IS_UNFINISHED && track.kind !== "cpu" && track.kind !== "thread" ? " (unfinished)" : "";
		context.fillStyle = flags & IS_UNKNOWN ? palette.muted : palette.text;
		fitText(context, name + pid + remark, left, y + height / 2 + 0.5, x + width - left - 2);
	}
}

/**
 * @param {Pen} pen
 * @param {Track} track
 * @param {string[]} names
 * @param {Lane} lane
 */
function drawInstants({ context, palette, scale, y, height }, track, names, lane) {
	const [first, end] = rangeOf(scale, lane);
	for (let i = first; i < end; i++) {
		const x = Math.round(scale.x(lane.from[i]));
		const room = (i + 1 < end ? scale.x(lane.from[i + 1]) : scale.width) - x;
		const [name, flags] = [names[lane.name[i]], lane.flags?.[i] ?? 0];
		const isAlarm = flags & IS_ERROR || track.kind === "triggers";
		const width = Math.max(room > 4 ? 2 : 1, Math.round(scale.x(lane.to[i])) - x);
		context.fillStyle = isAlarm
			? palette.bad
			: track.kind === "logs"
				? palette.accent
				: fillOf(palette, name, true);
		if (flags & IS_UNKNOWN) hatch(context, palette.muted, x, y, width, height);
		else context.fillRect(x, y + 2, width, height - 4);
		if (room > 48 && x >= 0) {
			context.fillStyle = isAlarm ? palette.bad : palette.muted;
			fitText(context, name, x + 6, y + height / 2 + 0.5, room - 10);
		}
	}
}

/**
 * @param {Pen} pen
 * @param {Track} track
 * @param {Lane} lane
 */
function drawLevels({ context, palette, scale, y, height }, track, lane) {
	const [least, most] = [Math.min(0, track.min ?? 0), Math.max(0, track.max ?? 0)];
	/** @param {number} value */
	const yOf = (value) => y + height - Math.min(1, (value - least) / (most - least || 1)) * (height - 1) - 1;
	const [first, end] = rangeOf(scale, lane);
	const [area, edge] = [new Path2D(), new Path2D()];
	for (let i = first; i < end; i++) {
		const x = Math.round(scale.x(lane.from[i]));
		const width = Math.round(scale.x(lane.from[i + 1] ?? scale.capture?.indexed_to ?? 0)) - x;
		const value = lane.value?.[i] ?? null;
		if (value === null || (lane.flags?.[i] ?? 0) & IS_UNKNOWN) {
			hatch(context, palette.muted, x, y, width, height);
			continue;
		}
		const before = lane.value?.[i - 1] ?? value;
		const [low, high] = [Math.min(before, lane.min?.[i] ?? value), Math.max(before, lane.max?.[i] ?? value)];
		area.rect(x, yOf(value), width, y + height - yOf(value));
		edge.rect(x, yOf(value), width, 1);
		edge.rect(x, yOf(high), 1, yOf(low) - yOf(high) + 1);
	}
	context.fillStyle = track.kind === "heap" ? palette.arrow : palette.accent;
	context.globalAlpha = 0.14;
	context.fill(area);
	context.globalAlpha = 0.75;
	context.fill(edge);
	context.globalAlpha = 1;
}

/** @param {Track} track */
export function rangeText(track) {
	const { kind, min = 0, max, unit } = track;
	if (!isLevel(kind) || max === undefined) return "";
	return min < 0 ? `${measure(min, unit)} to ${measure(max, unit)}` : `max ${measure(max, unit)}`;
}

/**
 * @param {Pen} pen
 * @param {Track} track
 * @param {string[]} names
 * @param {Lane} lane
 */
export function drawLane(pen, track, names, lane) {
	if (isLevel(track.kind)) drawLevels(pen, track, lane);
	else if (["samples", "events", "logs", "triggers"].includes(track.kind)) drawInstants(pen, track, names, lane);
	else drawSpans(pen, track, names, lane);
}

/**
 * Draws, for each pixel, how much of it the lanes cover; and hatches what is not known of any.
 * @param {Pen} pen
 * @param {Lane[]} lanes
 * @param {number} capacity how many busy lanes fill the height
 */
export function drawActivity({ context, palette, scale, y, height }, lanes, capacity) {
	const width = Math.ceil(scale.width);
	const loads = new Float32Array(width);
	const isUnknown = new Uint8Array(width + 1);
	for (const lane of lanes) {
		const [first, end] = rangeOf(scale, lane);
		for (let i = first; i < end; i++) {
			const load = lane.load?.[i] ?? ((lane.flags?.[i] ?? 0) & IS_UNKNOWN ? 0 : 1);
			const left = scale.x(lane.from[i]);
			const right = lane.to[i] > lane.from[i] ? scale.x(lane.to[i]) : left + 1;
			if ((lane.flags?.[i] ?? 0) & IS_UNKNOWN && right > 0)
				isUnknown.fill(1, Math.max(0, left), Math.min(width, right));
			for (let x = Math.max(0, Math.floor(left)); load > 0 && x < Math.min(right, width); x++)
				loads[x] += load * (Math.min(right, x + 1) - Math.max(left, x));
		}
	}
	for (let x = isUnknown.indexOf(1); x >= 0; x = isUnknown.indexOf(1, isUnknown.indexOf(0, x)))
		hatch(context, palette.muted, x, y, isUnknown.indexOf(0, x) - x, height);
	context.beginPath();
	for (const [x, load] of loads.entries()) {
		const high = load > 0 ? Math.max(1, height * Math.min(1, load / capacity)) : 0;
		if (high) context.rect(x, y + height - high, 1, high);
	}
	context.fill();
}
