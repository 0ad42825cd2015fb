/* Sentences, and lists of labelled values. */

import { make } from "kestrace/base/dom.js";

/** @import { Child } from "kestrace/base/dom.js" */

/**
 * What stands between backquotes is set as code.
 * @param {string} text
 */
export function prose(text) {
	const parts = text.split(/`([^`]+)`/);
	return make("span", "", ...parts.map((part, i) => (i % 2 ? make("code", "", part) : part)));
}

/** @param {[Child, Child][]} entries those without a value are left out */
export function pairs(entries) {
	const given = entries.filter(([, value]) => value);
	return make("dl", "pairs", ...given.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}

/** @param {string[]} lines */
export function notes(lines) {
	return lines.length > 0 && make("div", "notes", ...lines.map((line) => make("p", "", prose(line))));
}
