/* The timeline of board.kes: what it draws, and how it moves. */

import assert from "node:assert/strict";
import { claim, eventually, finish, kestrace, open, serve, settled, shows } from "./harness.mjs";
import {
	addressed,
	agreesWith,
	dragBetween,
	goTo,
	HOSTILE,
	hasColour,
	hasNoMarkup,
	intervalIn,
	label,
	near,
	pointOf,
	reportOf,
	rowNames,
	rowsOf,
	seconds,
	summaryOf,
} from "./user.mjs";

const summary = summaryOf("board.kes");
const origin = summary.from_ns;
const whole = { from: 0, to: summary.duration_ns };
const victim = summary.wakeups.find(({ comm }) => comm === "victim");
const victimTrack = `victim ${victim.pid}`;
const lock = summary.locks.find(({ longest_ns: ns }) => ns > 250e6);
const wait = { from: lock.longest_from_ns - origin, to: lock.longest_from_ns - origin + lock.longest_ns };
const holderPid = summary.tasks.find(({ comm }) => comm === HOSTILE).pid;
const server = await serve("board.kes");
const page = await open(server.address);
const widthOf = ({ from, to }) => to - from;

await claim("every kind of track is there, and the filter finds it", async () => {
	await settled(page);
	assert((await rowNames(page)).includes("CPU 0"));
	for (const kind of [
		"cpu",
		"thread",
		"interrupts",
		"slices",
		"calls",
		"samples",
		"events",
		"counter",

		"logs",
	]) {
		await page.fill("#filter", kind);
		await page.locator(`.label[data-kind=${kind}]`).first().waitFor();
	}
	await page.fill("#filter", "hog, CPU 0 interrupts");
	await eventually(async () => {
		const names = await rowNames(page);
		assert(names[0] === "CPU 0 interrupts" && names.length > 2);
		assert(names.slice(2).every((name) => name.startsWith("hog ")));
	});
	await page.fill("#filter", "no-such-track");
	await shows(page, "#no-tracks", "No track matches");
	await goTo(page, "");
});

await claim("a row leads to its worst moment, and selects it", async () => {
	const index = (await rowsOf(page, "wakeups")).findIndex(({ comm }) => comm.text === "victim");
	await page.locator('.card[data-key="wakeups"] tr[tabindex]').nth(index).click();
	const from = victim.worst_from_ns - origin;
	await intervalIn(page, "mark", (mark) => assert.deepEqual(mark, { from, to: from + victim.worst_ns }));
	const view = await intervalIn(page, "view");
	assert(view.from < from && view.to > from + victim.worst_ns && widthOf(view) < 3 * victim.worst_ns);
	await shows(page, "#details h2", "Runnable");
	await shows(page, "#details", seconds(victim.worst_from_ns));
	await shows(page, "#details .steps", "behind hog");
	const counts = await page.locator(".histogram .bar").allInnerTexts();
	assert.equal(
		counts.reduce((sum, count) => sum + Number(count), 0),
		victim.count,
	);
});

await claim("the browser's Back undoes that", async () => {
	await page.goBack();
	await page.locator("#details").waitFor({ state: "hidden" });
	assert.equal(await addressed(page, "view"), null);
});

await claim("a thread's states are drawn where they were", async () => {
	const middle = victim.worst_from_ns - origin + victim.worst_ns / 2;
	const hog = summary.tasks.find(({ comm }) => comm === "hog");
	await goTo(page, "filter=thread");

	const waiting = await pointOf(page, victimTrack, whole, middle);
	await eventually(async () => assert(await hasColour(page, { ...waiting, y: waiting.y - 6 }, "runnable")));
	await page.mouse.move(waiting.x, waiting.y);
	await shows(
		page,
		"#tooltip",
		new RegExp(`^Runnable\n${victimTrack}\n.* from ${seconds(victim.worst_from_ns).slice(0, -3)}`),
	);
	const running = await pointOf(page, `hog ${hog.pid}`, whole, middle);
	assert(await hasColour(page, { ...running, y: running.y - 6 }, "running"));
});

