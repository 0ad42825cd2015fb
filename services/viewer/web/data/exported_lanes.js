/* An exported page has every item. This cuts and merges them for a window, as the server's index does. */

import { firstIndex } from "kestrace/base/search.js";
import { isLevel } from "kestrace/data/items.js";

/** @import { Lane, TrackKind } from "kestrace/api.js" */
/** @import { ItemWindow } from "kestrace/page.js" */

/**
 * Appends the items from `first` until `end` as one.
 * @param {Lane} lane
 * @param {number} first
 * @param {number} end
 * @param {Lane} merged
 */
function appendMerged(lane, first, end, merged) {
	let longest = first;
	let [to, covered, flags, min, max] = [lane.to[first], 0, 0, Infinity, -Infinity];
	for (let i = first; i < end; i++) {
		const length = lane.to[i] - lane.from[i];
		if (length > lane.to[longest] - lane.from[longest]) longest = i;
		to = Math.max(to, lane.to[i]);
		covered += length * (lane.load?.[i] ?? 1);
		flags |= lane.flags?.[i] ?? 0;
		min = Math.min(min, lane.value?.[i] ?? 0);
		max = Math.max(max, lane.value?.[i] ?? 0);
	}
	const from = lane.from[first];
	/** @type {Record<string, number | undefined>} */
	const totals = {
		from,
		to,
		min,
		max,
		count: end - first,
		load: to > from ? covered / (to - from) : undefined,
		flags,
		value: lane.value?.[end - 1],
	};
	for (const key of /** @type {(keyof Lane)[]} */ (Object.keys(merged))) {
		const [source, column] = [lane[key], /** @type {number | (number | null)[]} */ (merged[key])];
		if (Array.isArray(column)) column.push(totals[key] ?? (Array.isArray(source) ? source[longest] : null));
	}
}

/**
 * @param {Lane} lane
 * @param {TrackKind | undefined} kind
 * @param {ItemWindow} window
 * @returns {Lane}
 */
export function cutLane(lane, kind, { from, to, step }) {
	const empty = Object.entries(lane).map(([key, value]) => [key, Array.isArray(value) ? [] : value]);
	const merged = /** @type {Lane} */ (Object.fromEntries(empty));
	const count = lane.from.length;
	/** @param {number} i */
	const isShort = (i) => lane.to[i] - lane.from[i] < step;
	let first = isLevel(kind)
		? Math.max(0, firstIndex(count, (i) => lane.from[i] > from) - 1)
		: firstIndex(count, (i) => lane.to[i] >= from);
	while (first < count && lane.from[first] <= to) {
		const stepEnd = step ? Math.min(to + 1, (Math.floor(lane.from[first] / step) + 1) * step) : 0;
		let end = first + 1;
		while (isShort(first) && end < count && lane.from[end] < stepEnd && isShort(end)) end++;
		appendMerged(lane, first, end, merged);
		first = end;
	}
	return merged;
}
