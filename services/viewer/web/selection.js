/* The selected item, and the ways that lead to one. */

import { intervalToAxis } from "kestrace/data/clock.js";
import { messageOf } from "kestrace/data/errors.js";
import { innermostAt, itemAt, itemLike, neighbourOf, singleOf } from "kestrace/data/find_items.js";
import { keyOf } from "kestrace/data/items.js";
import { bringIntoView, pause, zoomTo } from "kestrace/view.js";

/** @import { Moment, Track } from "kestrace/api.js" */
/** @import { Item, ItemKey, Page, PageState } from "kestrace/page.js" */

/** @type {WeakMap<Page, Promise<unknown>>} Searches take turns, since each may start from the last one's item. */
const lastSearch = new WeakMap();

/**
 * Selects what the search finds, if anything.
 * @param {Page} page
 * @param {(state: PageState) => Promise<Item | null>} search
 * @param {(item: Item) => void} [onFound]
 */
function selectFound(page, search, onFound) {
	const { store } = page;
	const run = async () => {
		const item = await search(store.state);
		if (!item) return;
		store.set({ selected: keyOf(item), item, capture: item.capture });
		onFound?.(item);
	};
	const turn = (lastSearch.get(page) ?? Promise.resolve()).then(run);
	lastSearch.set(
		page,
		turn.catch((error) => store.set({ failure: messageOf(error) })),
	);
}

/**
 * @param {PageState} state
 * @param {Item} item
 */
export function intervalOfItem(state, item) {
	return intervalToAxis(state.server.captures[item.capture], item);
}

/**
 * @param {Page} page
 * @param {Item} item
 */
function reveal({ store }, item) {
	bringIntoView(store, intervalOfItem(store.state, item));
	store.set({ revealed: { capture: item.capture, track: item.track } });
}

/**
 * @param {Page} page
 * @param {Item} drawn it may stand for several, and then the longest is selected
 * @param {(item: Item) => void} [onFound]
 */
export function selectDrawn(page, drawn, onFound) {
	pause(page.store);
	page.store.set({ mark: null });
	selectFound(page, () => singleOf(page.backend, drawn), onFound);
}

/**
 * Selects an item that may be out of sight.
 * @param {Page} page
 * @param {Item} item
 */
export function selectAndReveal(page, item) {
	selectDrawn(page, item, (found) => reveal(page, found));
}

/**
 * @param {Page} page
 * @param {number} direction 1 or -1
 */
export function selectNeighbour(page, direction) {
	selectFound(
		page,
		async ({ item, server }) =>
			item && neighbourOf(page.backend, item, direction, server.captures[item.capture].end),
		(item) => reveal(page, item),
	);
}

/**
 * The tracks of the thread; or without one, those of the CPU. The main one comes first.
 * @param {PageState} state
 * @param {number} capture
 * @param {{ pid: number | null, cpu: number | null }} place
 */
export function tracksAt(state, capture, { pid, cpu }) {
	const tracks = state.tracks[capture] ?? [];
	const own = tracks.filter((track) => pid && track.pid === pid);
	/** @param {Track} track */
	const rank = (track) => (track.kind === "thread" || track.kind === "cpu" ? 0 : 1);
	return (own.length ? own : tracks.filter((track) => track.cpu === cpu)).sort((a, b) => rank(a) - rank(b));
}

/**
 * Selects what ran when the selected wait was ended: the waker's run, or the interrupt.
 * @param {Page} page
 */
export function selectWaker(page) {
	/** @param {PageState} state */
	const search = async (state) => {
		if (!state.item?.waker) return null;
		const { capture, waker } = state.item;
		const tracks = tracksAt(state, capture, waker).filter(({ kind }) => /^(thread|cpu|interrupts)$/.test(kind));
		return tracks.length ? innermostAt(page.backend, capture, tracks, waker.time) : null;
	};
	selectFound(page, search, (item) => reveal(page, item));
}

/**
 * Zooms to a moment, marks it, and selects the item that it is.
 * @param {Page} page
 * @param {number} capture
 * @param {Moment} moment
 */
export function goToMoment(page, capture, moment) {
	const { store, backend } = page;
	const mark = intervalToAxis(store.state.server.captures[capture], moment);
	const placed = tracksAt(store.state, capture, moment);
	const unplaced = store.state.tracks[capture].filter((track) => track.pid === undefined && track.kind !== "cpu");
	zoomTo(store, mark);
	store.set({ mark, selected: null, revealed: placed.length ? { capture, track: placed[0] } : null });
	const tracks = [...new Set([...placed, ...unplaced])];
	selectFound(
		page,
		async () => (tracks.length ? itemLike(backend, capture, tracks, moment) : null),
		(item) => reveal(page, item),
	);
}

/**
 * Loads the item that the address names, once the index has reached it.
 * @param {Page} page
 */
export function bindSelection(page) {
	const { store, backend } = page;
	/** @type {ItemKey | null} */
	let asked = null;
	store.watch(["selected", "server", "tracks"], ({ selected, item, server, tracks }) => {
		if (JSON.stringify(selected) === JSON.stringify(item && keyOf(item)) || (selected && selected === asked))
			return;
		store.set({ item: null });
		const capture = selected && server.captures[selected.capture];
		const track = selected && tracks[selected.capture]?.find(({ id }) => id === selected.track);
		if (!selected || !track || !capture || !(capture.is_indexed || capture.indexed_to > selected.from)) return;
		asked = selected;
		selectFound(
			page,
			async () => {
				const found = await itemAt(backend, { ...selected, track }, selected.from);
				return store.state.selected === selected ? found : null;
			},
			(found) => store.set({ revealed: { capture: found.capture, track } }),
		);
	});
}
