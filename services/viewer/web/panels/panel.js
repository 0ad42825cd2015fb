/* What all panels share: one question at a time, its progress, and a message in place of an answer. */

import { byId, fill, make } from "kestrace/base/dom.js";
import { prose } from "kestrace/base/prose.js";
import { intervalFromAxis } from "kestrace/data/clock.js";
import { messageOf, Unavailable } from "kestrace/data/errors.js";
import { isMoving, isRecording } from "kestrace/view.js";

/** @import { Child } from "kestrace/base/dom.js" */
/** @import { PageState, PanelName, Scope, Store, Task } from "kestrace/page.js" */

/** A live panel is asked for again after so long, or after so many times as long as it took. */
const LIVE_REFRESH_MS = 1000;
const LIVE_REST = 4;

/** @param {PageState} state */
const awaitsRecords = ({ server, tracks }) => isRecording(server) && !(server.captures[0]?.end && tracks[0]?.length);

/**
 * What the panels are of.
 * @param {PageState} state
 * @returns {Scope}
 */
export function scopeOf(state) {
	const { server, capture, span } = state;
	const shown = server.captures[capture];
	if (awaitsRecords(state)) throw new Unavailable("Waiting for the first event.");
	if (!span) return { capture, span: isRecording(server) ? { from: 0, to: shown.end } : null };
	const own = intervalFromAxis(shown, span);
	if (own.to <= own.from || own.from > shown.end) throw new Unavailable("The span lies outside this capture.");
	return { capture, span: own };
}

export class Panel {
	#asking = new AbortController();
	#message = make("div", "hint");
	#name;
	#store;

	/**
	 * @param {Store} store
	 * @param {PanelName} name
	 */
	constructor(store, name) {
		this.#store = store;
		this.#name = name;
		this.element = byId(name);
		this.element.append(this.#message);
		this.say();
	}

	/**
	 * Shows a message in place of the content; or without one, the content.
	 * @param {Child[]} children
	 */
	say(...children) {
		fill(this.#message, ...children);
		this.#message.hidden = children.length === 0;
		this.element.classList.toggle("has-message", children.length > 0);
	}

	/**
	 * Ends the last question. `load` asks, and returns what shows the answer; that is not called if it comes too late.
	 * @param {(task: Task) => Promise<() => void>} load
	 */
	async ask(load) {
		this.#asking.abort();
		this.#asking = new AbortController();
		const { signal } = this.#asking;
		/** @param {number} share */
		const onProgress = (share) => this.element.style.setProperty("--progress", `${100 * share}%`);
		onProgress(0);
		this.element.ariaBusy = "true";
		try {
			const show = await load({ signal, onProgress });
			if (signal.aborted) return;
			this.say();
			show();
		} catch (error) {
			if (signal.aborted) return;
			if (error instanceof TypeError) reportError(error);
			this.say(make("span", error instanceof Unavailable ? "" : "is-bad", prose(messageOf(error))));
		}
		this.element.ariaBusy = "false";
	}

	/**
	 * While the panel is shown, keeps it loaded for the current choices. A live one is loaded again and again.
	 * @param {(keyof PageState)[]} keys what its answer depends on
	 * @param {(state: PageState, task: Task) => Promise<() => void>} load
	 */
	keepLoaded(keys, load) {
		const store = this.#store;
		let asked = "";
		let timer = 0;
		const check = async () => {
			const { state } = store;
			const question = JSON.stringify([
				keys.map((key) => state[key]),
				isRecording(state.server),
				awaitsRecords(state),
				isMoving(state),
			]);
			if (state.panel !== this.#name && this.element.ariaBusy === "true") {
				this.#asking.abort();
				asked = "";
			}
			if (state.panel !== this.#name || !state.server.captures[state.capture] || question === asked) return;
			asked = question;
			clearTimeout(timer);
			const start = performance.now();
			await this.ask((task) => load(state, task));
			if (asked !== question || !isMoving(state)) return;
			const refresh = () => {
				asked = "";
				check();
			};
			timer = setTimeout(refresh, Math.max(LIVE_REFRESH_MS, LIVE_REST * (performance.now() - start)));
		};
		store.watch([...keys, "panel", "server", "tracks", "isFollowing"], check);
	}
}
