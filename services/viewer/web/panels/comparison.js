/* What changed from the first capture to the second: the changes, and a differential flame graph. */

import { byId, fill, make, titled } from "kestrace/base/dom.js";
import { counted, signedPercent } from "kestrace/base/format.js";
import { notes } from "kestrace/base/prose.js";
import { FlameGraph } from "kestrace/flame/graph.js";
import { Panel } from "kestrace/panels/panel.js";
import { bindFlameControls, whatToRecord } from "kestrace/panels/weights.js";

/** @import { Change } from "kestrace/api.js" */
/** @import { Page } from "kestrace/page.js" */

const ROWS_MAX = 200;

/** @param {Change} change */
function rowOf(change) {
	const { old, percent, low_percent: low, high_percent: high } = change;
	const hasGrown = (change.new ?? 0) > (old ?? 0);
	const tone = !change.significant || !change.more_is_worse ? "" : hasGrown ? "is-bad" : "is-good";
	const where = `${change.table_title}: ${change.column}`;
	const interval = low === null || high === null ? "" : `${signedPercent(low)} to ${signedPercent(high)}`;
	return make(
		"tr",
		change.significant ? "is-significant" : "muted",
		make("td", `number ${tone}`, percent !== null ? signedPercent(percent) : old ? "gone" : "new"),
		make("td", "number muted", interval),
		make("td", "number", change.old_text),
		make("td", "number", change.new_text),
		titled(make("td", "text", change.label), change.label),
		titled(make("td", "text muted", where), where),
	);
}

/**
 * @param {string} title
 * @param {Change[]} changes
 */
function changesElement(title, changes) {
	const rows = changes.slice(0, ROWS_MAX).map(rowOf);
	const count = rows.length < changes.length && make("span", "muted", `${rows.length} of ${changes.length}`);
	const titles = [
		...["change", "interval", "old", "new"].map((each) => make("th", "number", each)),
		make("th", "", "of"),
		make("th", "", "in"),
	];
	return [
		make(
			"tbody",
			"",
			make(
				"tr",
				"",
				Object.assign(make("td", "", make("div", "heading", make("h2", "", title), count)), { colSpan: 6 }),
			),
		),
		rows.length > 0 && make("tbody", "", make("tr", "", ...titles), ...rows),
	];
}

/** @param {Page} page */
export function bindComparison({ store, backend }) {
	const [holder, hint] = [make("div"), make("div", "hint")];
	const graph = new FlameGraph(holder, store, null);
	const listWeights = bindFlameControls(store, "comparison");
	fill(byId("comparison-graph"), holder, hint);
	new Panel(store, "comparison").keepLoaded(["weight", "isInverted"], async (state, task) => {
		const { changes, weights, flame, ...comparison } = await backend.comparison(state.weight, task);
		const [real, noise] = [true, false].map((wanted) =>
			changes.filter(({ significant }) => significant === wanted),
		);
		const weight = flame?.weight ?? weights.find(({ key }) => key === state.weight);
		return () => {
			fill(byId("compared"), make("strong", "", comparison.old), " → ", make("strong", "", comparison.new));
			const tables = [
				...changesElement(real.length ? "Significant changes" : "No change is significant", real),
				...(noise.length ? changesElement("Not significant", noise) : []),
			];
			const summary = make(
				"summary",
				"is-warning",
				`${counted(comparison.notes.length, "note")} on how far the two compare`,
			);
			const caveats = comparison.notes.length > 0 && make("details", "", summary, notes(comparison.notes));
			fill(byId("changes"), caveats, make("table", "", ...tables));
			listWeights(weights, weight);
			[holder.hidden, hint.hidden] = [!flame, !!flame];
			if (flame) graph.show(flame, state.isInverted);
			else fill(hint, ...whatToRecord(weights, weight, "One of the two"));
		};
	});
}
