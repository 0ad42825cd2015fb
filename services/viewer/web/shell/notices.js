/* What the reader must know before trusting the page: a cut, damage, a dropped link, a server that is gone. */

import { button, byId, fill, icon, make, titled } from "kestrace/base/dom.js";
import { counted } from "kestrace/base/format.js";
import { prose } from "kestrace/base/prose.js";

/** @import { Page, PageState } from "kestrace/page.js" */
/** @typedef {{ text: string, className: string }} Notice */

/**
 * @param {PageState} state
 * @returns {Notice[]}
 */
function noticesOf({ server: { captures, live }, failure }) {
	const notices = [{ text: failure, className: "is-bad" }];
	if (live) {
		const className = live.phase === "failed" ? "is-bad" : live.phase === "ended" ? "muted" : "is-warning";
		const saved = live.phase === "ended" && live.file ? `The capture is saved as \`${live.file}\`.` : "";
		notices.push({ text: live.message, className });
		notices.push({ text: saved, className: "muted" });
	}
	for (const capture of captures) {
		const prefix = captures.length > 1 ? `${capture.name}: ` : "";
		if (capture.filter)
			notices.push({
				text: `${prefix}This is only a part of the capture: ${capture.filter}.`,
				className: "is-warning",
			});
		if (capture.error) notices.push({ text: `${prefix}Reading stopped: ${capture.error}`, className: "is-bad" });
		for (const text of capture.incomplete)
			notices.push({ text: `${prefix}Incomplete: ${text}`, className: "is-bad" });
		if (capture.gaps || capture.lost) {
			const count =
				capture.lost === null
					? "Events were"
					: `${counted(capture.lost, "event")} ${capture.lost === 1 ? "was" : "were"}`;
			notices.push({
				text: `${prefix}${count} lost. What that hides is hatched; a larger \`--buffer-size\` may cure it.`,
				className: "is-warning",
			});
		}
		for (const text of capture.warnings) notices.push({ text: prefix + text, className: "is-warning" });
	}
	return notices.filter(({ text }) => text);
}

/** @param {Page} page */
export function bindNotices({ store }) {
	/** @type {Set<string>} */
	const dismissed = new Set();
	let shown = "";

	/** @param {Notice} notice */
	function noticeElement({ text, className }) {
		const dismiss = () => {
			dismissed.add(text);
			show();
		};
		const close = className !== "is-bad" && titled(button("plain", dismiss, icon("close")), "Dismiss");
		return make("p", `notice ${className}`, prose(text), close);
	}

	function show() {
		const notices = noticesOf(store.state).filter(({ text }) => !dismissed.has(text));
		if (shown === JSON.stringify(notices)) return;
		shown = JSON.stringify(notices);
		fill(byId("notices"), ...notices.map(noticeElement));
	}

	store.watch(["server", "failure"], show);
}
