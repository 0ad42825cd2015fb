/* The bar at the top: what is shown, how far it is indexed, and the state of a live session. */

import { byId } from "kestrace/base/dom.js";
import { counted, duration } from "kestrace/base/format.js";
import { applyTheme } from "kestrace/base/palette.js";
import { isMoving, isRecording, showAll, togglePause } from "kestrace/view.js";

/** @import { Capture, Live } from "kestrace/api.js" */
/** @import { Page, PageState, Store } from "kestrace/page.js" */

/** @type {Record<Live["phase"], [string, string]>} The words for each phase, and their class. */
const PHASES = {
	starting: ["Starting", "muted"],
	recording: ["Recording", "is-good"],
	reconnecting: ["Reconnecting", "is-warning"],
	ended: ["Ended", "muted"],
	failed: ["Failed", "is-bad"],
};

/** @param {Capture[]} captures */
function factsOf(captures) {
	const events = captures.reduce((sum, capture) => sum + capture.events, 0);
	const samples = captures.reduce((sum, capture) => sum + capture.samples, 0);
	const ofOne = captures.length === 1 ? [captures[0].device, duration(captures[0].end)] : [];
	return [...ofOne, counted(events, "event"), samples && counted(samples, "sample")].filter(Boolean).join(" · ");
}

/** @param {PageState} state */
function showCaptures({ server }) {
	const title = server.captures.map((capture) => capture.name).join(", ");
	document.title = title ? `${title} - kestrace` : "kestrace";
	byId("title").textContent = title;
	byId("facts").textContent = server.captures.length ? factsOf(server.captures) : "";
	const unfinished = server.live ? [] : server.captures.filter((capture) => !capture.is_indexed && !capture.error);
	const share = Math.min(1, ...unfinished.map((capture) => capture.indexed_to / (capture.end || 1)));
	byId("indexing").hidden = unfinished.length === 0;
	byId("indexing").textContent = `Indexing ${Math.floor(100 * share)}%`;
}

/** @param {PageState} state */
function showLive(state) {
	const { live } = state.server;
	const [pill, pause] = [byId("live"), byId("pause")];
	const [words, className] = live ? PHASES[live.phase] : ["", ""];
	const action = isMoving(state) ? "Pause" : "Follow";
	pill.hidden = !live || state.failure !== "";
	pill.className = `pill ${className}`;
	pill.title = live?.file ? `Saved as ${live.file}` : "";
	if (pill.textContent !== words) pill.textContent = words;
	pause.hidden = pill.hidden || !isRecording(state.server);
	if (pause.textContent !== action) pause.textContent = action;
}

/** @param {Store} store */
export function bindTheme(store) {
	const system = matchMedia("(prefers-color-scheme: dark)");
	const apply = () => {
		const { theme } = store.state;
		store.set({ palette: applyTheme(theme ? theme === "dark" : system.matches) });
	};
	store.watch(["theme"], apply);
	system.addEventListener("change", apply);
	byId("theme").addEventListener("click", () => store.set({ theme: store.state.palette.isDark ? "light" : "dark" }));
}

/** @param {Page} page */
export function bindHeader({ store }) {
	store.watch(["server"], showCaptures);
	store.watch(["server", "isFollowing", "failure"], showLive);
	byId("pause").addEventListener("click", () => togglePause(store));
	byId("show-all").addEventListener("click", () => showAll(store));
}
