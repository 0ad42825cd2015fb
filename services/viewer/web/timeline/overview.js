/* The whole axis, with a strip for each capture: its load, triggers, gaps and errors, and the part that is in view. */

import { Canvas, hatch } from "kestrace/base/canvas.js";
import { byId, drag, fill, find, make } from "kestrace/base/dom.js";
import { duration } from "kestrace/base/format.js";
import { axisOf } from "kestrace/data/clock.js";
import { IS_ERROR } from "kestrace/data/items.js";
import { drawActivity } from "kestrace/timeline/draw_items.js";
import { drawBands } from "kestrace/timeline/draw_marks.js";
import { drawUncovered } from "kestrace/timeline/draw_rows.js";
import { ItemCache } from "kestrace/timeline/item_cache.js";
import { bindWheel, SLACK_PX } from "kestrace/timeline/pointer.js";
import { Scale } from "kestrace/timeline/scale.js";
import { setView, showAll, viewOf } from "kestrace/view.js";

/** @import { Track } from "kestrace/api.js" */
/** @import { Page, PageState, Store } from "kestrace/page.js" */
/** @import { Pen } from "kestrace/timeline/draw_items.js" */

/** Of a capture that has no CPUs' tracks, so many others show where something happened. */
const OTHER_TRACKS_MAX = 16;
const [HEIGHT_PX, STRIP_PX, HEIGHT_PX_MAX] = [40, 20, 100];

/** @param {Track[]} tracks */
function chooseTracks(tracks) {
	/** @param {string[]} kinds */
	const of = (...kinds) => tracks.filter(({ kind }) => kinds.includes(kind));
	const others = of("samples", "calls", "slices", "interrupts", "events").slice(0, OTHER_TRACKS_MAX);
	return { busy: of("cpu").length ? of("cpu") : others, alarms: of("triggers", "gaps", "logs") };
}

/**
 * @param {Pen} pen
 * @param {ItemCache} cache
 * @param {number} capture
 * @param {Track[]} tracks
 */
