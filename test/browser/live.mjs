/* The page of a session. Its arguments are the pid of the relay that carries the link, and those of `kestrace view`. */

import assert from "node:assert/strict";

import { claim, eventually, finish, open, serve, shows } from "./harness.mjs";

const [relay, ...words] = process.argv.slice(2);
const server = await serve(...words);
const page = await open(server.address);

await claim("the events and their table are on the page while the session runs", async () => {
	await shows(page, "#facts", /10.?000 events/);
	await shows(page, "#tables", /Other events.*10.?000/s);
	await shows(page, "#live", "Recording");
	assert.equal(await page.locator("#notices").innerText(), "");
});

await claim("the panels wait for the first event, and that is no error", async () => {
	const early = await open(server.address);
	await early.route("**/api/state*", async (route) => {
		const json = await (await route.fetch()).json();
		json.captures[0].end = 0;
		await route.fulfill({ json });
	});
	await shows(early, "#summary .hint", "Waiting for the first event");
	assert.equal(await early.locator("#summary .is-bad").count(), 0);
	await early.unrouteAll({ behavior: "ignoreErrors" });
	await shows(early, "#tables", "Other events");
	await early.close();
});

await claim("the view can be paused while the recording goes on", async () => {
	await page.click("#pause");
	await shows(page, "#pause", "Follow");
	const facts = await page.innerText("#facts");
	await eventually(async () => assert.notEqual(await page.innerText("#facts"), facts));
});

await claim("a link that drops is shown", async () => {
	process.kill(Number(relay));
	await shows(page, "#live", "Reconnecting");
	await shows(page, "#notices", "the device last answered");
});

await claim("giving up leaves the page with what had come, and says that it is cut short", async () => {
	server.child.kill("SIGINT");
	await shows(page, "#live", "Failed");
	await shows(page, "#notices", "cut short");
	await shows(page, "#facts", /10.?000 events/);
});

await finish();
