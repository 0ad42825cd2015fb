/* Several captures on one timeline, and the comparison of two. */

import assert from "node:assert/strict";
import { claim, eventually, finish, kestrace, open, serve, shows } from "./harness.mjs";
import { agreesWith, intervalIn, label, near, reportOf, seconds, summaryOf } from "./user.mjs";

await claim("captures of one time lie where their clocks put them, and show their error bound", async () => {
	// Both were recorded on this machine, so their own clock is the truth.
	const [outer, inner] = ["outer.kes", "inner.kes"].map((file) => JSON.parse(kestrace("info", "--json", file)));
	const bound = outer.host_time.error_ns + inner.host_time.error_ns;
	const page = await open(`${(await serve("outer.kes", "inner.kes")).address}#panel=events`);
	await shows(page, ".label.is-capture", /outer\.kes\s+±[\d.]+ .?s/);
	await shows(page, ".label.is-capture", /inner\.kes\s+±[\d.]+ .?s/);
	await page.selectOption("#shown-capture", "inner.kes");
	const [{ ts }] = reportOf("inner.kes");
	await page
		.locator(`#event-rows [title="${seconds(ts)}"]`)
		.first()
		.click();
	near((await intervalIn(page, "mark")).from, ts - outer.from_ns, bound);
	await page.close();
});

const page = await open((await serve("board.kes", "sampled.kes")).address);

await claim("each capture has its own tracks and tables", async () => {
	await agreesWith(page, summaryOf("board.kes"), ["wakeups"]);
	await shows(page, ".label.is-capture", /board\.kes\s+own clock/);
	await label(page, "board.kes").click();
	await label(page, "sampled.kes").waitFor();
	await page.selectOption("#shown-capture", "sampled.kes");
	await agreesWith(page, summaryOf("sampled.kes"), ["hot_functions"]);
});

await claim("the comparison has the changes of `diff`, and the stacks that vanished", async () => {
	const { changes } = JSON.parse(kestrace("diff", "--json", "board.kes", "sampled.kes"));
	const significant = changes.filter((change) => change.significant).slice(0, 200);
	assert(significant.length > 0);
	await page.keyboard.press("5");
	await eventually(async () => {
		const rows = await page.locator("#changes .is-significant").allInnerTexts();
		assert.equal(rows.length, significant.length);
		for (const [i, { name, percent }] of significant.entries())
			assert(rows[i].includes(name) && rows[i].includes(percent?.toFixed(1) ?? ""), rows[i]);
	});
	const frames = page.locator("#comparison .frames");
	const seen = [];
	for (let key = "ArrowDown"; seen.length < 2 || seen.at(-1) !== seen.at(-2); key = "ArrowRight") {
		await frames.press(key);
		seen.push(await page.innerText("#comparison .frame-name"));
	}
	const { samples } = summaryOf("board.kes").tasks.find(({ comm }) => comm === "hog");
	assert(seen.includes(`hog\u2003${samples} samples → 0 samples, vanished`), seen.join("\n"));
});

await finish();
