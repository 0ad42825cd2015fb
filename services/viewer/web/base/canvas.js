/* What all canvases need: sharp pixels, one drawing in a frame, text that fits, and hatching. */

/** @typedef {CanvasRenderingContext2D} Context */

const WIDTHS_KEPT = 20000;
/** No label is wider than this many characters, so longer text is never measured. */
const LABEL_LENGTH_MAX = 400;

/** A canvas that CSS sizes. It is drawn in CSS pixels. */
export class Canvas {
	#isScheduled = false;
	#draw;

	/**
	 * @param {HTMLCanvasElement} element
	 * @param {(context: Context, width: number, height: number) => void} draw
	 */
	constructor(element, draw) {
		this.element = element;
		this.#draw = draw;
		new ResizeObserver(() => this.#paint()).observe(element);
	}

	redraw() {
		if (this.#isScheduled) return;
		this.#isScheduled = true;
		requestAnimationFrame(() => {
			this.#isScheduled = false;
			this.#paint();
		});
	}

	/** @param {MouseEvent} event */
	pointOf(event) {
		const box = this.element.getBoundingClientRect();
		return { x: event.clientX - box.left, y: event.clientY - box.top };
	}

	#paint() {
		const { clientWidth: width, clientHeight: height } = this.element;
		const context = this.element.getContext("2d");
		if (!context || !width || !height) return;
		const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
		if (this.element.width !== across) this.element.width = across;
		if (this.element.height !== down) this.element.height = down;
		context.reset();
		context.scale(across / width, down / height);
		context.textBaseline = "middle";
		this.#draw(context, width, height);
	}
}

/** @type {Map<string, number>} of labels, which all have the palette's font */
const widths = new Map();

/**
 * @param {Context} context
 * @param {string} text
 */
export function textWidth(context, text) {
	let width = widths.get(text);
	if (width === undefined) {
		if (widths.size >= WIDTHS_KEPT) widths.clear();
		width = context.measureText(text).width;
		widths.set(text, width);
	}
	return width;
}

/**
 * Writes as much of the text as fits, or nothing if that is too little to read.
 * @param {Context} context
 * @param {string} whole
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function fitText(context, whole, x, y, room) {
	if (room < 14) return;
	const text = whole.slice(0, LABEL_LENGTH_MAX);
	const width = textWidth(context, text);
	const length = Math.floor((text.length * (room - 9)) / width);
	if (width <= room) context.fillText(text, x, y);
	else if (length >= 3) context.fillText(`${text.slice(0, length)}…`, x, y, room);
}

/**
 * Diagonal lines, which everywhere mean "not known" or "not there".
 * @param {Context} context
 * @param {string} colour
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function hatch(context, colour, x, y, width, height) {
	context.save();
	context.globalAlpha = 0.35;
	if (width < 4) {
		context.fillStyle = colour;
		context.fillRect(x, y, width, height);
	} else {
		context.beginPath();
		context.rect(x, y, width, height);
		context.clip();
		context.beginPath();
		for (let at = x - height - ((x + y) % 7); at < x + width; at += 7) {
			context.moveTo(at, y + height);
			context.lineTo(at + height, y);
		}
		context.strokeStyle = colour;
		context.stroke();
	}
	context.restore();
}