await claim("a wait shows its stacks, an arrow from its waker, and its critical path", async () => {
	await goTo(page, "filter=thread");

	const point = await pointOf(page, victimTrack, whole, (wait.from + wait.to) / 2);
	await page.mouse.click(point.x, point.y);
	await shows(page, "#details", seconds(lock.longest_from_ns));
	await shows(page, "#details", `${HOSTILE} (${holderPid})`);
	await shows(page, '[aria-label="Stack"]', /run_cycle\s+late\.c:\d+/);
	await shows(page, `[aria-label="Waker's stack"]`, /holder\s+late\.c:\d+/);
	const span = ["--from", seconds(origin + wait.from), "--to", seconds(origin + wait.to)];
	const [largest] = JSON.parse(kestrace("path", "--json", "board.kes", "--task", String(victim.pid), ...span)).totals;
	assert.deepEqual([largest.comm, largest.cause], [HOSTILE, "timer"]);
	await shows(
		page,
		".steps tr:first-child",
		new RegExp(`${largest.percent.toFixed(1)}%\\s+${HOSTILE}: blocked, timer`),
	);
	const end = await pointOf(page, `${HOSTILE} ${holderPid}`, whole, wait.to);
	await eventually(async () => assert(await hasColour(page, { x: end.x, y: (end.y + point.y) / 2 }, "arrow")));
	const strip = await page.locator(".label.is-path").boundingBox();
	assert(await hasColour(page, { x: point.x, y: strip.y + 6 }, "blocked"));
	await page.mouse.move(point.x, strip.y + 10);
	await shows(page, "#tooltip", `${HOSTILE}: blocked, timer`);
	await hasNoMarkup(page);
});

await claim("the address brings the same selection back, in another window", async () => {
	await eventually(async () => assert(await addressed(page, "item")));
	const other = await open(page.url());
	await shows(other, "#details", seconds(lock.longest_from_ns));
	assert.equal(await other.inputValue("#filter"), "thread");
	await other.close();
});

await claim("keys go to the next item, the one before, the waker, and the selection's span", async () => {
	await page.keyboard.press(".");
	await shows(page, "#details", new RegExp(`^Runnable[^]*${seconds(origin + wait.to)}`));
	await page.keyboard.press(",");
	await shows(page, "#details", seconds(lock.longest_from_ns));
	await page.keyboard.press("m");
	await intervalIn(page, "span", (span) => assert.deepEqual(span, wait));
	await page.keyboard.press("f");
	await intervalIn(page, "view", (view) => assert(view.from < wait.from && view.to > wait.to));
	await page.keyboard.press("[");
	await shows(page, "#details", new RegExp(`^Running[^]*track\\s+${HOSTILE} ${holderPid}`));
	await page.keyboard.press("Escape");
	await page.keyboard.press("Escape");
	await shows(page, "#scope", "Whole capture");
});

await claim("a call leads to its longest sleep, and a line of that one's path to its source", async () => {
	await goTo(page, "filter=victim");
	const point = await pointOf(page, `${victimTrack} probes`, whole, (wait.from + wait.to) / 2);
	await page.mouse.click(point.x, point.y);
	await shows(page, "#details h2", "do_futex");
	await shows(page, ".longest-sleep", `woken by ${HOSTILE} (${holderPid})`);
	await page.click(".longest-sleep button");
	await shows(page, "#details", seconds(lock.longest_from_ns));
	await shows(page, ".steps tr:first-child button", /late\.c:\d+ in sleep_until/);
	await page.click(".steps tr:first-child button");
	await shows(page, "#source", "sleep_until");
	await goTo(page, "");
});

await claim("a click among many items selects one that is real", async () => {
	await goTo(page, "filter=cpu");
	const switches = reportOf("board.kes", "-e", "sched_switch", "--on-cpus", "0");
	const pixel = whole.to / 1000;
	const crowded = switches.find((each, i) => i > 20 && switches[i + 4].ts - each.ts < pixel / 2);
	const point = await pointOf(page, "CPU 0", whole, crowded.ts - origin);
	await page.mouse.click(point.x, point.y);
	const from = origin + Number((await eventually(async () => (await addressed(page, "item")).split("_")))[3]);
	const index = switches.findIndex(({ ts }) => ts === from);
	await shows(page, "#details h2", `(${switches[index].fields.next_pid})`);
	assert.equal(await page.getAttribute("#details strong", "title"), `${switches[index + 1].ts - from} ns`);
});

await claim("a dragged span has the tables of `summary --from --to`", async () => {
	await goTo(page, "filter=CPU");
	const [from, to] = [0.3 * whole.to, 0.8 * whole.to];
	await dragBetween(page, await pointOf(page, "CPU 0", whole, to), await pointOf(page, "CPU 0", whole, from));
	const span = await intervalIn(page, "span");
	near(span.from, from, whole.to / 500);
	near(span.to, to, whole.to / 500);
	const part = summaryOf("board.kes", "--from", seconds(origin + span.from), "--to", seconds(origin + span.to));
	assert.notEqual(part.cpus[0].runs, summary.cpus[0].runs);
	await agreesWith(page, part, ["cpus", "tasks", "wakeups", "waits", "interrupts"]);
	await page.getByTitle("Clear the span").click();
	await agreesWith(page, summary, ["cpus"]);
});

