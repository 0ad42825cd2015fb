/* The one tooltip, for what a canvas draws. */

import { byId, fill, make } from "kestrace/base/dom.js";

const OFFSET = 14;

/**
 * @param {MouseEvent} event
 * @param {string} title
 * @param {string[]} lines the empty ones are left out
 */
export function showTooltip(event, title, lines) {
	const tooltip = byId("tooltip");
	fill(tooltip, make("strong", "", title), ...lines.filter(Boolean).map((line) => make("div", "", line)));
	tooltip.hidden = false;
	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const x = Math.max(0, Math.min(event.clientX + OFFSET, innerWidth - width - 4));
	const fitsBelow = event.clientY + OFFSET + height < innerHeight;
	const y = fitsBelow ? event.clientY + OFFSET : event.clientY - OFFSET - height;
	tooltip.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
}

export function hideTooltip() {
	byId("tooltip").hidden = true;
}
