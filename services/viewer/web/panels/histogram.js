/* A row's histogram: small, in its row; and large, with figures. */

import { bar, make, makeSvg } from "kestrace/base/dom.js";
import { duration, number } from "kestrace/base/format.js";

/** @import { Bin } from "kestrace/api.js" */
/** @import { Interval } from "kestrace/page.js" */

const [WIDTH_PX, HEIGHT_PX] = [96, 14];
const NARROWEST_RATIO = 100;

/**
 * A first bin starts at 0, which a logarithmic axis does not have.
 * @param {Bin} bin
 */
const startOf = (bin) => bin.from_ns || bin.to_ns / 2;

/**
 * The axis that a table's small histograms share.
 * @param {Bin[]} bins
 * @returns {Interval}
 */
export function rangeOfBins(bins) {
	const to = Math.max(...bins.map((bin) => bin.to_ns));
	return { from: Math.max(1, Math.min(to / NARROWEST_RATIO, ...bins.map(startOf))), to };
}

/**
 * Heights go by the square root, so that one slow case among thousands can be seen.
 * @param {Bin[]} bins
 * @param {Interval} range
 */
export function sparkline(bins, range) {
	/** @param {number} ns */
	const xOf = (ns) => Math.round((WIDTH_PX * Math.log(ns / range.from)) / Math.log(range.to / range.from));
	const most = Math.max(...bins.map(({ count }) => count));
	const bars = bins
		.filter(({ count }) => count > 0)
		.map((bin) => {
			const [x, height] = [xOf(startOf(bin)), Math.max(2, Math.round(HEIGHT_PX * Math.sqrt(bin.count / most)))];
			const title = makeSvg("title", {}, `${number(bin.count)} under ${duration(bin.to_ns)}`);
			return makeSvg(
				"rect",
				{ x, y: HEIGHT_PX - height, width: Math.max(1, xOf(bin.to_ns) - x - 1), height },
				title,
			);
		});
	const axis = makeSvg("rect", { y: HEIGHT_PX - 1, width: WIDTH_PX, height: 1, opacity: 0.25 });
	return makeSvg(
		"svg",
		{ class: "sparkline", width: WIDTH_PX, height: HEIGHT_PX, "aria-hidden": "true" },
		axis,
		...bars,
	);
}

/** @param {Bin[]} bins */
export function histogram(bins) {
	const most = Math.max(...bins.map(({ count }) => count));
	const rows = bins.map(({ to_ns: under, count }) =>
		make(
			"tr",
			"",
			make("td", "number muted", `under ${duration(under)}`),
			make("td", "", bar(count && Math.max(1, (100 * count) / most), number(count))),
		),
	);
	return make("table", "histogram", ...rows);
}
