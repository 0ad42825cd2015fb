/* The tracks: joins their rows, labels, canvas and input. */

import { Canvas } from "kestrace/base/canvas.js";
import { byId, fill, find } from "kestrace/base/dom.js";
import { prose } from "kestrace/base/prose.js";
import { hideTooltip } from "kestrace/base/tooltip.js";
import { selectDrawn, selectNeighbour } from "kestrace/selection.js";
import { drawBands, drawMarks } from "kestrace/timeline/draw_marks.js";
import { drawRows } from "kestrace/timeline/draw_rows.js";
import { itemNear } from "kestrace/timeline/hit.js";
import { ItemCache } from "kestrace/timeline/item_cache.js";
import { Labels, toggleRow } from "kestrace/timeline/labels.js";
import { Layout, PATH_PX } from "kestrace/timeline/layout.js";
import { bindPointer } from "kestrace/timeline/pointer.js";
import { drawnTracks, groupKey, layOut, notableGroups, passesFilter, trackKey } from "kestrace/timeline/rows.js";
import { drawRuler } from "kestrace/timeline/ruler.js";
import { Scale } from "kestrace/timeline/scale.js";
import { isRecording, viewOf } from "kestrace/view.js";

/** @import { Page, PageState } from "kestrace/page.js" */
/** @import { Scene } from "kestrace/timeline/draw_rows.js" */
/** @import { Row } from "kestrace/timeline/rows.js" */

/** @param {PageState} state */
function whyNoTracks({ server, tracks, failure }) {
	if (tracks.some((each) => each.length > 0)) return "No track matches the filter.";
	if (isRecording(server)) return "Waiting for the first event.";
	if (server.captures.some((capture) => !capture.is_indexed && !capture.error)) return "Reading the capture.";
	if (failure) return "";
	return "This capture has no events. `kestrace record TARGET --off-cpu --cpu` records who ran, who waited, and where.";
}

class Timeline {
	#scroller = byId("tracks");
	/** @type {Row[]} */
	#rows = [];
	/** @type {Set<string>} A group that was once unfolded by default stays so, however the others grow. */
	#unfolded = new Set();
	/** The row that the keys act on. */
	#activeKey = "";
	#page;
	#labels;
	#cache;
	#lanes;
	#ruler;

	/** @param {Page} page */
	constructor(page) {
		const { store } = page;
		this.#page = page;
		this.#labels = new Labels(byId("labels"), store);
		this.#cache = new ItemCache(page, () => this.#redraw());
		this.#lanes = new Canvas(find("lanes", HTMLCanvasElement), (context, _, height) => this.#draw(context, height));
		this.#ruler = new Canvas(find("ruler", HTMLCanvasElement), (context, _, height) => {
			context.font = store.state.palette.font;
			drawBands(context, store.state, this.#scene().scale, height);
			drawRuler(context, store.state, this.#scene().scale, height);
		});
	}

	bind() {
		const { store } = this.#page;
		store.watch(["tracks"], ({ tracks }) => {
			for (const [capture, each] of tracks.entries())
				for (const group of notableGroups(each)) this.#unfolded.add(groupKey(capture, group));
		});
		store.watch(["tracks", "server", "filter", "pins", "isFolded", "failure"], () => this.#layOut());
		store.watch(["view", "isFollowing", "span", "draggedSpan", "mark", "item", "path", "palette"], () =>
			this.#redraw(),
		);
		store.watch(["pointerTime"], () => this.#ruler.redraw());
		store.watch(["item"], ({ item }) => item && this.#activate(trackKey(item.capture, item.track)));
		store.watch(["revealed"], () => this.#reveal());
		this.#scroller.addEventListener("scroll", () => {
			hideTooltip();
			this.#redraw();
		});
		this.#scroller.addEventListener("keydown", (event) => this.#onKey(event.key) && event.preventDefault());
		bindPointer(this.#page, this.#lanes, this.#ruler, () => this.#scene());
	}

	/** @returns {Scene} */
	#scene() {
		const { state } = this.#page.store;
		const { clientWidth, clientHeight } = this.#lanes.element;
		const layout = new Layout(this.#rows, this.#scroller.scrollTop, clientHeight, state.path !== null);
		return { state, scale: new Scale(viewOf(state), clientWidth || 1), layout, cache: this.#cache };
	}

	#redraw() {
		this.#scroller.ariaBusy = "true";
		this.#lanes.redraw();
		this.#ruler.redraw();
	}

	#layOut() {
		const { state } = this.#page.store;
		this.#rows = layOut(state, this.#unfolded);
		byId("no-tracks").hidden =
			this.#rows.some(({ type }) => type !== "capture") || this.#rows.some((row) => row.isFolded);
		if (!byId("no-tracks").hidden) fill(byId("no-tracks"), prose(whyNoTracks(state)));
		this.#fitScrollBar();
		this.#redraw();
	}

	#fitScrollBar() {
		const last = this.#rows.at(-1);
		const { clientHeight, clientWidth, offsetWidth } = this.#scroller;
		byId("track-spacer").style.height =
			`${Math.max(0, (last ? last.top + last.height + PATH_PX : 0) - clientHeight)}px`;
		byId("timeline").style.setProperty("--scroll-bar", `${offsetWidth - clientWidth}px`);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {number} height
	 */
	#draw(context, height) {
		this.#fitScrollBar();
		const scene = this.#scene();
		const { state, scale, layout } = scene;
		context.font = state.palette.font;
		drawRows(context, scene);
		drawMarks(context, scene, height);
		this.#scroller.setAttribute("aria-activedescendant", this.#labels.show(layout, this.#activeKey)?.id ?? "");
		const needs = state.server.captures.map((capture, index) => ({
			capture: index,
			tracks: layout.visible
				.flatMap((row) => (row.capture === index ? drawnTracks(row) : []))
				.map(({ id }) => id),
			window: scale.of(capture).window(),
		}));
		this.#scroller.ariaBusy = String(!this.#cache.require(needs));
	}

	/** @param {string} key */
	#activate(key) {
		this.#activeKey = key;
		this.#redraw();
	}

