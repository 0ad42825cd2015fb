/* The keys that work anywhere on the page, and the help that lists all keys. Those that Perfetto has are the same. */

import { button, byId, fill, find, icon, make, titled } from "kestrace/base/dom.js";
import { pairs } from "kestrace/base/prose.js";
import { intervalOfItem, selectNeighbour, selectWaker } from "kestrace/selection.js";
import { toggleDrawer } from "kestrace/shell/splitter.js";
import { panelsOf, showPanel } from "kestrace/shell/tabs.js";
import { pan, pause, showAll, togglePause, viewOf, zoom, zoomTo } from "kestrace/view.js";

/** @import { Page, PageState, Store } from "kestrace/page.js" */

/** A key that is only tapped moves as far as one that is held this long. */
const TAP_MS = 60;
const ZOOM_PER_MS = 0.004;
const PAN_PER_MS = 0.0012;

/** @type {Record<string, (store: Store, ms: number) => void>} By the key's place, whatever the keyboard's layout. */
const MOTIONS = {
	KeyW: (store, ms) => zoom(store, Math.exp(-ZOOM_PER_MS * ms), store.state.pointerTime),
	KeyS: (store, ms) => zoom(store, Math.exp(ZOOM_PER_MS * ms), store.state.pointerTime),
	KeyA: (store, ms) => pan(store, -PAN_PER_MS * ms),
	KeyD: (store, ms) => pan(store, PAN_PER_MS * ms),
};

/** @type {Record<string, (page: Page) => void>} */
const COMMANDS = {
	f: ({ store }) => zoomTo(store, chosenOf(store.state) ?? store.state.span ?? viewOf(store.state)),
	m: ({ store }) => markSpan(store),
	0: ({ store }) => showAll(store),
	",": (page) => selectNeighbour(page, -1),
	".": (page) => selectNeighbour(page, 1),
	"[": selectWaker,
	q: () => toggleDrawer(),
	" ": ({ store }) => togglePause(store),
	t: () => byId("filter").focus(),
	"/": ({ store }) => {
		showPanel(store, "events");
		queueMicrotask(() => byId("search").focus());
	},
	"?": () => find("help", HTMLDialogElement).showModal(),
	escape: ({ store }) => store.set(chosenOf(store.state) ? { selected: null, mark: null } : { span: null }),
};

/** @type {Record<string, [string, string][]>} Keys are separated by spaces; a mouse's action starts in lower case. */
const HELP = {
	Moving: [
		["W S", "Zoom in and out"],
		["A D", "Pan"],
		["F", "Zoom to the selection"],
		["0", "Show the whole capture"],
		["pinch, or Ctrl and wheel", "Zoom"],
		["swipe, or Shift and drag", "Pan"],
		["Space", "Pause a live view, or follow it"],
	],
	Selecting: [
		["click", "An item"],
		["drag", "A span, for the tables and flame graph"],
		["M", "The selection or the view, as the span"],
		[", .", "The item before, or after"],
		["[", "The waker"],
		["Esc", "Clear the selection, and then the span"],
	],
	Tracks: [
		["T", "Filter"],
		["↑ ↓", "Choose a track"],
		["← →", "Select its items"],
		["Enter", "Fold or unfold a group; pin a track"],
	],
	Panels: [
		["1 2 3 4 5", "Show a panel"],
		["Q", "Hide or show them"],
		["/", "Search events and logs"],
		["↑ ↓ ← → Enter", "Choose a row or a frame, and go to it"],
		["O", "Open a frame's source, as a double click does"],
	],
};

/** @param {PageState} state */
function chosenOf(state) {
	return state.item ? intervalOfItem(state, state.item) : state.mark;
}

/** @param {Store} store */
function markSpan(store) {
	pause(store);
	const chosen = chosenOf(store.state);
	const { from, to } = chosen && chosen.to > chosen.from ? chosen : viewOf(store.state);
	store.set({ span: { from: Math.round(from), to: Math.round(to) } });
}

function fillHelp() {
	const dialog = find("help", HTMLDialogElement);
	/** @param {string} keys */
	const keysOf = (keys) =>
		/^[a-z]/.test(keys) ? keys : make("span", "", ...keys.split(" ").map((key) => make("kbd", "", key)));
	const groups = Object.entries(HELP).map(([title, rows]) =>
		make("section", "", make("h3", "", title), pairs(rows.map(([keys, effect]) => [keysOf(keys), effect]))),
	);
	const close = button("plain", () => dialog.close(), icon("close"));
	const heading = make("div", "heading", make("h2", "", "Keys and mouse"), titled(close, "Close"));
	fill(dialog, heading, make("div", "key-groups", ...groups));
	byId("show-help").addEventListener("click", () => dialog.showModal());
}

/**
 * Whether the key is meant for the element that has the focus, or for the browser.
 * @param {KeyboardEvent} event
 */
function isTaken(event) {
	const { target } = event;
	if (
		event.defaultPrevented ||
		event.metaKey ||
		(event.ctrlKey !== event.altKey && !event.getModifierState("AltGraph"))
	)
		return true;
	if (!(target instanceof Element)) return false;
	return (
		target.closest(
			event.key === " " ? "input, select, dialog, button, summary" : "[type=search], select, dialog",
		) !== null
	);
}

/** @param {Page} page */
export function bindKeys(page) {
	const { store } = page;
	/** @type {Set<string>} */
	const held = new Set();
	let movedUntil = 0;
	let frame = 0;

	function move() {
		const ms = Math.min(performance.now() - movedUntil, TAP_MS);
		if (ms > 0) {
			movedUntil = performance.now();
			for (const code of held) MOTIONS[code](store, ms);
		}
		frame = held.size ? requestAnimationFrame(move) : 0;
	}

	addEventListener("keydown", (event) => {
		if (isTaken(event)) return;
		const panel = panelsOf(store.state)[Number(event.key) - 1];
		const command = COMMANDS[event.key.toLowerCase()];
		if (event.code in MOTIONS) {
			if (event.repeat) return;
			MOTIONS[event.code](store, TAP_MS);
			movedUntil = performance.now() + TAP_MS;
			held.add(event.code);
			if (!frame) frame = requestAnimationFrame(move);
		} else if (panel) showPanel(store, panel);
		else if (command) command(page);
		else return;
		event.preventDefault();
	});
	addEventListener("keyup", (event) => held.delete(event.code));
	addEventListener("blur", () => held.clear());
	fillHelp();
}
