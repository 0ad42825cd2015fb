/* An exported page; and captures that are cut, empty or lossy, or whose server ends. */

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { claim, eventually, finish, kestrace, open, serve, settled, shows } from "./harness.mjs";
import {
	agreesWith,
	foldedOf,
	goTo,
	HOSTILE,
	hasColour,
	hasNoMarkup,
	heaviest,
	label,
	pointOf,
	reportOf,
	rowNames,
	seconds,
	summaryOf,
} from "./user.mjs";

const summary = summaryOf("board.kes");
const lock = summary.locks.find(({ longest_ns: ns }) => ns > 250e6);

await claim(
	"an exported page has the timeline, tables, flame graph and events of its span, and asks for nothing",
	async () => {
		const span = ["--from", seconds(lock.longest_from_ns - 600e6), "--to", seconds(lock.longest_from_ns + 400e6)];
		kestrace("export", "board.kes", "-o", "part.html", ...span);
		const page = await open(pathToFileURL("part.html").href);
		const part = summaryOf("board.kes", ...span);
		await shows(page, "#notices", `only a part of the capture: from ${Number(span[1]).toFixed(6)}; up to `);
		await agreesWith(page, part, ["cpus", "tasks", "locks", "hot_functions"]);
		await page.locator('.card[data-key="locks"] tr[tabindex]').first().click();
		await shows(page, "#details", seconds(lock.longest_from_ns));
		await shows(page, "#details", `${HOSTILE} (`);
		await shows(page, '[aria-label="Stack"]', "run_cycle");
		await shows(page, '[aria-label="Critical path"]', "kestrace view");
		await page.keyboard.press("m");
		await shows(page, "#summary .hint", "An exported page cannot show the figures of another span");

		await goTo(page, "panel=flame");
		await shows(page, "#flame .frame-name", `${heaviest(foldedOf("board.kes", ...span), () => "")[1]} samples`);
		await goTo(page, "panel=source&function=main");
		await shows(page, "#source .hint", "kestrace view");
		await goTo(page, "panel=events&search=B%7C");
		const markers = reportOf("board.kes", ...span).filter(({ text }) => text?.includes("B|"));
		assert(markers.length > 1);
		await eventually(async () => assert.equal(await page.locator("#event-rows tr").count(), markers.length));
		await hasNoMarkup(page);
		await page.close();
	},
);

await claim("an exported page that is damaged says so", async () => {
	writeFileSync("damaged.html", readFileSync("part.html", "utf8").replace(/(H4sI[^<]{1000})[^<]{1000}/, "$1"));
	const page = await open(pathToFileURL("damaged.html").href);
	await shows(page, "#notices", "damaged or cut short");
	await page.close();
});

await claim("a cut capture says so, and shows what it has", async () => {
	const bytes = readFileSync("board.kes");
	let cut = summary;
	for (let size = bytes.length; cut.events > 0.8 * summary.events; cut = summaryOf("cut.kes")) {
		size -= 20000;
		writeFileSync("cut.kes", bytes.subarray(0, size));
	}
	assert(cut.events > 0);
	const server = await serve("cut.kes");
	const page = await open(server.address);
	await shows(page, "#notices .is-bad", cut.incomplete[0]);
	await agreesWith(page, cut, ["cpus", "tasks"]);

	await claim("when the server ends, the page says so, and keeps what it has", async () => {
		await settled(page);
		await server.stop();
		await shows(page, "#notices .is-bad", "kestrace view has ended");
		await label(page, "CPU 0").waitFor();
		await page.keyboard.press("2");
		await shows(page, "#flame .hint", "kestrace view has ended");
	});
	await page.close();
});

await claim("each panel of an empty capture says what to record", async () => {
	assert.equal(summaryOf("empty.kes").events, 0);
	const page = await open((await serve("empty.kes")).address);
	await shows(page, "#no-tracks", "kestrace record");
	await shows(page, "#summary .hint", "--off-cpu");
	for (const [key, panel, words] of [
		["2", "flame", "--cpu"],
		["3", "source", "flame graph"],
		["4", "events", "kestrace record"],
	]) {
		await page.keyboard.press(key);
		await shows(page, `#${panel} .hint`, words);
	}
	await page.check("#only-logs");
	await shows(page, "#events .hint", "--logs");
	await page.close();
});

await claim("a trigger and a loss are drawn where they happened", async () => {
	const { trigger, from_ns: origin, duration_ns: end } = summaryOf("triggered.kes");
	const page = await open(`${(await serve("triggered.kes")).address}#filter=triggers`);
	await settled(page);
	const [name] = await rowNames(page);
	const point = await pointOf(page, name, { from: 0, to: end }, trigger.ts - origin);
	assert(await hasColour(page, point, "bad"));
	await page.mouse.click(point.x, point.y);
	await shows(page, "#details", seconds(trigger.ts));
	await page.close();

	const lossy = await open(`${(await serve("lossy.kes")).address}#filter=gaps`);
	await shows(lossy, "#notices", `${summaryOf("lossy.kes").lost.events.toLocaleString("en-US")} events were lost`);
	await settled(lossy);
	await lossy.locator("#tracks").press("End");
	await lossy.keyboard.press("ArrowRight");
	await shows(lossy, "#details", /lost/i);
	await lossy.close();
});

await claim("a heap has its track, its table and its weights", async () => {
	const page = await open((await serve("heap.kes")).address);
	await agreesWith(page, summaryOf("heap.kes"), ["heap"]);
	await page.fill("#filter", "heap");
	await shows(page, ".label[data-kind=heap]", /max [\d.]+ .*B/);
	await page.keyboard.press("Enter");
	await page.keyboard.press("2");
	await shows(page, "#flame .frame-name", /^all\s[\d.]+ .*B, 100/);
	await page.close();
});

await finish();
