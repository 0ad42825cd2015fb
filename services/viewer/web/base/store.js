/**
 * State that several parts share. Changes that are made together are announced together, in a microtask.
 * @template {object} State
 */
export class Store {
	/** @type {{ keys: (keyof State)[], listener: (state: State) => void }[]} */
	#watchers = [];
	/** @type {Set<keyof State>} */
	#changed = new Set();

	/** @param {State} state */
	constructor(state) {
		/** It is replaced, never changed. */
		this.state = state;
	}

	/** @param {Partial<State>} changes */
	set(changes) {
		const keys = /** @type {(keyof State)[]} */ (Object.keys(changes));
		for (const key of keys.filter((each) => changes[each] !== this.state[each])) {
			if (this.#changed.size === 0) queueMicrotask(() => this.#announce());
			this.#changed.add(key);
		}
		this.state = { ...this.state, ...changes };
	}

	/**
	 * Calls the listener now, and whenever one of the keys has changed.
	 * @param {(keyof State)[]} keys
	 * @param {(state: State) => void} listener
	 */
	watch(keys, listener) {
		this.#watchers.push({ keys, listener });
		listener(this.state);
	}

	#announce() {
		const changed = this.#changed;
		this.#changed = new Set();
		for (const { keys, listener } of this.#watchers) {
			if (keys.some((key) => changed.has(key))) listener(this.state);
		}
	}
}
