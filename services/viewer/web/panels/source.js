/* A function's source, with each line's share. */

import { bar, byId, fill, make } from "kestrace/base/dom.js";
import { measure, number, percent } from "kestrace/base/format.js";
import { notes } from "kestrace/base/prose.js";
import { best } from "kestrace/base/search.js";
import { Unavailable } from "kestrace/data/errors.js";
import { Panel, scopeOf } from "kestrace/panels/panel.js";

/** @import { Source, SourceFile } from "kestrace/api.js" */
/** @import { Page } from "kestrace/page.js" */

/**
 * @param {Source} source
 * @param {SourceFile} file
 */
function fileElement({ function: name, weight }, { path, total: whole, reason, lines }) {
	const heaviest = best(lines, ({ total }) => Math.abs(total));
	/** @param {number} value */
	const figure = (value) => (!value ? "" : /^(ns|B)/.test(weight.unit) ? measure(value, weight.unit) : number(value));
	const rows = lines.map((line, i) => {
		const row = make(
			"tr",
			line === heaviest ? "is-heaviest" : "",
			make("td", "number", figure(line.self)),
			make("td", "number", figure(line.total)),
			make("td", "number", line.total ? bar((100 * line.total) / whole, percent(line.total, whole)) : ""),
			make("td", "number muted code", line.number ? String(line.number) : ""),
			make("td", "code", line.text ?? ""),
		);
		row.style.setProperty("--heat", String(Math.abs(line.total / (heaviest?.total || 1))));
		const skips = i > 0 && line.number > lines[i - 1].number + 1;
		return skips ? [make("tr", "", Object.assign(make("td", "number muted", "⋮"), { colSpan: 4 })), row] : [row];
	});
	const titles = ["self", "total", "share", "line"].map((title) => make("th", "number", title));
	const head = make("thead", "", make("tr", "", ...titles, make("th", "", "source")));
	return make(
		"section",
		"file",
		make(
			"div",
			"heading",
			make("h2", "", name),
			make(
				"span",
				"muted",
				`${measure(whole, weight.unit)}, ${percent(whole, weight.total)} of all · ${weight.title} · ${path}`,
			),
		),
		notes(reason ? [reason] : []),
		make("table", "listing", head, make("tbody", "", ...rows.flat())),
	);
}

/** @param {Page} page */
export function bindSource({ store, backend }) {
	const content = byId("source-files");
	new Panel(store, "source").keepLoaded(["capture", "span", "weight", "source"], async (state, task) => {
		if (!state.source)
			throw new Unavailable(
				"Double-click a frame of the flame graph, or click one of a stack, to see its lines here.",
			);
		const source = await backend.source(scopeOf(state), state.weight, state.source, task);
		if (source.files.length === 0) throw new Unavailable(source.reason);
		return () => {
			fill(content, ...source.files.map((file) => fileElement(source, file)));
			const line = content.querySelector(".is-heaviest");
			const below = (line?.getBoundingClientRect().bottom ?? 0) - content.getBoundingClientRect().bottom;
			if (below > 0) content.scrollTop += below + content.clientHeight / 2;
		};
	});
}
