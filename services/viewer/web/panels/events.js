/* The list of events and logs. It starts where the view or the selection does, and loads more as it scrolls. */

import { byId, fill, find, make, titled, walkRowsByKeys } from "kestrace/base/dom.js";
import { task as taskText, timestamp } from "kestrace/base/format.js";
import { prose } from "kestrace/base/prose.js";
import { intervalFromAxis, toAxis } from "kestrace/data/clock.js";
import { Panel } from "kestrace/panels/panel.js";
import { intervalOfItem, tracksAt } from "kestrace/selection.js";
import { bringIntoView, isMoving, isRecording, viewOf } from "kestrace/view.js";

/** @import { Event } from "kestrace/api.js" */
/** @import { Page, PageState, Task } from "kestrace/page.js" */

const PAGE_ROWS = 100;
const ROWS_MAX = 400;
/** More is loaded when the list's end is this near. */
const NEAR_PX = 200;
/** The list follows the timeline at most this often. */
const FOLLOW_MS = 120;
const ERROR_LEVELS = ["emerg", "alert", "crit", "err"];

/**
 * @param {string} text
 * @param {string} search
 */
function highlighted(text, search) {
	const at = search ? text.toLowerCase().indexOf(search.toLowerCase()) : -1;
	const end = at + search.length;
	return at < 0 ? [text] : [text.slice(0, at), make("mark", "span", "", text.slice(at, end)), text.slice(end)];
}

/**
 * @param {PageState} state
 * @param {Event} event
 */
function rowOf({ server, capture, search }, { time, cpu, pid, comm, name, text, level }) {
	const tone = ERROR_LEVELS.includes(level ?? "") ? "is-bad" : level === "warning" ? "is-warning" : "";
	const origin = server.captures[capture].origin_ns;
	const row = make(
		"tr",
		tone,
		titled(make("td", "number code", timestamp(origin, time)), timestamp(origin, time, 9)),
		make("td", "number muted", cpu === null ? "" : String(cpu)),
		make("td", "", ...highlighted(taskText(comm, pid), search)),
		make("td", "", ...highlighted(name, search)),
		make("td", "code", ...highlighted(text, search)),
	);
	return Object.assign(row, { tabIndex: -1 });
}

/**
 * The time at which the list starts: the selection's if that is in view, or else the view's.
 * @param {PageState} state
 */
function startOf(state) {
	const view = viewOf(state);
	const chosen = state.item ? intervalOfItem(state, state.item) : (state.mark ?? state.span);
	const isInView = chosen && chosen.from >= view.from && chosen.from <= view.to;
	return intervalFromAxis(state.server.captures[state.capture], isInView ? chosen : view).from;
}

/** @param {PageState} state */
function whyEmpty({ search, onlyLogs, server }) {
	if (search) return `No ${onlyLogs ? "log line" : "event"} has that text.`;
	if (onlyLogs) return "This capture has no logs. They are recorded by `kestrace record --logs`, or `--log FILE`.";
	return isRecording(server)
		? "No event has come yet."
		: "This capture has no events. `kestrace record -e sched` records some.";
}

class EventList {
	/** @type {{ event: Event, row: HTMLElement }[]} */
	#rows = [];
	#hasEarlier = false;
	#hasLater = false;
	#asked = "";
	#timer = 0;
	#scroller = byId("event-list");
	#body = byId("event-rows");
	#page;
	#panel;

	/** @param {Page} page */
	constructor(page) {
		this.#page = page;
		this.#panel = new Panel(page.store, "events");
	}

