/* Keeps the store's copy of the server's state and tracks fresh. */

import { messageOf } from "kestrace/data/errors.js";
import { isMoving, isRecording } from "kestrace/view.js";

/** @import { Page } from "kestrace/page.js" */

const CHANGING_MS = 100;
/** A server that has nothing more to tell is still asked, to notice its end. */
const SETTLED_MS = 1000;

/**
 * Returns after the first answer, and goes on asking.
 * @param {Page} page
 */
export async function pollState({ store, backend }) {
	/** @type {number[]} */
	const revisions = [];
	let hasFailed = false;

	async function refresh() {
		const server = await backend.state();
		let { tracks } = store.state;
		for (const [index, capture] of server.captures.entries()) {
			if (revisions[index] === capture.tracks_revision) continue;
			const answer = await backend.tracks(index);
			tracks = Object.assign([...tracks], { [index]: answer.tracks });
			store.set({ tracks });
			revisions[index] = answer.revision;
		}
		if (isMoving(store.state) && !isRecording(server)) store.set({ view: null });
		if (JSON.stringify(server) !== JSON.stringify(store.state.server)) store.set({ server });
	}

	async function poll() {
		try {
			await refresh();
			if (hasFailed) store.set({ failure: "" });
			hasFailed = false;
		} catch (error) {
			store.set({ failure: messageOf(error) });
			hasFailed = true;
		}
		const { server } = store.state;
		const isChanging = isRecording(server) || server.captures.some((each) => !each.is_indexed && !each.error);
		if (backend.hasServer) setTimeout(poll, isChanging && !hasFailed ? CHANGING_MS : SETTLED_MS);
	}

	await poll();
}
