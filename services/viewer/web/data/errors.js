/** What was asked for cannot be had here, though nothing went wrong. Its message has the cure. */
export class Unavailable extends Error {}

/** @param {unknown} error */
export function messageOf(error) {
	return error instanceof Error ? error.message : String(error);
}