	bind() {
		const keys = /** @type {const} */ ([
			"panel",
			"capture",
			"search",
			"onlyLogs",
			"view",
			"item",
			"mark",
			"server",
			"isFollowing",
		]);
		this.#page.store.watch([...keys], (state) => {
			if (state.panel !== "events") return;
			this.#dimOutside();
			this.#timer ||= setTimeout(() => this.#follow(), this.#asked ? FOLLOW_MS : 0);
		});
		this.#scroller.addEventListener("scroll", () => this.#extend());
		walkRowsByKeys(this.#body, (row) => row.click());
	}

	/** What the list depends on. */
	#question() {
		const { state } = this.#page.store;
		const { capture, search, onlyLogs, server } = state;
		const { end, events } = server.captures[capture];
		return JSON.stringify([
			capture,
			search,
			onlyLogs,
			isRecording(server),
			isMoving(state) ? [end, events] : startOf(state),
		]);
	}

	async #follow() {
		const { state } = this.#page.store;
		const capture = state.server.captures[state.capture];
		this.#timer = 0;
		if (!capture || this.#question() === this.#asked) return;
		this.#asked = this.#question();
		const isAtEnd = isMoving(state);
		const from = isAtEnd ? capture.end + 1 : startOf(state);
		// A live list lets each answer come, however soon there is more.
		if (isAtEnd) this.#timer = -1;
		await this.#panel.ask(async (task) => {
			const later = isAtEnd ? { events: [], has_more: false } : await this.#ask(from, 0, false, task);
			const earlier =
				later.events.length < PAGE_ROWS ? await this.#earlier(from, task) : { events: [], has_more: from > 0 };
			return () => {
				this.#rows = [...earlier.events, ...later.events].map((event) => this.#entryOf(event));
				[this.#hasEarlier, this.#hasLater] = [earlier.has_more, later.has_more];
				fill(this.#body, ...this.#rows.map(({ row }) => row));
				this.#tidy();
				const first = this.#rows[earlier.events.length]?.row;
				this.#scroller.scrollTop = first ? first.offsetTop - this.#body.offsetTop : this.#scroller.scrollHeight;
				if (this.#rows.length === 0) this.#panel.say(prose(whyEmpty(state)));
			};
		});
		if (isAtEnd) this.#timer = setTimeout(() => this.#follow(), FOLLOW_MS);
		else this.#extend();
	}

	/**
	 * @param {number} from
	 * @param {number} skip
	 * @param {boolean} isBefore
	 * @param {Task} task
	 */
	#ask(from, skip, isBefore, task) {
		const { capture, search, onlyLogs } = this.#page.store.state;
		return this.#page.backend.events(capture, { from, count: PAGE_ROWS, skip, search, onlyLogs, isBefore }, task);
	}

	/**
	 * The events before a time. Of several with the same time it gives all or none, so that the next page loses none.
	 * @param {number} from
	 * @param {Task} task
	 */
	async #earlier(from, task) {
		const { events, has_more: hasMore } = await this.#ask(from, 0, true, task);
		const whole = hasMore ? events.filter(({ time }) => time > events[0].time) : events;
		return { events: whole.length ? whole : events, has_more: hasMore };
	}

	/** Loads the next page, if the list is scrolled near one of its ends. */
	async #extend() {
		const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
		const isUp = this.#hasEarlier && scrollTop < NEAR_PX;
		const isDown = this.#hasLater && scrollHeight - scrollTop - clientHeight < NEAR_PX;
		const edge = this.#rows.at(isUp ? 0 : -1);
		if (!edge || !(isUp || isDown) || !clientHeight || this.#panel.element.ariaBusy === "true") return;
		if (this.#asked !== this.#question()) return;
		const { time } = edge.event;
		const skip = this.#rows.filter(({ event }) => event.time === time).length;
		await this.#panel.ask(async (task) => {
			const { events, has_more: hasMore } = await (isUp
				? this.#earlier(time, task)
				: this.#ask(time, skip, false, task));
			return () => {
				const before = edge.row.offsetTop - this.#scroller.scrollTop;
				this.#add(events, hasMore, isUp);
				this.#scroller.scrollTop = edge.row.offsetTop - before;
			};
		});
		// It may have been scrolled to an end meanwhile.
		this.#extend();
	}

	/**
	 * Adds rows at one end, and drops some at the other.
	 * @param {Event[]} events
	 * @param {boolean} hasMore
	 * @param {boolean} isUp
	 */
	#add(events, hasMore, isUp) {
		const added = events.map((event) => this.#entryOf(event));
		const all = isUp ? [...added, ...this.#rows] : [...this.#rows, ...added];
		const firstTime = all[Math.max(0, all.length - ROWS_MAX)].event.time;
		this.#rows = isUp ? all.slice(0, ROWS_MAX) : all.filter(({ event }) => event.time >= firstTime);
		const hasDropped = this.#rows.length < all.length;
		this.#hasEarlier = isUp ? hasMore : this.#hasEarlier || hasDropped;
		this.#hasLater = isUp ? this.#hasLater || hasDropped : hasMore;
		for (const { row } of isUp ? all.slice(ROWS_MAX) : all.slice(0, -this.#rows.length)) row.remove();
		this.#body[isUp ? "prepend" : "append"](...added.map(({ row }) => row));
		this.#tidy();
	}

	#tidy() {
		if (this.#rows.length && !this.#rows.some(({ row }) => row.tabIndex === 0)) this.#rows[0].row.tabIndex = 0;
		this.#dimOutside();
	}

	#dimOutside() {
		const { state } = this.#page.store;
		if (this.#rows.length === 0) return;
		const { from, to } = intervalFromAxis(state.server.captures[state.capture], viewOf(state));
		for (const { event, row } of this.#rows)
			row.classList.toggle("is-outside", event.time < from || event.time > to);
	}

	/** @param {Event} event */
	#entryOf(event) {
		const { store } = this.#page;
		const { capture, server } = store.state;
		const row = rowOf(store.state, event);
		const time = toAxis(server.captures[capture], event.time);
		row.addEventListener("pointerenter", () => store.set({ pointerTime: time }));
		row.addEventListener("pointerleave", () => store.set({ pointerTime: null }));
		row.addEventListener("click", () => {
			const mark = { from: time, to: time };
			const logs = "level" in event ? store.state.tracks[capture].filter(({ kind }) => kind === "logs") : [];
			const track =
				logs.find(({ name }) => event.text.includes(`${name}:`)) ??
				logs[0] ??
				tracksAt(store.state, capture, event)[0];
			for (const other of this.#rows) other.row.ariaCurrent = other.row === row ? "true" : null;
			bringIntoView(store, mark);
			store.set({ mark, selected: null, item: null, revealed: track ? { capture, track } : null });
			// The list itself has moved the timeline, so it stays where it is.
			this.#asked = this.#question();
		});
		return { event, row };
	}
}

/** @param {Page} page */
export function bindEvents(page) {
	const { store } = page;
	const [search, onlyLogs] = [find("search", HTMLInputElement), find("only-logs", HTMLInputElement)];
	search.addEventListener("input", () => store.set({ search: search.value }));
	onlyLogs.addEventListener("change", () => store.set({ onlyLogs: onlyLogs.checked }));
	store.watch(["search", "onlyLogs"], (state) => {
		if (search.value !== state.search) search.value = state.search;
		onlyLogs.checked = state.onlyLogs;
	});
	new EventList(page).bind();
}
