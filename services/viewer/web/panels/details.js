/* The selected item: its figures and stacks; and of a wait, its waker and its critical path. */

import { button, byId, fill, icon, make, titled, walkRowsByKeys } from "kestrace/base/dom.js";
import { duration, task, timestamp } from "kestrace/base/format.js";
import { fillOfState } from "kestrace/base/palette.js";
import { pairs, prose } from "kestrace/base/prose.js";
import { messageOf } from "kestrace/data/errors.js";
import { longestSleepIn } from "kestrace/data/find_items.js";
import { isSleep, isWait } from "kestrace/data/items.js";
import { openSource, stackElement } from "kestrace/panels/stack.js";
import { goToMoment, intervalOfItem, selectAndReveal, selectWaker } from "kestrace/selection.js";
import { stepText } from "kestrace/timeline/draw_marks.js";
import { remarkOf, titleOf } from "kestrace/timeline/hit.js";
import { zoomTo } from "kestrace/view.js";

/** @import { Frame, Path } from "kestrace/api.js" */
/** @import { Child } from "kestrace/base/dom.js" */
/** @import { Item, Page } from "kestrace/page.js" */

/** The list has so many of the sums. The timeline has every step. */
const TOTALS_LISTED = 4;

/**
 * @param {string} title
 * @param {Child[]} children
 */
function part(title, ...children) {
	const element = make("section", "", make("h3", "", title), ...children);
	return Object.assign(element, { ariaLabel: title });
}

/** @param {string} text */
const remark = (text) => make("p", "muted", prose(text));

/**
 * @param {Page} page
 * @param {Item} item
 */
function headingOf({ store }, item) {
	const interval = intervalOfItem(store.state, item);
	const setSpan = () => store.set({ span: interval });
	return make(
		"div",
		"heading",
		titled(make("h2", "", titleOf(item)), titleOf(item)),
		titled(
			button("link", () => zoomTo(store, interval), "Zoom"),
			"F",
		),
		item.to > item.from && titled(button("link", setSpan, "Use as span"), "M"),
		titled(
			button("plain", () => store.set({ selected: null, mark: null }), icon("close")),
			"Close",
		),
	);
}

/**
 * @param {Page} page
 * @param {Item} item
 */
function factsOf(page, item) {
	const { server } = page.store.state;
	const { waker, from, to, track } = item;
	const facts = pairs([
		["capture", server.captures.length > 1 && server.captures[item.capture].name],
		["track", track.name],
		["text", track.kind === "logs" && item.name],
		[to > from ? "from" : "at", timestamp(server.captures[item.capture].origin_ns, from, 9)],
		["for", to > from && titled(make("strong", "", duration(to - from)), `${to - from} ns`)],
		["CPU", item.cpu !== null && track.cpu === undefined && String(item.cpu)],
		[
			"woken by",
			waker &&
				titled(
					button("link", () => selectWaker(page), task(waker.name, waker.pid)),
					"[",
				),
		],
		["note", remarkOf(item)],
	]);
	return make("section", "", facts);
}

/**
 * @param {Page} page
 * @param {Item} item
 */
async function stacksOf({ store, backend }, item) {
	const ids = [item.stack, item.waker?.stack ?? 0];
	const wanted = ids.filter(Boolean);
	const { stacks } = wanted.length ? await backend.stacks(item.capture, wanted) : { stacks: [] };
	const [own, wakers] = ids.map((id) => (id ? stacks[id] : undefined));
	const weight = isWait(item) ? "off-cpu" : item.track.kind === "samples" ? "samples" : "";
	return [
		own && part("Stack", stackElement(store, own, weight)),
		!own &&
			isSleep(item) &&
			part("Stack", remark("None was taken. `kestrace record --off-cpu` takes one at each wait.")),
		wakers && part("Waker's stack", stackElement(store, wakers, "wakers")),
	].filter((each) => each instanceof HTMLElement);
}

/**
 * Whether it is a thread's system call, or its call of a function that has a latency probe.
 * @param {Item} item
 */
function isCall({ track }) {
	return track.kind === "slices" && track.pid !== undefined && / (system calls|probes)$/.test(track.name);
}

/**
 * Leads from a call to its longest sleep.
 * @param {Page} page
 * @param {Item} call
 * @param {AbortSignal} signal
 */
