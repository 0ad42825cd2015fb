/* The bar above the panels: which is shown, and of which capture and span. */

import { button, byId, fill, find, icon, make, titled } from "kestrace/base/dom.js";
import { duration, timestamp } from "kestrace/base/format.js";
import { intervalFromAxis } from "kestrace/data/clock.js";
import { toggleDrawer } from "kestrace/shell/splitter.js";
import { zoomTo } from "kestrace/view.js";

/** @import { Page, PageState, PanelName, Store } from "kestrace/page.js" */

/** @type {[PanelName, string][]} */
const TABS = [
	["summary", "Summary"],
	["flame", "Flame graph"],
	["source", "Source"],
	["events", "Events"],
	["comparison", "Comparison"],
];

/** @param {PageState} state */
export function panelsOf(state) {
	return TABS.map(([name]) => name).filter((name) => name !== "comparison" || state.server.has_comparison);
}

/**
 * @param {Store} store
 * @param {PanelName} panel
 */
export function showPanel(store, panel) {
	store.set({ panel });
	toggleDrawer(true);
}

/** @param {Page} page */
function showScope({ store, backend }) {
	const { span, server, capture: index, panel } = store.state;
	const capture = server.captures[index];
	byId("scope").hidden = panel === "events" || panel === "comparison";
	if (!span || !capture) {
		fill(
			byId("scope"),
			backend.hasServer ? "Whole capture · drag across the tracks for a span" : "The exported span",
		);
		return;
	}
	const { from, to } = intervalFromAxis(capture, span);
	const [start, end] = [from, to].map((time) => timestamp(capture.origin_ns, time, 9));
	const zoom = button("link", () => zoomTo(store, span), `${duration(to - from)} from ${start.slice(0, -3)}`);
	const clear = button("link", () => store.set({ span: null }), icon("close"));
	fill(
		byId("scope"),
		make("span", "pill", titled(zoom, `--from ${start} --to ${end}`), titled(clear, "Clear the span")),
	);
}

/** @param {Store} store */
function bindCaptureChoice(store) {
	const select = find("shown-capture", HTMLSelectElement);
	select.addEventListener("change", () => store.set({ capture: select.selectedIndex }));
	store.watch(["server", "capture", "panel"], ({ server: { captures }, capture, panel }) => {
		if (select.length !== captures.length) fill(select, ...captures.map(({ name }) => make("option", "", name)));
		if (captures.length && capture >= captures.length) store.set({ capture: 0 });
		select.hidden = captures.length < 2 || panel === "comparison";
		select.selectedIndex = capture;
	});
}

/** @param {Page} page */
export function bindTabs(page) {
	const { store } = page;
	for (const [name, title] of TABS) {
		const tab = button("tab", () => showPanel(store, name), title);
		byId("tabs").append(Object.assign(tab, { id: `tab-${name}`, role: "tab" }));
	}
	byId("tabs").addEventListener("keydown", (event) => {
		const panels = panelsOf(store.state);
		const step = { ArrowLeft: panels.length - 1, ArrowRight: 1 }[event.key];
		if (!step) return;
		const next = panels[(panels.indexOf(store.state.panel) + step) % panels.length];
		showPanel(store, next);
		byId(`tab-${next}`).focus();
		event.preventDefault();
	});
	store.watch(["panel", "server"], (state) => {
		const panels = panelsOf(state);
		if (!panels.includes(state.panel)) store.set({ panel: "summary" });
		for (const [name] of TABS) {
			const isShown = name === state.panel;
			const attributes = {
				hidden: !panels.includes(name),
				ariaSelected: String(isShown),
				tabIndex: isShown ? 0 : -1,
			};
			Object.assign(byId(`tab-${name}`), attributes);
			byId(name).hidden = !isShown;
		}
	});
	store.watch(["span", "capture", "panel"], () => showScope(page));
	bindCaptureChoice(store);
}
