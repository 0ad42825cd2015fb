/* Where each row is on the screen, for one position of the scroll bar. */

import { firstIndex } from "kestrace/base/search.js";

/** @import { Row } from "kestrace/timeline/rows.js" */

/** The strip at the bottom that shows a critical path. */
export const PATH_PX = 26;
/** Pinned rows that would take more of the height scroll with the others. */
const PINNED_SHARE_MAX = 0.7;

export class Layout {
	/**
	 * @param {Row[]} rows
	 * @param {number} scrollTop
	 * @param {number} height
	 * @param {boolean} hasPath
	 */
	constructor(rows, scrollTop, height, hasPath) {
		const pinned = rows.slice(
			0,
			firstIndex(rows.length, (i) => !rows[i].isPinned),
		);
		const pinnedHeight = pinned.reduce((sum, row) => sum + row.height, 0);
		this.rows = rows;
		this.scrollTop = scrollTop;
		/** The rows that scroll are seen between these. */
		this.top = pinnedHeight <= PINNED_SHARE_MAX * height ? pinnedHeight : 0;
		this.bottom = height - (hasPath ? PATH_PX : 0);
		const first = firstIndex(rows.length, (i) => rows[i].top + rows[i].height > scrollTop + this.top);
		const end = firstIndex(rows.length, (i) => rows[i].top >= scrollTop + height);
		/** In the order of drawing, so the fixed ones are last. */
		this.visible = [...rows.slice(first, end), ...(this.top ? pinned : [])];
	}

	/** @param {Row} row */
	isFixed(row) {
		return row.isPinned && this.top > 0;
	}

	/** @param {Row} row */
	y(row) {
		return this.isFixed(row) ? row.top : row.top - Math.round(this.scrollTop);
	}

	/** @param {number} y */
	rowAt(y) {
		return y < this.bottom
			? this.visible.findLast((row) => y >= this.y(row) && y < this.y(row) + row.height)
			: undefined;
	}

	/**
	 * The visible row's part that nothing covers.
	 * @param {Row} row
	 */
	clip(row) {
		const top = this.isFixed(row) ? row.top : Math.max(this.top, this.y(row));
		return { top, bottom: Math.min(this.bottom, this.y(row) + row.height) };
	}

	/**
	 * The row that shows a thread's states, or else its folded group, or else the CPU.
	 * @param {number} capture
	 * @param {number | null} pid
	 * @param {number | null} cpu
	 * @param {Row[]} [among]
	 */
	rowOf(capture, pid, cpu, among = this.rows) {
		const shown = among.filter((row) => row.capture === capture && (row.type === "track" || row.isFolded));
		/**
		 * @param {string} kind
		 * @param {"pid" | "cpu"} key
		 * @param {number | null} value
		 */
		const having = (kind, key, value) =>
			shown.find((row) => row.tracks.some((track) => track.kind === kind && track[key] === value));
		return pid
			? (having("thread", "pid", pid) ?? having("cpu", "cpu", cpu))
			: (having("interrupts", "cpu", cpu) ?? having("cpu", "cpu", cpu));
	}
}
