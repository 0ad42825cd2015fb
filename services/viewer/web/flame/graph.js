/* A flame graph on a canvas. A click zooms, a double click opens the source, and the arrow keys walk the frames. */

import { Canvas, fitText, hatch } from "kestrace/base/canvas.js";
import { button, fill, icon, make } from "kestrace/base/dom.js";
import { percent } from "kestrace/base/format.js";
import { hideTooltip, showTooltip } from "kestrace/base/tooltip.js";
import { figuresOf, fillOfFrame, hasVanished, legendOf } from "kestrace/flame/looks.js";
import { buildTree, lineOf, totalMatching } from "kestrace/flame/tree.js";

/** @import { Flame } from "kestrace/api.js" */
/** @import { Node } from "kestrace/flame/tree.js" */
/** @import { FunctionKey, Store } from "kestrace/page.js" */

const ROW_PX = 18;
const NARROWEST_PX = 0.4;

export class FlameGraph {
	/** @type {{ flame: Flame, root: Node, zoomed: Node, chosen: Node } | null} */
	#shown = null;
	/** @type {boolean[] | null} by function, while there is a search */
	#matches = null;
	#scroller = make("div", "frames");
	#spacer = make("div");
	#name = make("span", "frame-name");
	#legend = make("span", "muted");
	#search = make("input");
	#sourceButton = button("", () => this.#openChosen(), icon("code"), "Source");
	#canvas = new Canvas(make("canvas"), (context, width, height) => this.#draw(context, width, height));
	#store;
	#onOpen;