function drawStrip(pen, cache, capture, tracks) {
	const { context, palette, scale, y, height } = pen;
	const { busy, alarms } = chooseTracks(tracks);
	/** @param {Track} track */
	const lanesOf = (track) => cache.get(capture, track.id)?.lanes ?? [];
	const outermost = busy.flatMap(lanesOf).filter(({ lane }) => lane === 0);
	context.fillStyle = palette.accent;
	context.globalAlpha = 0.5;
	drawActivity(pen, outermost, busy.length);
	context.globalAlpha = 1;
	context.fillStyle = palette.bad;
	for (const track of alarms) {
		for (const lane of lanesOf(track)) {
			for (const [i, from] of lane.from.entries()) {
				const x = Math.round(scale.x(from));
				if (track.kind === "gaps")
					hatch(context, palette.bad, x, y, Math.max(1, scale.x(lane.to[i]) - x), height);
				else if (track.kind === "triggers") context.fillRect(x - 1, y, 2, height);
				else if ((lane.flags?.[i] ?? 0) & IS_ERROR) context.fillRect(x - 1, y, 3, 4);
			}
		}
	}
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {PageState} state
 * @param {Scale} scale
 * @param {number} height
 */
function drawView(context, state, scale, height) {
	const view = viewOf(state);
	const [left, right] = [Math.round(scale.x(view.from)), Math.round(scale.x(view.to))];
	if (left <= 0 && right >= scale.width) return;
	context.fillStyle = state.palette.surface;
	context.globalAlpha = 0.55;
	context.fillRect(0, 0, left, height);
	context.fillRect(right, 0, scale.width, height);
	context.globalAlpha = 1;
	context.fillStyle = context.strokeStyle = state.palette.text;
	context.strokeRect(left + 0.5, 0.5, Math.max(1, right - left - 1), height - 2);
	for (const x of [left - 1, right - 2]) context.fillRect(x, height / 2 - 7, 3, 13);
}

/**
 * A drag moves the view or one of its edges, or chooses a new view. A click centres it.
 * @param {Store} store
 * @param {Canvas} canvas
 * @param {() => Scale} scaleOf
 */
function bindDrags(store, canvas, scaleOf) {
	/** @param {number} x */
	const partAt = (x) => {
		const [scale, view] = [scaleOf(), viewOf(store.state)];
		const [left, right] = [scale.x(view.from), scale.x(view.to)];
		if (right - left >= scale.width - 1 || x < left - SLACK_PX || x > right + SLACK_PX) return "crosshair";
		if (right - left < 3 * SLACK_PX) return "grab";
		return x < left + SLACK_PX ? "w-resize" : x > right - SLACK_PX ? "e-resize" : "grab";
	};
	canvas.element.addEventListener("pointermove", (event) => {
		if (!event.buttons) canvas.element.style.cursor = partAt(canvas.pointOf(event).x);
	});
	canvas.element.addEventListener("pointerdown", (press) => {
		const [scale, view, { x }] = [scaleOf(), viewOf(store.state), canvas.pointOf(press)];
		const anchor = { crosshair: scale.time(x), "w-resize": view.to, "e-resize": view.from, grab: null }[partAt(x)];
		/** @param {number} distance */
		const shift = (distance) => setView(store, { from: view.from + distance, to: view.to + distance });
		let hasMoved = false;
		/** @param {PointerEvent} event */
		const move = (event) => {
			hasMoved ||= Math.abs(event.clientX - press.clientX) >= SLACK_PX;
			const time = scale.time(Math.max(0, Math.min(scale.width, canvas.pointOf(event).x)));
			if (!hasMoved) return;
			if (anchor === null) shift(time - scale.time(x));
			else setView(store, { from: Math.min(anchor, time), to: Math.max(anchor, time) });
		};
		drag(canvas.element, press, move, () => hasMoved || shift(scale.time(x) - (view.from + view.to) / 2));
	});
	canvas.element.addEventListener("dblclick", () => showAll(store));
}

/** @param {Page} page */
export function bindOverview(page) {
	const { store } = page;
	const element = find("overview", HTMLCanvasElement);
	const scaleOf = () => new Scale(axisOf(store.state.server.captures), element.clientWidth);
	const cache = new ItemCache(page, () => canvas.redraw());
	const canvas = new Canvas(element, (context, width, height) => {
		const { state } = store;
		const axis = scaleOf();
		const strip = (height - 4) / state.server.captures.length;
		const needs = state.server.captures.map((capture, index) => {
			const [scale, tracks] = [axis.of(capture), state.tracks[index] ?? []];
			const { busy, alarms } = chooseTracks(tracks);
			const y = 4 + index * strip;
			drawUncovered(context, state, scale, y, strip);
			drawStrip({ context, palette: state.palette, scale, y, height: strip - 1 }, cache, index, tracks);
			return { capture: index, tracks: [...busy, ...alarms].map(({ id }) => id), window: scale.window() };
		});
		context.fillStyle = state.palette.line;
		context.fillRect(0, height - 1, width, 1);
		drawView(context, state, axis, height);
		drawBands(context, state, axis, height);
		element.ariaBusy = String(!cache.require(needs));
	});
	store.watch(["server", "tracks", "view", "isFollowing", "span", "draggedSpan", "mark", "palette"], (state) => {
		const { from, to } = viewOf(state);
		const height = Math.max(HEIGHT_PX, Math.min(HEIGHT_PX_MAX, STRIP_PX * state.server.captures.length));
		element.style.setProperty("--overview-height", `${height}px`);
		fill(byId("in-view"), make("strong", "", duration(to - from)), " in view");
		canvas.redraw();
	});
	bindWheel(store, canvas, true, (x) => scaleOf().time(x));
	bindDrags(store, canvas, scaleOf);
}