async function longestSleepOf(page, call, signal) {
	const { capture } = call;
	const track = page.store.state.tracks[capture].find(({ kind, pid }) => kind === "thread" && pid === call.track.pid);
	if (!track) return [remark("The thread's states are not known. `kestrace record --off-cpu` records them.")];
	const sleep = await longestSleepIn(page.backend, { capture, track, lane: 0 }, call, signal);
	if (!sleep) return [remark("No sleep was recorded within this call.")];
	const woken = sleep.waker ? `, woken by ${task(sleep.waker.name, sleep.waker.pid)}` : "";
	return [
		make("p", "", `${sleep.name} for ${duration(sleep.to - sleep.from)}${woken}`),
		button("link", () => selectAndReveal(page, sleep), "Show its stack and its critical path"),
	];
}

/**
 * A step's line, which opens its source.
 * @param {Page} page
 * @param {string} text such as "player.c:16 in scale_cover", or a function with no line
 * @param {Frame[]} frames the stack that it is a line of
 * @param {string} weight
 */
function lineOf({ store }, text, frames, weight) {
	const named = text.replace(/^.*?:\d+\?? in /, "");
	const frame = frames.find(({ function: name }) => named === name || named.startsWith(`${name} [`));
	if (!frame || frame.origin === "note" || frame.origin === "task") return text;
	const open = () => {
		store.set({ weight });
		openSource(store, { name: frame.function, module: frame.module });
	};
	return titled(button("link", open, text), "Show the source");
}

/**
 * Where the wait's time went. A row leads to its longest step.
 * @param {Page} page
 * @param {Item} item
 * @param {Path} path
 */
function totalsOf(page, item, { totals, notes }) {
	const rows = totals.rows.slice(0, TOTALS_LISTED).map(({ texts, moment, stack = [] }, index) => {
		/** @param {string} key */
		const text = (key) => texts[totals.columns.findIndex((column) => column.key === key)] ?? "";
		const swatch = make("span", "swatch");
		swatch.style.background = fillOfState(page.store.state.palette, text("state"));
		const what = stepText({ comm: text("comm"), state: text("state"), cause: text("cause") });
		const where = [text("behind") && `behind ${text("behind")}`, text("in") && `in ${text("in")}`];
		const weight = text("state") === "running" || text("state") === "interrupted" ? "samples" : "off-cpu";
		const line = make("div", "muted", lineOf(page, text("stack"), stack, weight));
		const row = make(
			"tr",
			"",
			make("td", "number", text("ns")),
			make("td", "number muted", text("percent")),
			make("td", "", swatch, what, make("div", "muted", where.filter(Boolean).join(", ")), line),
		);
		row.addEventListener("click", () => moment && goToMoment(page, item.capture, moment));
		return Object.assign(row, { tabIndex: index ? -1 : 0 });
	});
	const table = make("table", "steps", ...rows);
	walkRowsByKeys(table);
	const cut = totals.row_count > rows.length ? [`These are the largest ${rows.length} of ${totals.row_count}.`] : [];
	return [table, ...[...cut, ...notes].map(remark)];
}

/**
 * Fills a part once its answer has come, unless another item has been selected.
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 * @param {() => Promise<Child[]>} load
 */
async function fillLater(element, signal, load) {
	element.ariaBusy = "true";
	const children = await load().catch((error) => [remark(messageOf(error))]);
	if (!signal.aborted) fill(element, ...children);
	element.ariaBusy = "false";
}

/** @param {Page} page */
export function bindDetails(page) {
	const { store, backend } = page;
	const element = byId("details");
	let asking = new AbortController();
	store.watch(["item"], ({ item }) => {
		asking.abort();
		asking = new AbortController();
		const { signal } = asking;
		store.set({ path: null });
		element.hidden = !item;
		if (!item) return;
		const [stacks, steps] = [make("section"), make("div", "", remark("Following the wait…"))];
		const { pid } = item;
		const hasPath = isWait(item) && pid !== null && item.to > item.from;
		const sleep = isCall(item) && make("div", "longest-sleep");
		fill(
			element,
			headingOf(page, item),
			factsOf(page, item),
			hasPath && part("Critical path", steps),
			sleep && part("Longest sleep", sleep),
			stacks,
		);
		if (sleep) fillLater(sleep, signal, () => longestSleepOf(page, item, signal));
		fillLater(stacks, signal, () => stacksOf(page, item));
		if (!hasPath) return;
		fillLater(steps, signal, async () => {
			const path = await backend.path(item.capture, pid, item, { signal, onProgress() {} });
			if (!signal.aborted && path.steps.length) store.set({ path });
			return totalsOf(page, item, path);
		});
	});
}
