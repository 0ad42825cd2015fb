/* The address's fragment holds the user's choices, so that a view can be reloaded, sent, and gone back to. */

/** @import { Choices, Interval, PanelName, Store } from "kestrace/page.js" */

/** @type {PanelName[]} */
const PANELS = ["summary", "flame", "source", "events", "comparison"];
/** Browsers refuse an address that changes too often. */
const WRITE_DELAY_MS = 120;

/**
 * @param {string | null} text
 * @param {number} count
 */
function numbersOf(text, count) {
	const numbers = text ? text.split("_").map(Number) : [];
	return numbers.length === count && numbers.every(Number.isSafeInteger) ? numbers : null;
}

/**
 * @param {string | null} text
 * @param {number} leastNs
 */
function intervalOf(text, leastNs) {
	const ends = numbersOf(text, 2);
	return ends && ends[1] - ends[0] >= leastNs ? { from: ends[0], to: ends[1] } : null;
}

/** @param {Interval | null} interval */
function intervalText(interval) {
	return interval ? `${Math.round(interval.from)}_${Math.round(interval.to)}` : "";
}

/**
 * What the address does not say, or says wrongly, gets its default.
 * @returns {Choices}
 */
export function readAddress() {
	const words = new URLSearchParams(location.hash.slice(1));
	const item = numbersOf(words.get("item"), 4)?.map(Math.abs);
	const name = words.get("function");
	const theme = words.get("theme");
	return {
		view: intervalOf(words.get("view"), 1),
		span: intervalOf(words.get("span"), 1),
		mark: intervalOf(words.get("mark"), 0),
		selected: item ? { capture: item[0], track: item[1], lane: item[2], from: item[3] } : null,
		capture: Math.abs(numbersOf(words.get("capture"), 1)?.[0] ?? 0),
		panel: PANELS.find((panel) => panel === words.get("panel")) ?? "summary",
		weight: words.get("weight") ?? "",
		isInverted: words.has("inverted"),
		source: name ? { name, module: words.get("module") ?? "" } : null,
		search: words.get("search") ?? "",
		onlyLogs: words.has("logs"),
		filter: words.get("filter") ?? "",
		pins: words.getAll("pin"),
		isFolded: Object.fromEntries([
			...words.getAll("fold").map((key) => [key, true]),
			...words.getAll("unfold").map((key) => [key, false]),
		]),
		theme: theme === "light" || theme === "dark" ? theme : "",
	};
}

/** @param {Choices} choices */
function fragmentOf(choices) {
	const { selected, source } = choices;
	const words = [
		["view", intervalText(choices.view)],
		["span", intervalText(choices.span)],
		["mark", intervalText(choices.mark)],
		["item", selected ? [selected.capture, selected.track, selected.lane, selected.from].join("_") : ""],
		["capture", choices.capture ? String(choices.capture) : ""],
		["panel", choices.panel === "summary" ? "" : choices.panel],
		["weight", choices.weight],
		["inverted", choices.isInverted ? "1" : ""],
		["function", source?.name ?? ""],
		["module", source?.module ?? ""],
		["search", choices.search],
		["logs", choices.onlyLogs ? "1" : ""],
		["filter", choices.filter],
		...choices.pins.map((key) => ["pin", key]),
		...Object.entries(choices.isFolded).map(([key, isFolded]) => [isFolded ? "fold" : "unfold", key]),
		["theme", choices.theme],
	];
	return String(new URLSearchParams(words.filter(([, value]) => value)));
}

/**
 * Keeps the address and the store in step. A new panel, span or mark is a step of the browser's history.
 * @param {Store} store
 */
export function bindAddress(store) {
	/** @param {Choices} choices */
	const stepOf = ({ panel, span, mark }) =>
		[panel, intervalText(span), panel === "events" || intervalText(mark)].join();
	let timer = 0;

	function write() {
		timer = 0;
		const fragment = fragmentOf(store.state);
		if (fragment === location.hash.slice(1)) return;
		if (stepOf(store.state) === stepOf(readAddress())) history.replaceState(null, "", `#${fragment}`);
		else history.pushState(null, "", `#${fragment}`);
	}

	store.watch(/** @type {(keyof Choices)[]} */ (Object.keys(readAddress())), () => {
		if (!timer) timer = setTimeout(write, WRITE_DELAY_MS);
	});
	addEventListener("popstate", () => store.set({ ...readAddress(), isFollowing: !readAddress().view }));
}
