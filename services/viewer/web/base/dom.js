/* Makes and finds elements. A string always becomes text, never markup. */

/** @typedef {Node | string | null | false} Child */

const SVG = "http://www.w3.org/2000/svg";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {Child[]} children
 */
export function make(tag, className = "", ...children) {
	const element = document.createElement(tag);
	if (className) element.className = className;
	fill(element, ...children);
	return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
	element.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function makeSvg(tag, attributes, ...children) {
	const element = document.createElementNS(SVG, tag);
	for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
	element.append(...children);
	return element;
}

/** @param {string} name of a symbol in page.html, less its prefix */
export function icon(name) {
	return makeSvg("svg", { class: "icon", "aria-hidden": "true" }, makeSvg("use", { href: `#icon-${name}` }));
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {Child[]} children
 */
export function button(className, onClick, ...children) {
	const element = make("button", className, ...children);
	element.addEventListener("click", (event) => {
		event.stopPropagation();
		onClick();
	});
	return element;
}

/**
 * @template {HTMLElement} Type
 * @param {Type} element
 * @param {string} title
 */
export function titled(element, title) {
	element.title = title;
	return element;
}

/**
 * @template {Element} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function find(id, type) {
	const element = document.getElementById(id);
	if (!(element instanceof type)) throw new Error(`The page has no #${id}.`);
	return element;
}

/** @param {string} id */
export function byId(id) {
	return find(id, HTMLElement);
}

/**
 * A bar of a share, behind its text.
 * @param {number} percent
 * @param {string} text
 */
export function bar(percent, text) {
	const element = make("span", "bar", text);
	element.style.setProperty("--share", `${Math.max(0, Math.min(100, percent))}%`);
	return element;
}

/**
 * Follows a pointer from a press until its release.
 * @param {HTMLElement} element
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} onMove
 * @param {(event: PointerEvent) => void} [onEnd] also called when the browser takes the pointer away
 */
export function drag(element, press, onMove, onEnd) {
	const ending = new AbortController();
	const options = { signal: ending.signal };
	/** @param {PointerEvent} event */
	const end = (event) => {
		ending.abort();
		onEnd?.(event);
	};
	element.setPointerCapture(press.pointerId);
	element.addEventListener("pointermove", onMove, options);
	element.addEventListener("pointerup", end, options);
	element.addEventListener("pointercancel", end, options);
}

/**
 * Lets the arrow keys move the focus among the rows of a table, and Enter click one.
 * @param {HTMLElement} container
 * @param {(row: HTMLElement) => void} [onMove]
 */
export function walkRowsByKeys(container, onMove) {
	container.addEventListener("keydown", (event) => {
		const row = event.target;
		if (!(row instanceof HTMLTableRowElement)) return;
		const rows = [...container.querySelectorAll("tr[tabindex]")];
		const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
		const next = step && rows[rows.indexOf(row) + step];
		if (event.key === "Enter") row.click();
		else if (next instanceof HTMLElement) {
			row.tabIndex = -1;
			next.tabIndex = 0;
			next.focus();
			onMove?.(next);
		} else return;
		event.preventDefault();
	});
}
