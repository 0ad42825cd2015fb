/* Runs claims about the viewer's page in Chromium. `in_browser` of test/support/browser.sh starts a script of them. */

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 120_000;

const { chromium } = createRequire(`${process.env.WEB_TOOLS}/`)("playwright-core");
const browser = await chromium.launch({
	executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
	args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
	timeout: PATIENCE_MS,
});
const servers = new Set();
/** What the pages did wrong: exceptions, breaches of their security policy, and requests for anything outside. */
const faults = [];

process.on("exit", () => {
	for (const server of servers) server.kill("SIGKILL");
});

/** Runs kestrace, and returns its output. The status 3 is that of a capture that is not whole. */
export function kestrace(...words) {
	const { status, stdout, stderr } = spawnSync("kestrace", words, { encoding: "utf8", maxBuffer: 1 << 28 });
	assert(status === 0 || status === 3, `kestrace ${words.join(" ")}: status ${status}: ${stderr}`);
	return stdout;
}

/** Starts `kestrace view`. `stop()` interrupts it until it has ended. */
export async function serve(...words) {
	const child = spawn("kestrace", ["view", "--no-browser", ...words], { stdio: ["ignore", "pipe", "pipe"] });
	const server = { child, messages: "", address: "" };
	const ended = once(child, "close").then(() => servers.delete(child));
	servers.add(child);
	child.stderr.on("data", (text) => {
		server.messages += text;
	});
	const lines = createInterface({ input: child.stdout });
	[server.address] = await Promise.race([once(lines, "line"), ended.then(() => [""])]);
	assert(server.address, `kestrace view did not start: ${server.messages}`);
	server.stop = async () => {
		child.kill("SIGINT");
		await ended;
	};
	return server;
}

/** Opens the address in a new window, and returns Playwright's page. */
export async function open(address, options = {}) {
	const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
	const folder = address.split("#")[0];
	page.setDefaultTimeout(PATIENCE_MS);
	page.on("pageerror", (error) => faults.push(error.stack));
	page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
	page.on("request", (request) => {
		if (![folder, "data:", "blob:"].some((start) => request.url().startsWith(start))) faults.push(request.url());
	});
	await page.goto(address);
	return page;
}

/** Repeats the check until it no longer throws, and returns its result. */
export async function eventually(check) {
	for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
		assert.deepEqual(faults, []);
		try {
			return await check();
		} catch (error) {
			if (Date.now() > deadline) throw error;
		}
	}
}

/** Waits until the element's text matches the expression, or includes the string. */
export function shows(page, selector, wanted) {
	return eventually(async () => {
		const texts = await page.locator(`${selector}:visible`).allInnerTexts();
		const text = texts.join("\n");
		assert(
			wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted),
			`${selector}: no ${wanted} in: ${text}`,
		);
		return text;
	});
}

/** Waits until the index is whole, and all that is in sight has been loaded and drawn. */
export function settled(page) {
	return eventually(async () => {
		const busy = await page.evaluate(async () => {
			await new Promise(requestAnimationFrame);
			const waiting = document.querySelectorAll('[aria-busy="true"], #indexing');
			return [...waiting].filter((element) => element.checkVisibility()).map((element) => element.id);
		});
		assert.deepEqual(busy, []);
	});
}

/** Names what `check` shows, and runs it. */
export async function claim(words, check) {
	console.log(`- ${words}`);
	await check();
	assert.deepEqual(faults, []);
}

/** Every script ends with this. */
export async function finish() {
	await browser.close();
	process.exit(0);
}
