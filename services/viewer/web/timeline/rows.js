/* Lays the tracks out in rows: filtered, folded and pinned. */

import { isLevel } from "kestrace/data/items.js";

/** @import { Track } from "kestrace/api.js" */
/** @import { PageState } from "kestrace/page.js" */
/**
 * @typedef {object} Row
 * @property {string} key
 * @property {"capture" | "group" | "track"} type
 * @property {number} capture
 * @property {string} name
 * @property {string} owner the start of its name, if that is the name of a thread or CPU just above it
 * @property {Track[]} tracks its own, or its members
 * @property {boolean} isFolded
 * @property {boolean} isPinned
 * @property {number} top
 * @property {number} height
 */

export const LANE_PX = 16;
/** Above a row's lanes, and under them. */
export const PADDING_PX = 2;
const HEADING_PX = 22;
const LEVEL_PX = 32;
/** By default, all of so few tracks are unfolded; and of more, so many of the busiest processes. */
const FEW_TRACKS = 24;
const BUSIEST_GROUPS = 4;
/** A folded group shows when its members ran or were sampled, unless they are more than this. */
const SUMMED_TRACKS_MAX = 32;

/**
 * @param {number} capture
 * @param {Track} track
 */
export const trackKey = (capture, track) => `${capture}:${track.id}`;

/**
 * @param {number} capture
 * @param {string} group
 */
export const groupKey = (capture, group) => `${capture}/${group}`;

/**
 * @param {Track} track
 * @param {string} filter texts between commas, of which the track's name, group or kind must hold any
 */
export function passesFilter(track, filter) {
	const text = `${track.name}\n${track.group}\n${track.kind}`.toLowerCase();
	const parts = filter
		.toLowerCase()
		.split(",")
		.map((part) => part.trim())
		.filter(Boolean);
	return parts.length === 0 || parts.some((part) => text.includes(part));
}

/**
 * The tracks whose items the row draws.
 * @param {Row} row
 */
export function drawnTracks(row) {
	if (row.type === "track") return row.tracks;
	if (!row.isFolded) return [];
	const running = row.tracks.filter(({ kind }) => kind === "thread" || kind === "cpu");
	const summed = running.length ? running : row.tracks.filter(({ kind }) => kind === "samples");
	return summed.length <= SUMMED_TRACKS_MAX ? summed : [];
}

/** @param {Track[]} tracks */
function groupsOf(tracks) {
	/** @type {Map<string, Track[]>} */
	const groups = new Map();
	for (const track of tracks) {
		if (!groups.get(track.group)?.push(track)) groups.set(track.group, [track]);
	}
	return groups;
}

/**
 * The groups that are worth unfolding unasked: the CPUs, the like, and the busiest processes.
 * @param {Track[]} tracks
 */
export function notableGroups(tracks) {
	const groups = [...groupsOf(tracks)].filter(([, members]) => members.length > 1);
	if (tracks.length <= FEW_TRACKS) return groups.map(([name]) => name);
	const processes = groups
		.filter(([, members]) => members.length <= FEW_TRACKS && members.some((track) => track.pid !== undefined))
		.map(([name, members]) => ({ name, ns: members.reduce((sum, track) => sum + (track.busy_ns ?? 0), 0) }))
		.sort((a, b) => b.ns - a.ns);
	const others = groups.filter(
		([, members]) =>
			members.every(({ pid }) => pid === undefined) && members.some(({ kind }) => kind !== "counter"),
	);
	return [...others.map(([name]) => name), ...processes.slice(0, BUSIEST_GROUPS).map(({ name }) => name)];
}

/**
 * @param {number} capture
 * @param {Track} track
 * @param {boolean} isPinned
 * @returns {Row}
 */
function trackRow(capture, track, isPinned) {
	const height = isLevel(track.kind) ? LEVEL_PX : Math.max(1, track.lanes) * LANE_PX + 2 * PADDING_PX;
	const key = trackKey(capture, track);
	return {
		key,
		type: "track",
		capture,
		name: track.name,
		owner: "",
		tracks: [track],
		isFolded: false,
		isPinned,
		top: 0,
		height,
	};
}

/**
 * @param {PageState} state
 * @param {number} capture
 * @param {Set<string>} unfolded the keys of the groups that are so by default
 */
function rowsOfCapture({ server, tracks, filter, pins, isFolded }, capture, unfolded) {
	const shown = tracks[capture].filter(
		(track) => passesFilter(track, filter) && !pins.includes(trackKey(capture, track)),
	);
	/** @type {Row[]} */
	const rows = [];
	/**
	 * @param {Pick<Row, "key" | "type" | "name" | "tracks">} heading
	 * @param {boolean} isOpenByDefault
	 */
	const addHeading = (heading, isOpenByDefault) => {
		const isOpen = !(isFolded[heading.key] ?? !isOpenByDefault);
		rows.push({ ...heading, capture, owner: "", isFolded: !isOpen, isPinned: false, top: 0, height: HEADING_PX });
		return isOpen;
	};
	if (server.captures.length > 1) {
		const { name } = server.captures[capture];
		const cpus = shown.filter(({ kind }) => kind === "cpu");
		if (!addHeading({ key: String(capture), type: "capture", name, tracks: cpus }, true)) return rows;
	}
	for (const [name, members] of groupsOf(shown)) {
		const key = groupKey(capture, name);
		const isOpenByDefault = filter.trim() !== "" || unfolded.has(key);
		if (members.length === 1 && members[0].pid === undefined && /^(logs|counter)$/.test(members[0].kind))
			rows.push({ ...trackRow(capture, members[0], false), name: `${name}: ${members[0].name}` });
		else if (members.length === 1 || addHeading({ key, type: "group", name, tracks: members }, isOpenByDefault))
			rows.push(...members.map((track) => trackRow(capture, track, false)));
	}
	return rows;
}

/**
 * The pinned rows come first.
 * @param {PageState} state
 * @param {Set<string>} unfolded
 */
export function layOut(state, unfolded) {
	const captures = [...state.server.captures.keys()].filter((capture) => state.tracks[capture]);
	const pinned = state.pins.flatMap((key) => {
		const [capture, id] = key.split(":").map(Number);
		const track = captures.includes(capture) && state.tracks[capture].find((each) => each.id === id);
		return track ? [trackRow(capture, track, true)] : [];
	});
	const rows = [...pinned, ...captures.flatMap((capture) => rowsOfCapture(state, capture, unfolded))];
	let top = 0;
	let owner = "";
	for (const row of rows) {
		if (owner && row.type === "track" && !row.isPinned && row.name.startsWith(`${owner} `)) row.owner = owner;
		else owner = row.type === "track" && !row.isPinned && /^(cpu|thread)$/.test(row.tracks[0].kind) ? row.name : "";
		row.top = top;
		top += row.height;
	}
	return rows;
}
