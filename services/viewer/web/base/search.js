/**
 * The first index below `count` of which `isReached` is true, or else `count`. It must be true of all later ones.
 * @param {number} count
 * @param {(index: number) => boolean} isReached
 */
export function firstIndex(count, isReached) {
	let low = 0;
	let high = count;
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (isReached(middle)) high = middle;
		else low = middle + 1;
	}
	return low;
}

/**
 * The element with the highest score; the first of several.
 * @template Element
 * @param {Element[]} elements
 * @param {(element: Element) => number} score
 */
export function best(elements, score) {
	/** @type {Element | null} */
	let found = null;
	for (const element of elements) if (found === null || score(element) > score(found)) found = element;
	return found;
}
