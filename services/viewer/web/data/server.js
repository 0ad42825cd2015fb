/* The answers of `kestrace view`. */

/** @import { Backend, Scope, Task } from "kestrace/page.js" */
/** @typedef {Record<string, string | number | boolean | undefined>} Parameters */

const RETRY_MS_MAX = 100;
const GONE = "kestrace view has ended, or cannot be reached. Run it again, and open the address that it prints.";

/**
 * @param {string} name
 * @param {Parameters} parameters those that are empty or false are left out
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} what api.d.ts says
 */
async function ask(name, parameters, signal) {
	const query = Object.entries(parameters)
		.filter(([, value]) => value !== undefined && value !== false && value !== "")
		.map(([key, value]) => `${key}=${value === true ? 1 : encodeURIComponent(String(value))}`);
	let response;
	let text;
	try {
		response = await fetch(`api/${name}?${query.join("&")}`, { signal, cache: "no-store" });
		text = await response.text();
	} catch (error) {
		throw signal?.aborted ? error : new Error(GONE);
	}
	if (response.ok) return JSON.parse(text);
	const isJson = response.headers.get("Content-Type")?.includes("json");
	throw new Error(isJson ? JSON.parse(text).error : `The server answered ${response.status}: ${text}`);
}

/**
 * Asks until the answer is no longer pending.
 * @param {string} name
 * @param {Parameters} parameters
 * @param {Task} task
 */
async function analyse(name, parameters, task) {
	for (let delay = 10; ; delay = Math.min(2 * delay, RETRY_MS_MAX)) {
		const answer = await ask(name, parameters, task.signal);
		if (!("progress" in answer)) return answer;
		task.onProgress(answer.progress);
		await new Promise((resolve) => setTimeout(resolve, delay));
	}
}

/** @param {Scope} scope */
function within({ capture, span }) {
	return { capture, from: span?.from, to: span?.to };
}

/** @returns {Backend} */
export function openServer() {
	return {
		hasServer: true,
		state: () => ask("state", {}),
		tracks: (capture) => ask("tracks", { capture }),
		items: (capture, tracks, { from, to, step }) =>
			ask("items", { capture, from, to, step, tracks: tracks.join(",") }),
		stacks: (capture, ids) => ask("stacks", { capture, ids: ids.join(",") }),
		summary: (scope, top, task) => analyse("summary", { ...within(scope), top }, task),
		flame: (scope, weight, task) => analyse("flame", { ...within(scope), weight }, task),
		source: (scope, weight, { name, module }, task) =>
			analyse("source", { ...within(scope), weight, function: name, module }, task),
		path: (capture, pid, { from, to }, task) => analyse("path", { capture, pid, from, to }, task),
		events: (capture, { from, count, skip, search, onlyLogs, isBefore }, task) =>
			analyse("events", { capture, from, count, skip, search, logs: onlyLogs, before: isBefore }, task),
		comparison: (weight, task) => analyse("comparison", { weight }, task),
	};
}
