/* The mouse, the touchpad and a finger, on the tracks and the ruler. */

import { drag } from "kestrace/base/dom.js";
import { duration } from "kestrace/base/format.js";
import { hideTooltip, showTooltip } from "kestrace/base/tooltip.js";
import { axisOf } from "kestrace/data/clock.js";
import { intervalOfItem, selectDrawn } from "kestrace/selection.js";
import { stepText } from "kestrace/timeline/draw_marks.js";
import { itemAtPoint, linesOf, stepAtPoint, titleOf } from "kestrace/timeline/hit.js";
import { toggleRow } from "kestrace/timeline/labels.js";
import { pan, pause, viewOf, zoom, zoomTo } from "kestrace/view.js";

/** @import { Canvas } from "kestrace/base/canvas.js" */
/** @import { Page, Store } from "kestrace/page.js" */
/** @import { Scene } from "kestrace/timeline/draw_rows.js" */

/** A press that moves less is a click. A span's edge is grasped from as far. */
export const SLACK_PX = 4;
const WHEEL_LINE_PX = 16;
const ZOOM_PER_PX = 0.01;
/** A wheel's notch is far more pixels than a step of a pinch. */
const ZOOM_PX_MAX = 30;

/**
 * A wheel zooms with Ctrl, as a pinch does, and pans sideways or with Shift.
 * @param {Store} store
 * @param {Canvas} canvas
 * @param {boolean} alwaysZooms whether it needs no Ctrl, since there is nothing to scroll
 * @param {(x: number) => number} timeAt
 */
export function bindWheel(store, canvas, alwaysZooms, timeAt) {
	/** @param {WheelEvent} event */
	const onWheel = (event) => {
		const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
		const [across, down] = [event.deltaX * unit, event.deltaY * unit];
		hideTooltip();
		if (event.shiftKey || Math.abs(across) > Math.abs(down))
			pan(store, (across || down) / canvas.element.clientWidth);
		else if (event.ctrlKey || event.metaKey || alwaysZooms) {
			const pixels = Math.max(-ZOOM_PX_MAX, Math.min(ZOOM_PX_MAX, down));
			zoom(store, Math.exp(ZOOM_PER_PX * pixels), timeAt(canvas.pointOf(event).x));
		} else return;
		event.preventDefault();
	};
	canvas.element.addEventListener("wheel", onWheel, { passive: false });
}

/**
 * @param {Store} store
 * @param {Canvas} canvas
 * @param {PointerEvent} press
 * @param {() => void} [onClick]
 */
function dragView(store, { element }, press, onClick) {
	let last = press.clientX;
	/** @param {PointerEvent} event */
	const move = (event) => {
		if (last === press.clientX && Math.abs(event.clientX - last) < SLACK_PX) return;
		pan(store, (last - event.clientX) / element.clientWidth);
		last = event.clientX;
	};
	drag(element, press, move, (event) => last === press.clientX && event.type === "pointerup" && onClick?.());
}

/**
 * The far edge of the span, if the point is on the other.
 * @param {Scene} scene
 * @param {number} x
 */
function edgeOpposite({ state: { span }, scale }, x) {
	if (span && Math.abs(scale.x(span.from) - x) < SLACK_PX) return span.to;
	return span && Math.abs(scale.x(span.to) - x) < SLACK_PX ? span.from : null;
}

/**
 * @param {Store} store
 * @param {Canvas} canvas
 * @param {() => Scene} sceneOf
 * @param {PointerEvent} press
 * @param {() => void} onClick
 */
function dragSpan(store, canvas, sceneOf, press, onClick) {
	const { x } = canvas.pointOf(press);
	const anchor = edgeOpposite(sceneOf(), x) ?? sceneOf().scale.time(x);
	/** @param {PointerEvent} event */
	const move = (event) => {
		if (!store.state.draggedSpan && Math.abs(event.clientX - press.clientX) < SLACK_PX) return;
		const [view, axis] = [viewOf(store.state), axisOf(store.state.server.captures)];
		const time = Math.max(view.from, Math.min(view.to, sceneOf().scale.time(canvas.pointOf(event).x)));
		const [from, to] = [Math.min(anchor, time), Math.max(anchor, time)].map((each) =>
			Math.round(Math.min(axis.to, each)),
		);
		store.set({ draggedSpan: { from, to } });
	};
	drag(canvas.element, press, move, (event) => {
		const span = store.state.draggedSpan;
		store.set({ draggedSpan: null });
		if (event.type !== "pointerup") return;
		if (!span) onClick();
		else if (span.to > span.from) store.set({ span });
	});
}

/**
 * @param {Scene} scene
 * @param {Canvas} canvas
 * @param {PointerEvent} event
 */
function hover(scene, canvas, event) {
	const point = canvas.pointOf(event);
	const item = event.buttons ? null : itemAtPoint(scene, point);
	const step = event.buttons ? null : stepAtPoint(scene, point);
	canvas.element.style.cursor = edgeOpposite(scene, point.x) !== null ? "ew-resize" : item ? "pointer" : "";
	if (item) showTooltip(event, titleOf(item), linesOf(scene.state, item));
	else if (step) showTooltip(event, stepText(step), [duration(step.to - step.from), step.detail, step.line]);
	else hideTooltip();
}

/**
 * @param {Page} page
 * @param {Canvas} lanes
 * @param {Canvas} ruler
 * @param {() => Scene} sceneOf
 */
export function bindPointer(page, lanes, ruler, sceneOf) {
	const { store } = page;
	for (const canvas of [lanes, ruler]) {
		/** @type {number | null} */
		let pointerX = null;
		const follow = () => store.set({ pointerTime: pointerX === null ? null : sceneOf().scale.time(pointerX) });
		bindWheel(store, canvas, canvas === ruler, (x) => sceneOf().scale.time(x));
		store.watch(["view", "server"], () => pointerX !== null && follow());
		canvas.element.addEventListener("pointermove", (event) => {
			pointerX = canvas.pointOf(event).x;
			follow();
		});
		canvas.element.addEventListener("pointerleave", () => {
			pointerX = null;
			follow();
			hideTooltip();
		});
	}
	store.watch(["view"], hideTooltip);
	ruler.element.addEventListener("pointerdown", (press) => dragView(store, ruler, press));
	lanes.element.addEventListener("pointermove", (event) => hover(sceneOf(), lanes, event));
	lanes.element.addEventListener("pointerdown", (press) => {
		if (press.button === 2) return;
		const [scene, point] = [sceneOf(), lanes.pointOf(press)];
		const [row, item] = [scene.layout.rowAt(point.y), itemAtPoint(scene, point)];
		const click = () => {
			if (item) selectDrawn(page, item);
			else if (row && row.type !== "track") toggleRow(store, row);
			else if (point.y < scene.layout.bottom) store.set({ selected: null, mark: null });
		};
		pause(store);
		if (press.shiftKey || press.button === 1 || press.pointerType === "touch") dragView(store, lanes, press, click);
		else dragSpan(store, lanes, sceneOf, press, click);
	});
	lanes.element.addEventListener("dblclick", (event) => {
		const item = itemAtPoint(sceneOf(), lanes.pointOf(event));
		if (item) zoomTo(store, intervalOfItem(store.state, item));
	});
}
