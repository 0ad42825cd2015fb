/* Draws the rows that are in sight: their backgrounds, and what the cache has of their items. */

import { fitText, hatch } from "kestrace/base/canvas.js";
import { duration } from "kestrace/base/format.js";
import { isLevel } from "kestrace/data/items.js";
import { drawActivity, drawLane } from "kestrace/timeline/draw_items.js";
import { drawnTracks, LANE_PX, PADDING_PX } from "kestrace/timeline/rows.js";
import { ticksOf } from "kestrace/timeline/ruler.js";

/** @import { Capture } from "kestrace/api.js" */
/** @import { PageState } from "kestrace/page.js" */
/** @import { ItemCache } from "kestrace/timeline/item_cache.js" */
/** @import { Layout } from "kestrace/timeline/layout.js" */
/** @import { Row } from "kestrace/timeline/rows.js" */
/** @import { Scale } from "kestrace/timeline/scale.js" */
/**
 * @typedef {object} Scene All that decides what the tracks' canvas shows.
 * @property {PageState} state
 * @property {Scale} scale of the axis
 * @property {Layout} layout
 * @property {ItemCache} cache
 */

/**
 * Where one of the row's lanes lies, from the row's top.
 * @param {Row} row
 * @param {number} lane
 */
export function laneBox(row, lane) {
	if (row.type !== "track" || isLevel(row.tracks[0].kind)) return { y: 3, height: row.height - 6 };
	return { y: PADDING_PX + lane * LANE_PX, height: LANE_PX - 1 };
}

/** @param {Capture} capture */
function clockText({ clock, clock_error_ns: error }) {
	if (error !== null) return `its place on the axis is right to within ${duration(error)}`;
	return clock.length
		? "how far its place on the axis is off is not known"
		: "its clock is not related to the others, so it starts at the left";
}

/**
 * Hatches the time that is yet to be indexed, and greys the time outside the capture.
 * @param {CanvasRenderingContext2D} context
 * @param {PageState} state
 * @param {Scale} scale of a capture
 * @param {number} y
 * @param {number} height
 */
export function drawUncovered(context, { palette }, scale, y, height) {
	const { end = 0, indexed_to: indexedTo = 0, is_indexed: isIndexed } = scale.capture ?? {};
	const [start, stop] = [scale.x(0), scale.x(end)];
	context.fillStyle = palette.raised;
	if (start > 0) context.fillRect(0, y, start, height);
	if (stop < scale.width) context.fillRect(stop, y, scale.width - stop, height);
	if (!isIndexed && stop > scale.x(indexedTo) + 4)
		hatch(context, palette.muted, scale.x(indexedTo), y, stop - scale.x(indexedTo), height);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {Row} row
 */
function drawItems(context, { state, scale: axis, layout, cache }, row) {
	const { palette } = state;
	const capture = state.server.captures[row.capture];
	const scale = axis.of(capture);
	/** @param {number} lane */
	const penOf = (lane) => {
		const { y, height } = laneBox(row, lane);
		return { context, palette, scale, y: layout.y(row) + y, height };
	};
	if (row.type === "track") {
		const { names, lanes } = cache.get(row.capture, row.tracks[0].id) ?? { names: [], lanes: [] };
		drawUncovered(context, state, scale, layout.y(row), row.height);
		for (const lane of lanes) {
			if (lane.lane < Math.max(1, row.tracks[0].lanes)) drawLane(penOf(lane.lane), row.tracks[0], names, lane);
		}
	} else if (row.isFolded) {
		const tracks = drawnTracks(row);
		const lanes = tracks.flatMap((track) => cache.get(row.capture, track.id)?.lanes ?? []);
		context.fillStyle = palette.running;
		drawActivity(penOf(0), lanes, Math.max(1, tracks.filter(({ kind }) => kind === "cpu").length));
		context.fillStyle = palette.muted;
		if (tracks.length === 0) fitText(context, "folded", 6, layout.y(row) + row.height / 2, scale.width);
	} else if (row.type === "capture") {
		const text = [capture.device, clockText(capture)].filter(Boolean).join(" · ");
		context.fillStyle = palette.muted;
		fitText(context, text, 6, layout.y(row) + row.height / 2, scale.width);
	}
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
export function drawRows(context, scene) {
	const { state, scale, layout } = scene;
	const { palette } = state;
	const ticks = ticksOf(state, scale);
	for (const row of layout.visible) {
		const y = layout.y(row);
		context.fillStyle = row.type === "track" ? palette.surface : palette.raised;
		context.fillRect(0, y, scale.width, row.height);
		context.fillStyle = palette.line;
		context.globalAlpha = 0.55;
		for (const { x } of ticks) context.fillRect(x, y, 1, row.height);
		context.fillRect(0, y + row.height - 1, scale.width, 1);
		context.globalAlpha = 1;
		context.fillStyle = palette.accent;
		if (row.type === "capture") context.fillRect(0, y, scale.width, 1);
		drawItems(context, scene, row);
	}
	context.fillStyle = palette.muted;
	if (layout.top) context.fillRect(0, layout.top - 1, scale.width, 1);
}
