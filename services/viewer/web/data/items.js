/* Single items, out of a lane's columns. */

/** @import { Lane, Track, TrackKind } from "kestrace/api.js" */
/** @import { Item, ItemKey } from "kestrace/page.js" */

export const IS_UNKNOWN = 1;
export const IS_UNFINISHED = 2;
export const IS_ERROR = 4;

/**
 * Whether a track of that kind has values, each of which holds until the next.
 * @param {TrackKind | undefined} kind
 */
export function isLevel(kind) {
	return kind === "counter" || kind === "heap";
}

/** @param {Item} item */
export function isWait(item) {
	return item.track.kind === "thread" && item.name !== "Running" && !(item.flags & IS_UNKNOWN);
}

/** @param {Item} item */
export function isSleep(item) {
	return isWait(item) && item.name !== "Runnable" && item.name !== "Preempted";
}

/**
 * @param {number} capture
 * @param {Track} track
 * @param {string[]} names
 * @param {Lane} lane
 * @param {number} i
 * @returns {Item}
 */
export function itemOf(capture, track, names, lane, i) {
	const wakerName = lane.waker_name?.[i] ?? null;
	return {
		capture,
		track,
		lane: lane.lane,
		from: lane.from[i],
		to: lane.to[i],
		name: names[lane.name[i]] ?? "",
		count: lane.count[i],
		load: lane.load?.[i] ?? 1,
		flags: lane.flags?.[i] ?? 0,
		value: lane.value?.[i] ?? null,
		pid: lane.pid?.[i] ?? track.pid ?? null,
		cpu: lane.cpu?.[i] ?? track.cpu ?? null,
		stack: lane.stack?.[i] ?? 0,
		waker:
			wakerName === null
				? null
				: {
						name: names[wakerName],
						pid: lane.waker_pid?.[i] ?? null,
						cpu: lane.waker_cpu?.[i] ?? null,
						time: lane.waker_time?.[i] ?? lane.to[i],
						stack: lane.waker_stack?.[i] ?? 0,
					},
	};
}

/**
 * @param {Item} item
 * @returns {ItemKey}
 */
export function keyOf({ capture, track, lane, from }) {
	return { capture, track: track.id, lane, from };
}
