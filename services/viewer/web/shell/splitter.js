/* Shares the height between the timeline and the panels. */

import { byId, drag } from "kestrace/base/dom.js";

const [LEAST_PERCENT, MOST_PERCENT, KEY_PERCENT] = [12, 90, 5];

/** @param {boolean} [isOpen] the opposite of now, by default */
export function toggleDrawer(isOpen) {
	byId("main").classList.toggle("is-drawer-closed", isOpen === undefined ? undefined : !isOpen);
}

export function bindSplitter() {
	const [main, splitter] = [byId("main"), byId("splitter")];

	/** @param {number} wanted */
	function setPercent(wanted) {
		const percent = Math.max(LEAST_PERCENT, Math.min(MOST_PERCENT, wanted));
		main.style.setProperty("--timeline-share", `${percent}%`);
		splitter.ariaValueNow = percent.toFixed();
		toggleDrawer(true);
	}

	splitter.addEventListener("pointerdown", (press) => {
		const { top, height } = main.getBoundingClientRect();
		press.preventDefault();
		drag(splitter, press, (event) => setPercent((100 * (event.clientY - top)) / height));
	});
	splitter.addEventListener("keydown", (event) => {
		const step = { ArrowUp: -KEY_PERCENT, ArrowDown: KEY_PERCENT }[event.key];
		if (step) setPercent(Number(splitter.ariaValueNow) + step);
	});
}
