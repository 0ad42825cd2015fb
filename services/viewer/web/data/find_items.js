/* Finds single items with a few small requests, however many items lie around them. */

import { best } from "kestrace/base/search.js";
import { isSleep, itemOf } from "kestrace/data/items.js";

/** @import { Track } from "kestrace/api.js" */
/** @import { Backend, Interval, Item } from "kestrace/page.js" */

/** Each request divides its window into so many steps. */
const STEPS = 64;

/** @param {Interval} interval */
const lengthOf = ({ from, to }) => to - from;

/**
 * @param {Backend} backend
 * @param {number} capture
 * @param {Track[]} tracks
 * @param {Interval} interval
 */
async function itemsIn(backend, capture, tracks, interval) {
	const from = Math.max(0, Math.floor(interval.from));
	const to = Math.max(from + 1, Math.ceil(interval.to));
	const ids = tracks.map((track) => track.id);
	const { names, lanes } = await backend.items(capture, ids, { from, to, step: Math.floor((to - from) / STEPS) });
	return lanes.flatMap((lane) =>
		lane.from.map((_, i) => itemOf(capture, tracks[ids.indexOf(lane.track)], names, lane, i)),
	);
}

/**
 * @param {Backend} backend
 * @param {Pick<Item, "capture" | "track" | "lane">} place
 * @param {Interval} interval
 */
async function laneIn(backend, { capture, track, lane }, interval) {
	return (await itemsIn(backend, capture, [track], interval)).filter((item) => item.lane === lane);
}

/**
 * The item of a lane that is under way at that time; of two, the one that starts then.
 * @param {Backend} backend
 * @param {Pick<Item, "capture" | "track" | "lane">} place
 * @param {number} time
 */
export async function itemAt(backend, place, time) {
	const items = await laneIn(backend, place, { from: time - 1, to: time + 1 });
	const started = items.filter((item) => item.from <= time);
	return best(started, (item) => item.from + (item.to > item.from ? 0.5 : 0));
}

/**
 * The shortest item of those tracks that is under way at that time.
 * @param {Backend} backend
 * @param {number} capture
 * @param {Track[]} tracks
 * @param {number} time
 */
export async function innermostAt(backend, capture, tracks, time) {
	const items = await itemsIn(backend, capture, tracks, { from: time, to: time });
	return best(
		items.filter(({ from, to }) => from <= time && time < to),
		(item) => -lengthOf(item),
	);
}

/**
 * The longest of the items that a merged one stands for.
 * @param {Backend} backend
 * @param {Item} merged
 */
export async function singleOf(backend, merged) {
	let item = merged;
	while (item.count > 1) {
		const { from, to } = item;
		const touching = await laneIn(backend, item, { from, to });
		const part = best(
			touching.filter((each) => each.from >= from && each.to <= to),
			lengthOf,
		);
		if (!part || (part.count > 1 && lengthOf(part) === to - from)) return itemAt(backend, item, from);
		item = part;
	}
	return item;
}

/**
 * The longest sleep of a thread's track that lies within the interval.
 * @param {Backend} backend
 * @param {Pick<Item, "capture" | "track" | "lane">} place
 * @param {Interval} interval
 * @param {AbortSignal} signal
 * @param {Item | null} [longest] that has been found so far
 * @returns {Promise<Item | null>}
 */
export async function longestSleepIn(backend, place, interval, signal, longest = null) {
	const touching = await laneIn(backend, place, interval);
	let found = longest;
	for (const item of touching.sort((a, b) => lengthOf(b) - lengthOf(a))) {
		if (signal.aborted || (found && lengthOf(item) <= lengthOf(found))) break;
		const part = { from: Math.max(item.from, interval.from), to: Math.min(item.to, interval.to) };
		if (item.count === 1 && isSleep(item) && lengthOf(part) === lengthOf(item)) return item;
		if (item.count > 1 && lengthOf(part) > 0 && lengthOf(part) < lengthOf(interval))
			found = await longestSleepIn(backend, place, part, signal, found);
	}
	return found;
}

/**
 * The next item of the same lane, or the one before.
 * @param {Backend} backend
 * @param {Item} item
 * @param {number} direction 1 or -1
 * @param {number} end of the capture
 */
export async function neighbourOf(backend, item, direction, end) {
	if (direction > 0) {
		const later = await laneIn(backend, item, { from: item.to + 1, to: end });
		const next = later.find(({ from }) => from > item.from);
		return next ? itemAt(backend, item, next.from) : null;
	}
	if (item.from === 0) return null;
	const earlier = await laneIn(backend, item, { from: 0, to: item.from - 1 });
	const last = earlier.findLast(({ from }) => from < item.from);
	if (!last) return null;
	const near = await laneIn(backend, item, { from: last.to - 1, to: last.to });
	return near.findLast(({ from }) => from < item.from) ?? null;
}

/**
 * The item of those tracks that is most like the interval, if any shares half of their time.
 * @param {Backend} backend
 * @param {number} capture
 * @param {Track[]} tracks
 * @param {Interval} interval
 */
export async function itemLike(backend, capture, tracks, interval) {
	const middle = Math.floor((interval.from + interval.to) / 2);
	/** @param {Interval} other */
	const likeness = ({ from, to }) =>
		(1 + Math.min(to, interval.to) - Math.max(from, interval.from)) /
		(1 + Math.max(to, interval.to) - Math.min(from, interval.from));
	const item = best(await itemsIn(backend, capture, tracks, { from: middle - 1, to: middle + 1 }), likeness);
	return item && likeness(item) > 0.5 ? item : null;
}
