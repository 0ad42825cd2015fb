/* The selected item: its figures and stacks; and of a wait, its waker and its critical path. */

import { button, byId, fill, icon, make, titled, walkRowsByKeys } from "kestrace/base/dom.js";
import { duration, percent, task, timestamp } from "kestrace/base/format.js";
import { fillOfState } from "kestrace/base/palette.js";
import { pairs, prose } from "kestrace/base/prose.js";
import { messageOf } from "kestrace/data/errors.js";
import { isWait } from "kestrace/data/items.js";
import { stackElement } from "kestrace/panels/stack.js";
import { goToMoment, intervalOfItem, selectWaker } from "kestrace/selection.js";
import { stepText } from "kestrace/timeline/draw_marks.js";
import { remarkOf, titleOf } from "kestrace/timeline/hit.js";
import { zoomTo } from "kestrace/view.js";

/** @import { Path } from "kestrace/api.js" */
/** @import { Child } from "kestrace/base/dom.js" */
/** @import { Item, Page } from "kestrace/page.js" */

/** The list has the longest so many steps. The timeline has all. */
const STEPS_LISTED = 8;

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
	const isSleep = isWait(item) && item.name !== "Runnable" && item.name !== "Preempted";
	return [
		own && part("Stack", stackElement(store, own, weight)),
		!own && isSleep && part("Stack", remark("None was taken. `kestrace record --off-cpu` takes one at each wait.")),
		wakers && part("Waker's stack", stackElement(store, wakers, "wakers")),
	].filter((each) => each instanceof HTMLElement);
}

/**
 * @param {Page} page
 * @param {Item} item
 * @param {Path} path
 */
function stepsOf(page, item, { steps, notes }) {
	const longest = new Set(steps.toSorted((a, b) => b.to - b.from - (a.to - a.from)).slice(0, STEPS_LISTED));
	const rows = steps
		.filter((step) => longest.has(step))
		.map((step, index) => {
			const swatch = make("span", "swatch");
			swatch.style.background = fillOfState(page.store.state.palette, step.state);
			const row = make(
				"tr",
				"",
				make("td", "number", duration(step.to - step.from)),
				make("td", "number muted", percent(step.to - step.from, item.to - item.from)),
				make("td", "", swatch, stepText(step), step.line !== "" && make("div", "muted", step.line)),
			);
			row.addEventListener("click", () => goToMoment(page, item.capture, { ...step, cpu: null }));
			return Object.assign(row, { tabIndex: index ? -1 : 0, title: step.detail });
		});
	const table = make("table", "steps", ...rows);
	walkRowsByKeys(table);
	const cut = steps.length > rows.length ? [`These are the longest of ${steps.length} steps.`] : [];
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
		fill(element, headingOf(page, item), factsOf(page, item), hasPath && part("Critical path", steps), stacks);
		fillLater(stacks, signal, () => stacksOf(page, item));
		if (!hasPath) return;
		fillLater(steps, signal, async () => {
			const path = await backend.path(item.capture, pid, item, { signal, onProgress() {} });
			if (!signal.aborted && path.steps.length) store.set({ path });
			return stepsOf(page, item, path);
		});
	});
}
