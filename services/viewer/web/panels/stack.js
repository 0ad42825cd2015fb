/* A stack as text. Each frame opens its source. */

import { button, make, titled } from "kestrace/base/dom.js";
import { showPanel } from "kestrace/shell/tabs.js";

/** @import { Frame } from "kestrace/api.js" */
/** @import { FunctionKey, Store } from "kestrace/page.js" */

/** More than so many are folded, if the user's own frames follow. */
const KERNEL_FRAMES_SHOWN = 3;

/**
 * @param {Store} store
 * @param {FunctionKey} key
 */
export function openSource(store, { name, module }) {
	store.set({ source: { name, module } });
	showPanel(store, "source");
}

/**
 * @param {Store} store
 * @param {Frame[]} frames
 * @param {string} weight by which their lines are shown; empty for the current one
 */
export function stackElement(store, frames, weight) {
	const lines = frames.map(({ function: name, module, file, line, origin }) => {
		const open = () => {
			if (weight) store.set({ weight });
			openSource(store, { name, module });
		};
		const place = file ? `${file.split("/").at(-1)}:${line}` : module;
		const element = button(`frame is-${origin}`, open, make("span", "", name), make("span", "muted", place));
		element.disabled = origin === "note" || origin === "task";
		return titled(element, [name, file ? `${file}:${line}` : "", module].filter(Boolean).join("\n"));
	});
	const inKernel = frames.findIndex(({ origin }) => origin === "user");
	if (inKernel <= KERNEL_FRAMES_SHOWN) return make("div", "stack", ...lines);
	const folded = make(
		"details",
		"",
		make("summary", "", `${inKernel} frames in the kernel`),
		...lines.slice(0, inKernel),
	);
	return make("div", "stack", folded, ...lines.slice(inKernel));
}
