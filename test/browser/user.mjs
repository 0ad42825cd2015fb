/* What a user sees on the page and does to it; and what kestrace's commands say of the same capture. */

import assert from "node:assert/strict";
import { eventually, kestrace, settled } from "./harness.mjs";

/** In board.kes, a thread, a function and a log line have this name. */
export const HOSTILE = '</script><b>&"';

export const summaryOf = (...words) => JSON.parse(kestrace("summary", "--json", ...words));

export const reportOf = (...words) =>
	kestrace("report", "--json", ...words)
		.split("\n")
		.filter(Boolean)
		.map((line) => JSON.parse(line));

/** A timestamp, as `--from` takes it. */
export const seconds = (ns) => `${Math.floor(ns / 1e9)}.${String(ns % 1e9).padStart(9, "0")}`;

export function near(got, wanted, slack) {
	assert(Math.abs(got - wanted) <= slack, `${got} is not within ${slack} of ${wanted}`);
}

/** What the page's address has under that name. */
export async function addressed(page, name) {
	return new URLSearchParams((await page.evaluate(() => location.hash)).slice(1)).get(name);
}

/** Waits until the address has an interval of that name which passes the check, and returns it. */
export function intervalIn(page, name, check = () => {}, byDefault = null) {
	return eventually(async () => {
		const [from, to] = ((await addressed(page, name)) ?? byDefault).split("_").map(Number);
		check({ from, to });
		return { from, to };
	});
}

/** Changes the address, as a link does. */
export async function goTo(page, fragment) {
	await page.evaluate((hash) => {
		// The page may have changes that its address does not have yet, so even the same address is announced.
		history.pushState(null, "", `#${hash}`);
		dispatchEvent(new PopStateEvent("popstate"));
	}, fragment);
	await settled(page);
}

export const label = (page, name) => page.getByRole("treeitem", { name, exact: true });

/** The names of the rows in sight, from the top. */
export function rowNames(page) {
	return page.getByRole("treeitem").evaluateAll((labels) => {
		const top = (each) => each.getBoundingClientRect().top;
		return labels.sort((a, b) => top(a) - top(b)).map((each) => each.ariaLabel);
	});
}

/** The point of the window where a track's first lane has that time. */
export async function pointOf(page, name, view, time) {
	const [lanes, row] = [
		await page.locator("#lanes").boundingBox(),
		await label(page, name).and(page.locator(".is-track")).boundingBox(),
	];
	return { x: lanes.x + (lanes.width * (time - view.from)) / (view.to - view.from), y: row.y + 9 };
}

/** Whether the tracks' canvas has a colour of the theme within a pixel or two of the point. */
export function hasColour(page, point, name) {
	return page.locator("#lanes").evaluate(
		(canvas, [{ x, y }, property]) => {
			const { left, top } = canvas.getBoundingClientRect();
			const { data } = canvas.getContext("2d").getImageData(Math.round(x - left) - 2, y - top, 5, 1);
			const wanted = getComputedStyle(canvas).getPropertyValue(property);
			const hex = [...data].map((byte) => byte.toString(16).padStart(2, "0")).join("");
			return hex.match(/.{8}/g).includes(`${wanted.slice(1)}ff`);
		},
		[point, `--${name}`],
	);
}

export async function dragBetween(page, from, to) {
	await page.mouse.move(from.x, from.y);
	await page.mouse.down();
	await page.mouse.move(to.x, to.y, { steps: 3 });
	await page.mouse.up();
}

/** A table's rows on the page. Each has its cells' texts, and the exact numbers that their tooltips give. */
export function rowsOf(page, key) {
	return page.locator(`.card[data-key="${key}"] > table > tbody > tr[tabindex]`).evaluateAll((rows) =>
		rows.map((row) => {
			const cells = [...row.cells].filter((cell) => cell.dataset.key);
			const numberOf = (cell) => (cell.matches(".number") && cell.title ? Number(cell.title) : null);
			return Object.fromEntries(
				cells.map((cell) => [cell.dataset.key, { text: cell.textContent, value: numberOf(cell) }]),
			);
		}),
	);
}

/** The screen leaves out some rows of these, or has a table of its own. The rest begin as their JSON does. */
const CHOSEN_ROWS = ["processes", "preemptions", "slab_caches", "wake_sources", "timers"];
const NAME_KEYS = ["comm", "name", "function", "message"];

function isSameRow(shown, row) {
	return Object.entries(shown).every(([key, { text, value }]) => {
		if (value !== null) return Math.abs(value - row[key]) <= 0.01;
		return !NAME_KEYS.includes(key) || !text || text.includes(row[key] ?? "");
	});
}

/** Waits until every table on the page agrees with the summary, and those of `keys` are among them. */
export function agreesWith(page, summary, keys) {
	return eventually(async () => {
		const shownKeys = await page
			.locator(".card:visible")
			.evaluateAll((cards) => cards.map((card) => card.dataset.key));
		for (const key of keys) assert(shownKeys.includes(key), `no ${key} among ${shownKeys}`);
		for (const key of shownKeys.filter(Boolean)) {
			const shown = await rowsOf(page, key);
			assert(shown.length > 0);
			for (const [index, row] of shown.entries()) {
				const candidates = index === 0 && !CHOSEN_ROWS.includes(key) ? summary[key].slice(0, 1) : summary[key];
				const message = `${key}: ${JSON.stringify(row)} is not in ${JSON.stringify(candidates).slice(0, 2000)}`;
				assert(
					candidates.some((each) => isSameRow(row, each)),
					message,
				);
			}
		}
	});
}

/** The total of each stack of `export --format folded`, as [frames, weight]. */
export function foldedOf(...words) {
	const lines = kestrace("export", "-o", "-", "--format", "folded", ...words)
		.trim()
		.split("\n");
	return lines.map((line) => [line.slice(0, line.lastIndexOf(" ")).split(";"), Number(line.split(" ").at(-1))]);
}

/** The name with the largest sum, and that sum. */
export function heaviest(stacks, nameOf) {
	const sums = new Map();
	for (const [frames, weight] of stacks) sums.set(nameOf(frames), (sums.get(nameOf(frames)) ?? 0) + weight);
	return [...sums].sort((a, b) => b[1] - a[1])[0];
}

/** No name from a device has become an element. */
export async function hasNoMarkup(page) {
	assert.equal(await page.locator("b").count(), 0);
}
