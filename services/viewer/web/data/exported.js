/* The answers that an exported page holds. */

import { firstIndex } from "kestrace/base/search.js";
import { Unavailable } from "kestrace/data/errors.js";
import { cutLane } from "kestrace/data/exported_lanes.js";

/** @import { Event, Events, Exported } from "kestrace/api.js" */
/** @import { Backend, EventQuery, Scope } from "kestrace/page.js" */

/**
 * @param {string} what
 * @returns {never}
 */
function needsServer(what) {
	throw new Unavailable(`An exported page cannot show ${what}. Open the capture with \`kestrace view\`.`);
}

/**
 * @param {Event[]} events
 * @param {EventQuery} query
 * @returns {Events}
 */
function listEvents(events, { from, count, skip, search, onlyLogs, isBefore }) {
	const wanted = search.toLowerCase();
	const start = firstIndex(events.length, (i) => events[i].time >= from);
	const found = [];
	const step = isBefore ? -1 : 1;
	for (let i = isBefore ? start - 1 : start; events[i] && found.length <= skip + count; i += step) {
		const { level, comm, name, text } = events[i];
		if (onlyLogs && level === undefined) continue;
		if ([comm, name, text].some((each) => each.toLowerCase().includes(wanted))) found.push(events[i]);
	}
	const listed = found.slice(skip, skip + count);
	return { events: isBefore ? listed.reverse() : listed, has_more: found.length > skip + count };
}

/**
 * @param {string} base64
 * @returns {Promise<Exported>}
 */
function unpack(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @param {string} base64 the text of #capture
 * @returns {Promise<Backend>}
 */
export async function openExported(base64) {
	let exported;
	try {
		exported = await unpack(base64);
	} catch {
		throw new Error("This file is damaged or cut short. Export it again.");
	}
	const { state, captures } = exported;
	/** @param {Scope} scope */
	const whole = ({ capture, span }) => (span ? needsServer("the figures of another span") : captures[capture]);
	return {
		hasServer: false,
		state: async () => state,
		tracks: async (capture) => captures[capture].tracks,
		items: async (capture, ids, window) => {
			const { items, tracks } = captures[capture];
			const wanted = new Set(ids);
			const lanes = items.lanes.filter((lane) => wanted.has(lane.track));
			const kinds = new Map(tracks.tracks.map((track) => [track.id, track.kind]));
			return { names: items.names, lanes: lanes.map((lane) => cutLane(lane, kinds.get(lane.track), window)) };
		},
		stacks: async (capture) => captures[capture].stacks,
		summary: async (scope) => whole(scope).summary,
		flame: async (scope, weight) => whole(scope).flames[weight] ?? needsServer("this weight"),
		source: async () => needsServer("source"),
		path: async () => needsServer("a critical path"),
		events: async (capture, query) => listEvents(captures[capture].events, query),
		comparison: async () => needsServer("a comparison"),
	};
}
