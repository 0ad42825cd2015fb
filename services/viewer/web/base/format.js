/* Numbers as text, in the units that `summary` prints. */

/**
 * Three significant digits, in the largest unit that the value reaches.
 * @param {number} value
 * @param {number} factor between two units
 * @param {string[]} units
 */
function scaled(value, factor, units) {
	let size = Math.abs(value);
	let unit = 0;
	for (; size >= factor - 0.5 && unit < units.length - 1; unit++) size /= factor;
	const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
	return `${value < 0 ? "-" : ""}${size.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
	return scaled(ns, 1000, ["ns", "us", "ms", "s"]);
}

/** @param {number} value */
export function number(value) {
	return value.toLocaleString("en-US", Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : {});
}

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
export function counted(count, noun) {
	return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} value
 * @param {string} [unit] "ns", "B", "B/s", or a word
 */
export function measure(value, unit = "") {
	if (unit === "ns") return duration(value);
	if (unit === "B" || unit === "B/s") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]) + unit.slice(1);
	return `${number(value)} ${unit}`.trim();
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
	return whole ? `${((100 * part) / whole).toFixed(1)}%` : "-";
}

/** @param {number} change in percent */
export function signedPercent(change) {
	return `${change > 0 ? "+" : ""}${change.toFixed(1)}%`;
}

/**
 * A time in seconds on a capture's own clock, as `report` prints it and `--from` takes it.
 * @param {string} originNs
 * @param {number} time
 * @param {number} [decimals]
 */
export function timestamp(originNs, time, decimals = 6) {
	const ns = BigInt(originNs) + BigInt(Math.round(time));
	const digits = String(ns < 0n ? -ns : ns).padStart(10, "0");
	const fraction = decimals ? `.${digits.slice(-9).slice(0, decimals)}` : "";
	return `${ns < 0n ? "-" : ""}${digits.slice(0, -9)}${fraction}`;
}

/**
 * @param {string} name
 * @param {number | null} pid
 */
export function task(name, pid) {
	return pid === null ? name : `${name} (${pid})`;
}