	/**
	 * @param {HTMLElement} container
	 * @param {Store} store
	 * @param {((key: FunctionKey) => void) | null} onOpen
	 */
	constructor(container, store, onOpen) {
		this.#store = store;
		this.#onOpen = onOpen;
		Object.assign(this.#search, { type: "search", placeholder: "Find a function", ariaLabel: "Find a function" });
		Object.assign(this.#scroller, { tabIndex: 0, role: "application", ariaLabel: "Flame graph" });
		this.#name.role = "status";
		this.#scroller.append(this.#canvas.element, this.#spacer);
		container.classList.add("flame");
		fill(
			container,
			this.#scroller,
			make("div", "tools", this.#name, this.#sourceButton, this.#legend, this.#search),
		);
		this.#bind();
	}

	/**
	 * It stays zoomed to the same stack, as far as the new graph has that.
	 * @param {Flame} flame
	 * @param {boolean} isInverted
	 */
	show(flame, isInverted) {
		const last = this.#shown;
		const [root] = buildTree(flame, isInverted);
		let zoomed = root;
		for (const old of last ? lineOf(last.zoomed).slice(1) : []) {
			const name = last?.flame.functions[old.function].name;
			const same = zoomed.children.find((child) => flame.functions[child.function].name === name);
			if (!same) break;
			zoomed = same;
		}
		this.#shown = { flame, root, zoomed, chosen: zoomed };
		this.#update();
	}

	#bind() {
		const { element } = this.#canvas;
		this.#store.watch(["palette"], () => this.#update());
		this.#search.addEventListener("input", () => this.#update());
		this.#scroller.addEventListener("scroll", () => this.#canvas.redraw());
		this.#scroller.addEventListener("keydown", (event) => this.#onKey(event.key) && event.preventDefault());
		element.addEventListener("pointerleave", hideTooltip);
		element.addEventListener("pointermove", (event) => {
			const node = this.#nodeAt(event);
			element.style.cursor = node ? "pointer" : "";
			if (!node || !this.#shown) return hideTooltip();
			const { flame, root } = this.#shown;
			const { name, module } = flame.functions[node.function];
			return showTooltip(event, name, [module, figuresOf(flame, node, root)]);
		});
		element.addEventListener("click", (event) => {
			const node = this.#nodeAt(event);
			if (node) this.#choose(node, true);
		});
		element.addEventListener("dblclick", (event) => this.#nodeAt(event) && this.#openChosen());
	}

	#openChosen() {
		if (!this.#shown || this.#sourceButton.hidden) return;
		hideTooltip();
		this.#onOpen?.(this.#shown.flame.functions[this.#shown.chosen.function]);
	}

	/**
	 * @param {Node} node
	 * @param {boolean} zooms
	 */
	#choose(node, zooms) {
		if (!this.#shown) return;
		const line = lineOf(node);
		const isInSight = line.includes(this.#shown.zoomed) || lineOf(this.#shown.zoomed).includes(node);
		this.#shown = { ...this.#shown, chosen: node, zoomed: zooms || !isInSight ? node : this.#shown.zoomed };
		const { scrollTop, clientHeight } = this.#scroller;
		this.#scroller.scrollTop = Math.min(
			node.depth * ROW_PX,
			Math.max(scrollTop, (node.depth + 1) * ROW_PX - clientHeight),
		);
		this.#update();
	}

	/**
	 * Returns whether it took the key.
	 * @param {string} key
	 */
	#onKey(key) {
		if (!this.#shown) return false;
		const { root, chosen, zoomed } = this.#shown;
		const siblings = chosen.parent?.children ?? [];
		const at = siblings.indexOf(chosen);
		/** @type {Record<string, Node | null | undefined>} */
		const moves = {
			ArrowUp: chosen.parent,
			ArrowDown: chosen.children[0],
			ArrowLeft: siblings[at - 1],
			ArrowRight: siblings[at + 1],
		};
		if (key in moves) this.#choose(moves[key] ?? chosen, false);
		else if (key === "Enter") this.#choose(chosen, true);
		else if (key === "Escape" && zoomed !== root) this.#choose(root, true);
		else if (key === "o") this.#openChosen();
		else return false;
		return true;
	}

	#update() {
		if (!this.#shown) return;
		const { flame, root, chosen } = this.#shown;
		const { name, origin } = flame.functions[chosen.function];
		const wanted = this.#search.value.toLowerCase();
		const matches = wanted ? flame.functions.map((each) => each.name.toLowerCase().includes(wanted)) : null;
		const matched =
			matches &&
			percent(
				totalMatching(root, (node) => matches[node.function]),
				root.total,
			);
		this.#matches = matches;
		this.#sourceButton.hidden = !this.#onOpen || chosen === root || (origin !== "user" && origin !== "kernel");
		fill(this.#name, make("strong", "", name), make("span", "muted", `\u2003${figuresOf(flame, chosen, root)}`));
		fill(this.#legend, ...(matched ? [`${matched} matched`] : legendOf(this.#store.state.palette, flame)));
		this.#canvas.redraw();
	}

	/** @param {MouseEvent} event */
	#nodeAt(event) {
		if (!this.#shown) return undefined;
		const { zoomed } = this.#shown;
		const { x, y } = this.#canvas.pointOf(event);
		const depth = Math.floor((y + this.#scroller.scrollTop) / ROW_PX);
		const at = zoomed.start + (x / this.#canvas.element.clientWidth) * zoomed.size;
		/** @type {Node | undefined} */
		let node = lineOf(zoomed)[Math.min(depth, zoomed.depth)];
		while (node && node.depth < depth)
			node = node.children.find(({ start, size }) => at >= start && at < start + size);
		return node;
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {number} width
	 * @param {number} height
	 */
	#draw(context, width, height) {
		if (!this.#shown) return;
		const { flame, zoomed, chosen } = this.#shown;
		const { palette } = this.#store.state;
		const scale = width / (zoomed.size || 1);
		const nodes = lineOf(zoomed);
		context.font = palette.font;
		for (const node of nodes) {
			const isAbove = node.depth < zoomed.depth;
			if (!isAbove) for (const child of node.children) if (child.size * scale >= NARROWEST_PX) nodes.push(child);
			const [x, wide] = isAbove ? [0, width] : [(node.start - zoomed.start) * scale, node.size * scale];
			const y = node.depth * ROW_PX - Math.round(this.#scroller.scrollTop);
			if (y < -ROW_PX || y > height) continue;
			context.globalAlpha = this.#matches ? (this.#matches[node.function] ? 1 : 0.25) : isAbove ? 0.55 : 1;
			context.fillStyle = fillOfFrame(palette, flame, node);
			context.beginPath();
			context.roundRect(x, y, wide > 2 ? wide - 1 : wide, ROW_PX - 1, wide > 8 ? 2 : 0);
			context.fill();
			if (hasVanished(flame, node)) hatch(context, palette.surface, x, y, wide, ROW_PX - 1);
			context.fillStyle = context.strokeStyle = palette.text;
			fitText(context, flame.functions[node.function].name, x + 4, y + ROW_PX / 2, wide - 7);
			if (node === chosen && node.parent) context.strokeRect(x + 0.5, y + 0.5, Math.max(1, wide - 2), ROW_PX - 2);
		}
		this.#spacer.style.height = `${Math.max(0, (nodes[nodes.length - 1].depth + 1) * ROW_PX - height)}px`;
	}
}