await claim("keys, the wheel, a touchpad and drags all move the view", async () => {
	const start = { from: Math.round(0.4 * whole.to), to: Math.round(0.6 * whole.to) };
	const lanes = await page.locator("#lanes").boundingBox();
	const at = (share, y = lanes.y + 30) => ({ x: Math.round(lanes.x + share * lanes.width), y });
	const holding = async (key, action) => {
		await page.keyboard.down(key);
		await action();
		await page.keyboard.up(key);
	};
	const slack = widthOf(start) / 200;
	const zoomsIn = (view) => {
		assert(widthOf(view) < widthOf(start));
		near(view.from + widthOf(view) / 4, start.from + widthOf(start) / 4, slack);
	};
	const pansBy = (share) => (view) => {
		near(view.from, start.from + share * widthOf(start), slack);
		near(widthOf(view), widthOf(start), 1);
	};
	const moves = [
		[() => page.keyboard.press("w"), zoomsIn],
		[() => page.keyboard.press("s"), (view) => assert(widthOf(view) > widthOf(start))],
		[() => page.keyboard.press("a"), (view) => assert(view.from < start.from && view.to < start.to)],
		[() => page.keyboard.press("d"), (view) => assert(view.from > start.from && view.to > start.to)],
		[() => holding("Control", () => page.mouse.wheel(0, -100)), zoomsIn],
		[() => page.mouse.wheel(lanes.width / 10, 0), pansBy(0.1)],
		[() => holding("Shift", () => dragBetween(page, at(0.25), at(0.5))), pansBy(-0.25)],
		[() => dragBetween(page, at(0.5, lanes.y - 10), at(0.25)), pansBy(0.25)],
		[() => dragBetween(page, at(0.5, lanes.y - 50), at(0.6)), pansBy(0.5)],
		[() => dragBetween(page, at(0.1, lanes.y - 50), at(0.3)), pansBy(-1.5)],
	];
	for (const [move, check] of moves) {
		await goTo(page, `view=${start.from}_${start.to}`);
		await page.mouse.move(at(0.25).x, at(0.25).y);
		await move();
		await intervalIn(page, "view", check, `0_${whole.to}`);
	}
	await page.keyboard.press("0");
	await eventually(async () => assert.equal(await addressed(page, "view"), null));
});

await claim("it asks only for the tracks in sight, at the pixel's step", async () => {
	await goTo(page, "filter=hog");
	const asked = page.waitForRequest(/api\/items/);
	await goTo(page, "filter=hog&view=1000000_121000000");
	const query = new URL((await asked).url()).searchParams;
	near(Number(query.get("step")), 120e6 / (await page.locator("#lanes").boundingBox()).width, 1000);
	assert(Number(query.get("to")) < 150e6);
	assert.equal(query.get("tracks").split(",").length, await page.locator(".label.is-track").count());
});

await claim("groups fold, and a pinned track stays in sight", async () => {
	await goTo(page, "");
	await label(page, "CPU 0").getByTitle("Pin").click();
	await label(page, "CPUs").click();
	await label(page, "CPU 0 interrupts").waitFor({ state: "detached" });
	await page.locator("#tracks").evaluate((tracks) => tracks.scrollTo(0, 1e6));
	await label(page, "CPUs").waitFor({ state: "detached" });
	assert.equal((await label(page, "CPU 0").boundingBox()).y, (await page.locator("#lanes").boundingBox()).y);
	await eventually(async () => assert((await addressed(page, "pin")) && (await addressed(page, "fold"))));
	await page.reload();
	await settled(page);
	assert.equal((await rowNames(page))[0], "CPU 0");
	assert.equal(await label(page, "CPUs").getAttribute("aria-expanded"), "false");
});

await claim("the keyboard alone finds a track, selects in it, and pins it", async () => {
	await goTo(page, "");
	await page.keyboard.press("t");
	await page.keyboard.type("hog");
	await page.keyboard.press("Enter");
	await settled(page);
	for (const key of ["Home", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
	await shows(page, "#details", /track\s+hog \d+/);
	await page.keyboard.press("Enter");
	await shows(page, ".is-pinned", "hog");
	await page.keyboard.press("?");
	await shows(page, "#help", "Zoom to the selection");
	await page.keyboard.press("Escape");
});

await claim("the theme is the system's, until the button changes it", async () => {
	const corner = () =>
		page.locator("#lanes").evaluate((canvas) => canvas.getContext("2d").getImageData(50, 0, 1, 1).data[1]);
	await page.emulateMedia({ colorScheme: "dark" });
	await eventually(async () => assert((await corner()) < 100));
	await page.click("#theme");
	await eventually(async () => assert((await corner()) > 150 && (await addressed(page, "theme")) === "light"));
});

await claim("an address that makes no sense still opens", async () => {
	await goTo(page, "view=9_1&span=x&item=7_99999_0_5&capture=9&panel=comparison&pin=3:4&pin=%&weight=none");
	await agreesWith(page, summary, ["cpus"]);
});

await finish();
