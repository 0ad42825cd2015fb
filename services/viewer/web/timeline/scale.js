/* Between times and a canvas's x. */

import { fromAxis, toAxis } from "kestrace/data/clock.js";

/** @import { Capture } from "kestrace/api.js" */
/** @import { Interval, ItemWindow } from "kestrace/page.js" */

/** A canvas draws badly what reaches very far outside it. */
const OUTSIDE_PX = 8;

export class Scale {
	/**
	 * @param {Interval} view
	 * @param {number} width
	 * @param {Capture | null} [capture] whose times it takes; the axis's by default
	 */
	constructor(view, width, capture = null) {
		this.view = view;
		this.width = width;
		this.capture = capture;
		this.nsPerPixel = (view.to - view.from) / width;
	}

	/** @param {Capture} capture */
	of(capture) {
		return new Scale(this.view, this.width, capture);
	}

	/** @param {number} time */
	x(time) {
		const x = ((this.capture ? toAxis(this.capture, time) : time) - this.view.from) / this.nsPerPixel;
		return Math.max(-OUTSIDE_PX, Math.min(this.width + OUTSIDE_PX, x));
	}

	/** @param {number} x */
	time(x) {
		const time = this.view.from + x * this.nsPerPixel;
		return this.capture ? fromAxis(this.capture, time) : time;
	}

	/** @returns {ItemWindow} what must be asked for to draw it */
	window() {
		const from = Math.max(0, Math.floor(this.time(0)));
		// The rounding keeps the step the same while the view pans.
		const step = Math.floor(Number(this.nsPerPixel.toPrecision(3)));
		return { from, to: Math.max(from + 1, Math.ceil(this.time(this.width))), step };
	}
}
