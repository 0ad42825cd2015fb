/* The panels, of board.kes: each against the command that prints the same. */

import assert from "node:assert/strict";
import { claim, eventually, finish, open, serve, settled, shows } from "./harness.mjs";
import {
	agreesWith,
	foldedOf,
	goTo,
	HOSTILE,
	hasNoMarkup,
	heaviest,
	intervalIn,
	reportOf,
	rowsOf,
	seconds,
	summaryOf,
} from "./user.mjs";

const sources = ["--source-dir", `${process.env.root}/test/programs`];
const summary = summaryOf("board.kes");
const origin = summary.from_ns;
const server = await serve("board.kes", ...sources);
const page = await open(server.address);
const frames = page.locator("#flame .frames");
const count = (number) => number.toLocaleString("en-US");

await claim("it opens on the summary's tables", async () => {
	const keys = [
		"cpus",
		"tasks",
		"wakeups",
		"locks",
		"waits",

		"interrupts",
		"functions",
		"hot_functions",
		"slices",
		"counters",
	];
	await agreesWith(page, summary, keys);
	await settled(page);
	await shows(page, "#facts", `${count(summary.events)} events · ${count(summary.samples)} samples`);
	await shows(page, '.card[data-key="hot_functions"]', HOSTILE);

	await shows(page, "#summary-notes", /--io\s+system calls/);
	await hasNoMarkup(page);
});

await claim("a table shows all its rows when asked", async () => {
	const card = page.locator('.card[data-key="tasks"]');
	await shows(page, '.card[data-key="tasks"] .heading', ` of ${summary.tasks.length}`);
	await card.getByRole("button", { name: "more" }).click();
	await eventually(async () => {
		const pids = (await rowsOf(page, "tasks")).map(({ pid }) => pid.value);
		assert.deepEqual(
			pids,
			summary.tasks.map(({ pid }) => pid),
		);
	});
});

await claim("the keyboard walks a table, and Enter leads to the row's moment", async () => {
	await page.locator('.card[data-key="interrupts"] tr[tabindex="0"]').press("ArrowDown");
	await page.keyboard.press("Enter");
	const { name, longest_from_ns: from } = summary.interrupts[1];
	await intervalIn(page, "mark", (mark) => assert.equal(mark.from, from - origin));
	await shows(page, "#details h2", name);
});

await claim("the flame graph has the folded stacks' weights, of the whole and of a span, either way up", async () => {
	const span = { from: Math.round(summary.duration_ns / 2), to: summary.duration_ns };
	const cases = [
		["", []],
		[`&span=${span.from}_${span.to}`, ["--from", seconds(origin + span.from), "--to", seconds(origin + span.to)]],
	];
	for (const [fragment, flags] of cases) {
		const stacks = foldedOf("board.kes", ...flags);
		await goTo(page, `panel=flame${fragment}`);
		await shows(page, "#flame .frame-name", `all\u2003${count(heaviest(stacks, () => "all")[1])} samples`);
		const [task, ofTask] = heaviest(stacks, (stack) => stack[0]);
		await frames.press("ArrowDown");
		await shows(page, "#flame .frame-name", `${task}\u2003${count(ofTask)} samples`);
		await page.check("#flame-inverted");
		await shows(page, "#flame .frame-name", /^all/);
		const [leaf, ofLeaf] = heaviest(stacks, (stack) => stack.at(-1));
		await frames.press("ArrowDown");
		await shows(page, "#flame .frame-name", `${leaf.replace(/_\[k\]$/, "")}\u2003${count(ofLeaf)} samples`);
	}
});

await claim("it takes any weight, and says how to record one that is missing", async () => {
	await goTo(page, "panel=flame");
	await page.selectOption("#flame-weight", "locks");
	await shows(
		page,
		"#flame .frame-name",
		`all\u2003${Math.round(heaviest(foldedOf("board.kes", "--weight", "locks"), () => "")[1] / 1e6)} ms`,
	);
	await page.selectOption("#flame-weight", "io");
	await shows(page, "#flame .hint", "kestrace record --io");
});

