/* Which part of the axis is in view, and the ways to move it. */

import { axisOf } from "kestrace/data/clock.js";

/** @import { State } from "kestrace/api.js" */
/** @import { Interval, PageState, Store } from "kestrace/page.js" */

const NARROWEST_NS = 100;
const FOLLOWED_NS = 10e9;
/** What is shown around an instant. */
const AROUND_INSTANT_NS = 1e6;

/** @param {State} server */
export function isRecording({ live }) {
	return live !== null && live.phase !== "ended" && live.phase !== "failed";
}

/** @param {PageState} state */
export function isMoving(state) {
	return state.isFollowing && isRecording(state.server);
}

/**
 * @param {PageState} state
 * @returns {Interval}
 */
export function viewOf(state) {
	const axis = axisOf(state.server.captures);
	if (!isMoving(state)) return state.view ?? axis;
	const width = state.view ? state.view.to - state.view.from : FOLLOWED_NS;
	const from = Math.max(axis.from, axis.to - width);
	return { from, to: from + width };
}

/**
 * @param {PageState} state
 * @param {Interval} wanted
 * @returns {Interval | null} as much of it as lies on the axis, at its width; null for the whole axis
 */
function keptOnAxis(state, wanted) {
	const axis = axisOf(state.server.captures);
	const width = Math.max(NARROWEST_NS, wanted.to - wanted.from);
	if (width >= axis.to - axis.from && !isRecording(state.server)) return null;
	const from = Math.max(axis.from, Math.min((wanted.from + wanted.to - width) / 2, axis.to - width));
	return { from, to: from + width };
}

/**
 * It pauses a live view.
 * @param {Store} store
 * @param {Interval} view
 */
export function setView(store, view) {
	store.set({ view: keptOnAxis(store.state, view), isFollowing: false });
}

/** @param {Store} store */
export function pause(store) {
	if (isMoving(store.state)) store.set({ view: viewOf(store.state), isFollowing: false });
}

/** @param {Store} store */
export function togglePause(store) {
	if (isMoving(store.state)) pause(store);
	else if (isRecording(store.state.server)) store.set({ isFollowing: true, span: null, selected: null, mark: null });
}

/** @param {Store} store */
export function showAll(store) {
	setView(store, axisOf(store.state.server.captures));
}

/**
 * A live view goes on following.
 * @param {Store} store
 * @param {number} factor of the view's width
 * @param {number | null} anchor the time that stays in its place; the middle, if it is not in view
 */
export function zoom(store, factor, anchor) {
	const { from, to } = viewOf(store.state);
	const fixed = anchor !== null && anchor >= from && anchor <= to ? anchor : (from + to) / 2;
	const scale = Math.max(factor, NARROWEST_NS / (to - from));
	const wanted = { from: fixed - (fixed - from) * scale, to: fixed + (to - fixed) * scale };
	store.set({ view: keptOnAxis(store.state, wanted) });
}

/**
 * @param {Store} store
 * @param {number} share of the view's width
 */
export function pan(store, share) {
	const { from, to } = viewOf(store.state);
	const distance = share * (to - from);
	setView(store, { from: from + distance, to: to + distance });
}

/**
 * Zooms to the interval, with some room around it.
 * @param {Store} store
 * @param {Interval} interval
 */
export function zoomTo(store, { from, to }) {
	const margin = to > from ? (to - from) / 2 : AROUND_INSTANT_NS;
	setView(store, { from: from - margin, to: to + margin });
}

/**
 * Pans to the interval, unless some of it is in view.
 * @param {Store} store
 * @param {Interval} interval
 */
export function bringIntoView(store, interval) {
	pause(store);
	const { from, to } = viewOf(store.state);
	if (interval.to >= from && interval.from <= to) return;
	const middle = interval.from > to ? interval.from : interval.to;
	setView(store, { from: middle - (to - from) / 2, to: middle + (to - from) / 2 });
}
