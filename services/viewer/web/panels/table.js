/* One table of the summary, as real text. */

import { bar, button, icon, make, titled, walkRowsByKeys } from "kestrace/base/dom.js";
import { duration } from "kestrace/base/format.js";
import { histogram, rangeOfBins, sparkline } from "kestrace/panels/histogram.js";
import { openSource, stackElement } from "kestrace/panels/stack.js";
import { goToMoment } from "kestrace/selection.js";

/** @import { Column, Row, Table } from "kestrace/api.js" */
/** @import { Page, Store } from "kestrace/page.js" */

const INDENT_PX = 14;
/** @type {Record<string, string>} The weight by which a table's functions are shown as source. */
const WEIGHTS = {
	hot_functions: "samples",
	waits: "off-cpu",
	locks: "locks",
	files: "io",
	heap: "live",
	faults: "faults",
};

/**
 * @param {Column} column
 * @param {Row} row
 * @param {number} index
 */
function cellOf({ kind, key }, { texts, values }, index) {
	const [text, value] = [texts[index], values[index]];
	const cell = make(
		"td",
		kind === "text" ? "text" : "number",
		kind === "bar" && value !== null ? bar(value, text) : text,
	);
	cell.title = kind === "text" ? text : value === null ? "" : String(value);
	cell.dataset.key = key;
	return cell;
}

/**
 * Gives a hot function's name a way to its source.
 * @param {Store} store
 * @param {Table} table
 * @param {Row} row
 * @param {HTMLElement[]} cells
 */
function addSourceButton(store, { columns }, row, cells) {
	const [name, module] = ["function", "module"].map((key) => columns.findIndex((column) => column.key === key));
	const open = () => {
		store.set({ weight: WEIGHTS.hot_functions });
		openSource(store, { name: row.texts[name], module: row.texts[module] ?? "" });
	};
	cells[name]?.prepend(titled(button("plain", open, icon("code")), "Source"));
}

/**
 * What a chosen row shows under itself, if anything.
 * @param {Store} store
 * @param {Table} table
 * @param {Row} row
 */
function expansionOf(store, table, row) {
	const parts = [
		row.histogram?.length ? histogram(row.histogram) : null,
		row.stack?.length ? stackElement(store, row.stack, WEIGHTS[table.key ?? ""] ?? "") : null,
	];
	const cell = Object.assign(make("td", "", make("div", "", ...parts)), { colSpan: table.columns.length + 1 });
	return parts.some(Boolean) ? make("tr", "expansion", cell) : null;
}

/**
 * @param {Page} page
 * @param {number} capture
 * @param {Table} table
 */
export function tableElement(page, capture, table) {
	const { columns, rows } = table;
	const bins = rows.flatMap((row) => row.histogram ?? []);
	const range = bins.length ? rangeOfBins(bins) : null;
	const body = make("tbody");

	/**
	 * @param {Row} row
	 * @param {HTMLElement} element
	 */
	function choose(row, element) {
		const wasOpen = element.nextElementSibling?.className === "expansion";
		for (const other of document.querySelectorAll("#tables [aria-current]")) other.ariaCurrent = null;
		body.querySelector(".expansion")?.remove();
		element.ariaCurrent = "true";
		const expansion = wasOpen ? null : expansionOf(page.store, table, row);
		if (expansion) element.after(expansion);
		if (row.moment) goToMoment(page, capture, row.moment);
	}

	for (const [index, row] of rows.entries()) {
		const cells = columns.map((column, i) => cellOf(column, row, i));
		if (row.depth) cells[cells.length - 1].style.paddingLeft = `${(row.depth + 0.5) * INDENT_PX}px`;
		if (table.key === "hot_functions") addSourceButton(page.store, table, row, cells);
		const shape = range && make("td", "number", row.histogram?.length ? sparkline(row.histogram, range) : null);
		const element = body.appendChild(make("tr", "", ...cells, shape));
		element.tabIndex = index === 0 ? 0 : -1;
		element.addEventListener("click", () => getSelection()?.isCollapsed !== false && choose(row, element));
	}
	walkRowsByKeys(body);
	const titles = columns.map(({ kind, title }) => make("th", kind === "text" ? "" : "number", title));
	const axis = range && make("th", "number", `${duration(range.from)} to ${duration(range.to)}`);
	return make("table", "", make("thead", "", make("tr", "", ...titles, axis)), body);
}
