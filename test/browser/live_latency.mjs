/*
 * For test/bench/device_live.sh. Its arguments are the board's shared folder, the first marker's number, how many,
 * and those of `kestrace view`. The time runs from asking the board for a marker until the page has drawn a frame
 * with the items that hold it.
 */

import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { finish, open, serve, shows } from "./harness.mjs";

const [share, first, count, ...words] = process.argv.slice(2);
const server = await serve(...words);
const page = await open(`${server.address}#filter=pings`);
await shows(page, "#live", /recording/i);
await page.evaluate(() => {
	const plainFetch = window.fetch;
	window.drawn = {};
	window.fetch = async (...request) => {
		const response = await plainFetch(...request);
		if (!response.url.includes("api/items")) return response;
		const names = (await response.clone().text()).match(/ping\d+/g) ?? [];
		const note = () => {
			for (const name of names) window.drawn[name] ??= Date.now();
		};
		// The page draws in the next frame, which is on the screen once another begins.
		requestAnimationFrame(() => requestAnimationFrame(note));
		return response;
	};
});

const times = [];
for (let number = Number(first); times.length < Number(count); number++) {
	await sleep(200 + Math.random() * 200);
	const asked = Date.now();
	writeFileSync(`${share}/ask${number}`, "");
	const drawn = await page.waitForFunction((name) => window.drawn[name], `ping${number}`, { polling: 200 });
	times.push((await drawn.jsonValue()) - asked);
}
if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
times.sort((a, b) => a - b);
console.log(`${times[times.length >> 1]} ms | ${times.at(-1)} ms`);
server.child.kill("SIGTERM");
await server.stop();
await finish();