await claim("a search gives the share of its functions", async () => {
	await goTo(page, "panel=flame&inverted=1");
	const stacks = foldedOf("board.kes");
	const sum = (chosen) => chosen.reduce((total, [, weight]) => total + weight, 0);
	const share = (100 * sum(stacks.filter(([stack]) => stack.includes(HOSTILE)))) / sum(stacks);
	await page.locator("#flame").getByLabel("Find a function").fill(HOSTILE);
	await shows(page, "#flame", `${share.toFixed(1)}% matched`);
});

await claim("a frame opens its source, with each line's share", async () => {
	const canvas = page.locator("#flame canvas");
	await canvas.scrollIntoViewIfNeeded();
	await canvas.click({ position: { x: 5, y: 27 } });
	for (let left = 20; !(await page.innerText("#flame .frame-name")).startsWith(HOSTILE); left--) {
		assert(left > 0);
		await frames.press("ArrowRight");
	}
	await canvas.dblclick({ position: { x: 300, y: 27 } });
	await shows(page, "#source h2", HOSTILE);
	const [{ lines }] = summaryOf("board.kes", "--function", HOSTILE, ...sources).sources;
	const shown = await page
		.locator("#source tbody tr")
		.evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
	const weighed = lines.filter(({ total }) => total > 0);
	assert(weighed.length > 0 && weighed.every(({ text }) => text));
	assert.deepEqual(
		shown.filter((cells) => cells[1]),
		weighed.map((line) => [
			line.self ? String(line.self) : "",
			String(line.total),
			`${line.total_percent.toFixed(1)}%`,
			String(line.line),
			line.text,
		]),
	);
	await hasNoMarkup(page);
});

const events = reportOf("board.kes");
const listed = () =>
	page
		.locator("#event-rows tr")
		.evaluateAll((rows) => rows.map((row) => `${row.cells[0].title} ${row.cells[3].textContent}`));
const lineOf = ({ ts, event }) => `${seconds(ts)} ${event}`;
const lines = events.map(lineOf);

/** The list is a stretch of the report, with nothing left out or repeated. Returns its first and last index. */
async function stretch() {
	const shown = await listed();
	const first = lines.indexOf(shown[0]);
	assert.deepEqual(shown, lines.slice(first, first + Math.max(1, shown.length)));
	return [first, first + shown.length - 1];
}

await claim("the list of events starts where the view does, and scrolls both ways", async () => {
	const middle = events.length >> 1;
	const from = events[middle].ts - origin;
	await goTo(page, `panel=events&view=${from}_${from + 1e8}`);
	await eventually(async () => {
		const top = await page.locator("#event-list").evaluate((list) => {
			const { x, y } = list.querySelector("th").getBoundingClientRect();
			return document.elementFromPoint(x + 20, y + 30).title;
		});
		assert.equal(top, seconds(events[middle].ts));
	});
	for (const [to, isFar] of [
		[1e6, ([first]) => first > middle],
		[0, ([first]) => first < middle - 150],
	]) {
		await eventually(async () => {
			await page.locator("#event-list").evaluate((list, top) => list.scrollTo(0, top), to);
			assert(isFar(await stretch()));
		});
	}
});

await claim("a search finds the logs' text, and an event leads to its time", async () => {
	await goTo(page, "view=0_1000");
	await page.keyboard.press("/");
	await page.keyboard.type("BLOCKED ");
	await page.check("#only-logs");
	const logs = events.filter(({ event, fields }) => event === "log" && fields.message.includes("blocked "));
	await eventually(async () => assert.deepEqual(await listed(), logs.map(lineOf)));

	await page.locator("#event-rows tr").last().click();
	const time = logs.at(-1).ts - origin;
	await intervalIn(page, "view", (view) => assert(view.from < time && time < view.to));
	await settled(page);
	await page.uncheck("#only-logs");
	await page.fill("#search", `done: ${HOSTILE}`);
	await shows(page, "#event-rows mark", HOSTILE);
	await page.fill("#search", "no such text");
	await shows(page, "#events .hint", "No event has that text");
	await hasNoMarkup(page);
});

await finish();
