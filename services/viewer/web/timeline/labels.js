/* The names at the left of the tracks. Only those in sight are in the document. */

import { button, icon, make, titled } from "kestrace/base/dom.js";
import { duration } from "kestrace/base/format.js";
import { rangeText } from "kestrace/timeline/draw_items.js";
import { PATH_PX } from "kestrace/timeline/layout.js";

/** @import { Capture } from "kestrace/api.js" */
/** @import { Store } from "kestrace/page.js" */
/** @import { Layout } from "kestrace/timeline/layout.js" */
/** @import { Row } from "kestrace/timeline/rows.js" */

/**
 * Folds or unfolds a group; pins or unpins a track.
 * @param {Store} store
 * @param {Row} row
 */
export function toggleRow(store, { type, key, isFolded, isPinned }) {
	const { pins } = store.state;
	if (type !== "track") store.set({ isFolded: { ...store.state.isFolded, [key]: !isFolded } });
	else store.set({ pins: isPinned ? pins.filter((pin) => pin !== key) : [...pins, key] });
}

/**
 * @param {Row} row
 * @param {Capture} capture
 */
function noteOf(row, { clock_error_ns: error }) {
	if (row.type === "capture") return error === null ? "own clock" : `±${duration(error)}`;
	return row.type === "track" ? rangeText(row.tracks[0]) : String(row.tracks.length);
}

export class Labels {
	/** @type {Map<string, HTMLElement>} by all that a label shows */
	#elements = new Map();
	#path = make("div", "label is-path", "Critical path");
	#container;
	#store;

	/**
	 * @param {HTMLElement} container
	 * @param {Store} store
	 */
	constructor(container, store) {
		this.#container = container;
		this.#store = store;
		this.#path.style.height = `${PATH_PX}px`;
		container.append(this.#path);
	}

	/**
	 * Returns the active row's element, if that is in sight.
	 * @param {Layout} layout
	 * @param {string} activeKey
	 */
	show(layout, activeKey) {
		const { path, server } = this.#store.state;
		/** @type {Map<string, HTMLElement>} */
		const shown = new Map();
		for (const row of layout.visible) {
			const name =
				row.isPinned && server.captures.length > 1
					? `${server.captures[row.capture].name}: ${row.name}`
					: row.name;
			const looks = JSON.stringify([row.key, name, row.owner, row.isFolded, row.isPinned]);
			const element = this.#elements.get(looks) ?? this.#container.appendChild(this.#make(row, name));
			const note = element.querySelector(".muted");
			const words = noteOf(row, server.captures[row.capture]);
			if (note && note.textContent !== words) note.textContent = words;
			element.style.translate = `0 ${layout.y(row)}px`;
			element.style.height = `${row.height}px`;
			element.classList.toggle("is-active", row.key === activeKey);
			shown.set(looks, element);
		}
		for (const [looks, element] of this.#elements) if (!shown.has(looks)) element.remove();
		this.#elements = shown;
		this.#path.hidden = !path;
		return this.#container.querySelector(".is-active");
	}

	/**
	 * @param {Row} row
	 * @param {string} name
	 */
	#make(row, name) {
		const toggle = () => toggleRow(this.#store, row);
		const element = make(
			"div",
			`label is-${row.type}`,
			titled(make("span", "name", name.slice(row.owner.length)), name),
			make("span", "muted"),
		);
		Object.assign(element, { id: `row-${encodeURIComponent(row.key)}`, role: "treeitem", ariaLabel: name });
		element.classList.toggle("is-pinned", row.isPinned);
		element.classList.toggle("is-part", row.owner !== "");
		if (row.type === "track") {
			const pin = titled(button("plain pin", toggle, icon("pin")), row.isPinned ? "Unpin" : "Pin");
			element.dataset.kind = row.tracks[0].kind;
			element.prepend(Object.assign(pin, { tabIndex: -1, ariaPressed: String(row.isPinned) }));
		} else {
			element.ariaExpanded = String(!row.isFolded);
			element.prepend(icon("chevron"));
			element.addEventListener("click", toggle);
		}
		return element;
	}
}