	/**
	 * @param {Row} row
	 * @param {boolean} isCentred where it is out of sight; otherwise it scrolls no further than it must
	 */
	#scrollTo(row, isCentred) {
		const { layout } = this.#scene();
		const [above, below] = [
			layout.top - layout.y(row),
			layout.y(row) + row.height - (this.#scroller.clientHeight - PATH_PX),
		];
		const room = isCentred ? Math.max(0, -above - below) / 2 : 0;
		if (!layout.isFixed(row) && above > 0) this.#scroller.scrollTop -= above + room;
		else if (!layout.isFixed(row) && below > 0) this.#scroller.scrollTop += Math.min(-above, below + room);
		this.#activate(row.key);
	}

	/** Undoes the filter and the folds that hide the track, and scrolls to it. */
	#reveal() {
		const { store } = this.#page;
		const { revealed, filter, isFolded, item } = store.state;
		if (!revealed) return;
		const { capture, track } = revealed;
		const rowOfTrack = () => this.#rows.find(({ key }) => key === trackKey(capture, track));
		if (!rowOfTrack()) {
			const { [capture]: _, ...others } = isFolded;
			const unfolded = { ...others, [groupKey(capture, track.group)]: false };
			store.set({ filter: passesFilter(track, filter) ? filter : "", isFolded: unfolded });
			this.#layOut();
		}
		const row = rowOfTrack();
		if (!row) return;
		const waker =
			item?.track.id === track.id &&
			item.waker &&
			this.#scene().layout.rowOf(capture, item.waker.pid, item.waker.cpu);
		// Its waker's row is brought into sight too, if there is room for both.
		const hasRoom = waker && Math.abs(waker.top - row.top) < this.#scroller.clientHeight - 3 * PATH_PX;
		if (hasRoom) this.#scrollTo(waker, false);
		this.#scrollTo(row, !hasRoom);
	}

	/**
	 * Returns whether it took the key.
	 * @param {string} key
	 */
	#onKey(key) {
		const { store } = this.#page;
		const index = this.#rows.findIndex((each) => each.key === this.#activeKey);
		const row = this.#rows[index];
		const target = { ArrowUp: Math.max(0, index - 1), ArrowDown: index + 1, Home: 0, End: this.#rows.length - 1 }[
			key
		];
		const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
		const { item } = store.state;
		if (target !== undefined) {
			if (this.#rows[target]) this.#scrollTo(this.#rows[target], false);
		} else if (!row || !(direction || key === "Enter")) return false;
		else if (!direction) toggleRow(store, row);
		else if (row.type !== "track") {
			if (row.isFolded === direction > 0) toggleRow(store, row);
		} else if (item && trackKey(item.capture, item.track) === row.key) selectNeighbour(this.#page, direction);
		else {
			const scene = this.#scene();
			const middle = itemNear(scene, row, 0, scene.scale.width / 2, Infinity);
			if (middle) selectDrawn(this.#page, middle);
		}
		return true;
	}
}

/** @param {Page} page */
export function bindTimeline(page) {
	const filter = find("filter", HTMLInputElement);
	filter.addEventListener("input", () => page.store.set({ filter: filter.value }));
	filter.addEventListener("keydown", (event) => event.key === "Enter" && byId("tracks").focus());
	page.store.watch(["filter"], (state) => {
		if (filter.value !== state.filter) filter.value = state.filter;
	});
	new Timeline(page).bind();
}
