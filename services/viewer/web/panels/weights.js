/* The controls that both flame graphs have: the weight, and which way up. */

import { fill, find, make } from "kestrace/base/dom.js";
import { measure } from "kestrace/base/format.js";
import { pairs, prose } from "kestrace/base/prose.js";

/** @import { Weight } from "kestrace/api.js" */
/** @import { Store } from "kestrace/page.js" */

/**
 * @param {Weight[]} weights
 * @param {string} key
 * @returns {Weight | undefined}
 */
export function chooseWeight(weights, key) {
	return weights.find((weight) => weight.key === key) ?? weights[0];
}

/**
 * What to say in place of a graph that would be empty.
 * @param {Weight[]} weights
 * @param {Weight | undefined} chosen
 * @param {string} where such as "This span"
 */
export function whatToRecord(weights, chosen, where) {
	if (chosen && weights.some(({ total }) => total !== 0))
		return [prose(`${where} has none of this weight. It is recorded by \`kestrace record ${chosen.flags}\`.`)];
	const firsts = weights.filter((weight) => weights.find(({ flags }) => flags === weight.flags) === weight);
	const flags = pairs(firsts.map((weight) => [make("code", "", weight.flags), weight.title]));
	return [prose(`${where} has no stacks. These flags of \`kestrace record\` take them:`), flags];
}

/**
 * Returns what lists the weights.
 * @param {Store} store
 * @param {"flame" | "comparison"} panel
 */
export function bindFlameControls(store, panel) {
	const select = find(`${panel}-weight`, HTMLSelectElement);
	const inverted = find(`${panel}-inverted`, HTMLInputElement);
	select.addEventListener("change", () => store.set({ weight: select.value }));
	inverted.addEventListener("change", () => store.set({ isInverted: inverted.checked }));
	store.watch(["isInverted"], ({ isInverted }) => Object.assign(inverted, { checked: isInverted }));
	/**
	 * @param {Weight[]} weights
	 * @param {Weight | undefined} chosen
	 */
	return (weights, chosen) => {
		const options = weights.map(({ key, title, total, unit }) => {
			const option = make("option", total ? "" : "muted", `${title} (${total ? measure(total, unit) : "none"})`);
			return Object.assign(option, { value: key });
		});
		// A live refresh must not close the open list.
		if (document.activeElement !== select || select.length !== options.length) fill(select, ...options);
		select.value = chosen?.key ?? "";
	};
}
