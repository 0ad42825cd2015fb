/* The summary's tables, of the span or of the whole capture. */

import { button, byId, fill, make } from "kestrace/base/dom.js";
import { number } from "kestrace/base/format.js";
import { notes, pairs } from "kestrace/base/prose.js";
import { Panel, scopeOf } from "kestrace/panels/panel.js";
import { tableElement } from "kestrace/panels/table.js";

/** @import { Summary, Table } from "kestrace/api.js" */
/** @import { Page, PageState, Task } from "kestrace/page.js" */

/** The `--top` of a table, and of one that is expanded. */
export const TOP = 6;
const EXPANDED_TOP = 500;
/** A table may have several times its `--top`. One that has more, as an exported one may, is cut. */
const ROWS_MAX = 4 * TOP;

/** A table, the flag of `record` that fills it, and what that tells. */
const FLAGS = [
	["hot_functions", "--cpu", "the hottest functions, and their lines"],
	["waits", "--off-cpu", "every wait and lock, with its stack and its waker"],
	["interrupts", "-e irq", "interrupts"],
	["syscalls", "--io", "system calls, and their files"],
	["heap", "--heap", "allocations and leaks"],
	["counters", "--stats", "memory, load and other counters"],
];

/** @param {Summary} summary */
function moreToRecord({ tables }) {
	const lacking = FLAGS.filter(([key]) => !tables.some((table) => table.key === key));
	return lacking.length > 0 && pairs(lacking.map(([, flag, what]) => [make("code", "", flag), what]));
}

/** @param {Page} page */
export function bindSummary(page) {
	const { store, backend } = page;
	const panel = new Panel(store, "summary");
	/** @type {Set<string>} by title */
	const expanded = new Set();

	/**
	 * @param {number} capture
	 * @param {Table} table
	 */
	function cardOf(capture, table) {
		const isExpanded = expanded.has(table.title);
		const rows = isExpanded || table.rows.length <= ROWS_MAX ? table.rows : table.rows.slice(0, TOP);
		const toggle = async () => {
			if (!expanded.delete(table.title)) expanded.add(table.title);
			await panel.ask((task) => load(store.state, task));
			const card = [...byId("tables").children].find((each) => each.ariaLabel === table.title);
			card?.querySelector("button")?.focus();
		};
		const hasMore = rows.length < (backend.hasServer ? table.row_count : table.rows.length);
		const count = rows.length < table.row_count && `${number(rows.length)} of ${number(table.row_count)}`;
		const control = (isExpanded || hasMore) && button("link", toggle, isExpanded ? "fewer" : "more");
		const heading = make("div", "heading", make("h2", "", table.title), make("span", "muted", count, " ", control));
		const card = make("section", "card", heading, tableElement(page, capture, { ...table, rows }));
		card.ariaLabel = table.title;
		card.dataset.key = table.key ?? "";
		return card;
	}

	/**
	 * @param {PageState} state
	 * @param {Summary} summary
	 */
	function show({ capture, span }, summary) {
		const more = !span && moreToRecord(summary);
		fill(byId("tables"), ...summary.tables.map((table) => cardOf(capture, table)));
		fill(
			byId("summary-notes"),
			notes([...summary.heading, ...summary.notes]),
			more && make("div", "notes", make("h2", "", "More flags of kestrace record"), more),
		);
		if (summary.tables.length > 0) return;
		if (span) panel.say("Nothing was recorded in this span.");
		else
			panel.say(
				"This capture has nothing to sum up. These flags of ",
				make("code", "", "kestrace record"),
				" fill the tables:",
				more,
			);
	}

	/**
	 * @param {PageState} state
	 * @param {Task} task
	 */
	async function load(state, task) {
		const scope = scopeOf(state);
		const summary = await backend.summary(scope, TOP, task);
		const long = expanded.size ? (await backend.summary(scope, EXPANDED_TOP, task)).tables : [];
		const tables = summary.tables.map(
			(table) => long.find(({ title }) => title === table.title && expanded.has(title)) ?? table,
		);
		return () => show(state, { ...summary, tables });
	}

	panel.keepLoaded(["capture", "span"], load);
	// The details of a row's moment take some of the width, which moves the row.
	new ResizeObserver(() => {
		for (const selector of ["[aria-current] + .expansion", "[aria-current]"])
			byId("tables").querySelector(selector)?.scrollIntoView({ block: "nearest" });
	}).observe(panel.element);
}
