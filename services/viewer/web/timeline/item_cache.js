/*
 * The items that one canvas draws. It asks only for the tracks in sight, at the pixel's step, and one request at a
 * time. Until an answer comes, the last one is drawn at the new scale.
 */

import { messageOf } from "kestrace/data/errors.js";

/** @import { Capture, Lane } from "kestrace/api.js" */
/** @import { ItemWindow, Page } from "kestrace/page.js" */
/** @typedef {{ window: ItemWindow, capture: Capture, askedAt: number, names: string[], lanes: Lane[] }} Entry */
/** @typedef {{ capture: number, tracks: number[], window: ItemWindow }} Need */

/** So much of the window is added on each side, so that a short pan needs no request. */
const MARGIN = 0.15;
const TRACKS_KEPT = 400;
const TRACKS_IN_REQUEST = 128;
/** An item is indexed when it ends, so a part that was indexed can still gain some. It is asked for this often. */
const INDEXED_PART_MS = 1000;
const RETRY_MS = 1000;

/**
 * @param {Entry} entry
 * @param {ItemWindow} window
 * @param {Capture} capture
 */
function isFresh(entry, window, capture) {
	const [had, before] = [entry.window, entry.capture];
	if (had.step !== window.step || had.from > window.from || had.to < window.to) return false;
	if (before.is_indexed !== capture.is_indexed) return false;
	if (before.indexed_to === capture.indexed_to && before.events === capture.events) return true;
	return window.to < before.indexed_to && performance.now() - entry.askedAt < INDEXED_PART_MS;
}

export class ItemCache {
	/** @type {Map<string, Entry>} the oldest first */
	#entries = new Map();
	#isAsking = false;
	#failure = "";
	#page;
	#onAnswer;

	/**
	 * @param {Page} page
	 * @param {() => void} onAnswer
	 */
	constructor(page, onAnswer) {
		this.#page = page;
		this.#onAnswer = onAnswer;
	}

	/**
	 * @param {number} capture
	 * @param {number} track
	 */
	get(capture, track) {
		return this.#entries.get(`${capture}:${track}`);
	}

	/**
	 * Asks for what it lacks of these. Returns whether it lacks nothing.
	 * @param {Need[]} needs
	 */
	require(needs) {
		const { captures } = this.#page.store.state.server;
		const lacking = needs
			.map(({ capture, tracks, window }) => {
				const stale = tracks.filter((track) => {
					const entry = this.get(capture, track);
					return !entry || !isFresh(entry, window, captures[capture]);
				});
				return { capture, window, tracks: [...new Set(stale)].slice(0, TRACKS_IN_REQUEST) };
			})
			.filter(({ tracks }) => tracks.length > 0);
		const inSight = needs.reduce((sum, { tracks }) => sum + tracks.length, 0);
		if (lacking.length > 0 && !this.#isAsking) this.#askAll(lacking, inSight);
		return lacking.length === 0;
	}

	/**
	 * @param {Need[]} needs
	 * @param {number} inSight
	 */
	async #askAll(needs, inSight) {
		const { store } = this.#page;
		this.#isAsking = true;
		for (const key of this.#entries.keys()) {
			if (this.#entries.size <= TRACKS_KEPT + inSight) break;
			this.#entries.delete(key);
		}
		try {
			await Promise.all(needs.map((need) => this.#ask(need)));
			if (store.state.failure === this.#failure) store.set({ failure: "" });
		} catch (error) {
			this.#failure = messageOf(error);
			store.set({ failure: this.#failure });
			await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
		}
		this.#isAsking = false;
		this.#onAnswer();
	}

	/** @param {Need} need */
	async #ask({ capture: index, tracks, window: { from, to, step } }) {
		const margin = Math.ceil(MARGIN * (to - from));
		const window = { from: Math.max(0, from - margin), to: to + margin, step };
		const capture = this.#page.store.state.server.captures[index];
		const askedAt = performance.now();
		const { names, lanes } = await this.#page.backend.items(index, tracks, window);
		for (const track of tracks) {
			const own = lanes.filter((lane) => lane.track === track);
			this.#entries.delete(`${index}:${track}`);
			this.#entries.set(`${index}:${track}`, { window, capture, askedAt, names, lanes: own });
		}
	}
}
