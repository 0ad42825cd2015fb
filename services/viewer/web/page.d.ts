/* The types that the page's modules share. What the server answers is in api.d.ts. */

import type * as api from "./api.js";

export interface Interval {
	from: number;
	to: number;
}

/** Names an item of a track. Its time is its capture's. */
export interface ItemKey {
	capture: number;
	track: number;
	lane: number;
	from: number;
}

/** One row of a Lane's columns. Its times are its capture's. */
export interface Item extends Interval {
	capture: number;
	track: api.Track;
	lane: number;
	name: string;
	count: number;
	load: number;
	flags: number;
	value: number | null;
	pid: number | null;
	cpu: number | null;
	stack: number;
	waker: Waker | null;
}

export interface Waker {
	name: string;
	pid: number | null;
	cpu: number | null;
	time: number;
	stack: number;
}

export interface FunctionKey {
	name: string;
	module: string;
}

export type PanelName = "summary" | "flame" | "source" | "events" | "comparison";

/** What the user has chosen. The address holds all of it. Its intervals are on the page's axis. */
export interface Choices {
	/** Null for the whole axis. */
	view: Interval | null;
	/** What the panels are of. Null for the whole capture. */
	span: Interval | null;
	/** The moment of a table's row, or of an event. */
	mark: Interval | null;
	selected: ItemKey | null;
	/** Whose panels are shown. */
	capture: number;
	panel: PanelName;
	/** Empty for the first that has any. */
	weight: string;
	isInverted: boolean;
	source: FunctionKey | null;
	search: string;
	onlyLogs: boolean;
	filter: string;
	/** The keys of tracks' rows. */
	pins: string[];
	/** By the key of a group's row, where that is not left to the page. */
	isFolded: Record<string, boolean>;
	/** Empty for the system's. */
	theme: "" | "light" | "dark";
}

export interface PageState extends Choices {
	server: api.State;
	/** For each capture. */
	tracks: api.Track[][];
	/** Why the server's state or its tracks cannot be read; or empty. */
	failure: string;
	/** Whether the view keeps to the end of a live session. */
	isFollowing: boolean;
	/** The selected item, once it is loaded, and the critical path of a wait. */
	item: Item | null;
	path: api.Path | null;
	/** A track to scroll to. */
	revealed: { capture: number; track: api.Track } | null;
	/** Where the pointer is on the axis. */
	pointerTime: number | null;
	/** A span that is still being dragged. */
	draggedSpan: Interval | null;
	palette: Palette;
}

/** The theme's colours, for canvases. */
export interface Palette {
	isDark: boolean;
	font: string;
	surface: string;
	raised: string;
	line: string;
	text: string;
	muted: string;
	accent: string;
	arrow: string;
	bad: string;
	running: string;
	runnable: string;
	blocked: string;
	sleeping: string;
	/** For names, under `text`. */
	fills: string[];
	/** The same hues, strong enough for a line. */
	inks: string[];
}

/** Lets an analysis be ended, and tells how far it is. */
export interface Task {
	signal: AbortSignal;
	onProgress(share: number): void;
}

/** The part of one capture that an analysis is of, in that capture's time. */
export interface Scope {
	capture: number;
	span: Interval | null;
}

export interface ItemWindow extends Interval {
	step: number;
}

export interface EventQuery {
	from: number;
	count: number;
	skip: number;
	search: string;
	onlyLogs: boolean;
	isBefore: boolean;
}

/** Where the answers come from: a server, or the exported page itself. */
export interface Backend {
	hasServer: boolean;
	state(): Promise<api.State>;
	tracks(capture: number): Promise<api.Tracks>;
	items(capture: number, tracks: number[], window: ItemWindow): Promise<api.Items>;
	stacks(capture: number, ids: number[]): Promise<api.Stacks>;
	summary(scope: Scope, top: number, task: Task): Promise<api.Summary>;
	flame(scope: Scope, weight: string, task: Task): Promise<api.Flame>;
	source(scope: Scope, weight: string, key: FunctionKey, task: Task): Promise<api.Source>;
	path(capture: number, pid: number, interval: Interval, task: Task): Promise<api.Path>;
	events(capture: number, query: EventQuery, task: Task): Promise<api.Events>;
	comparison(weight: string, task: Task): Promise<api.Comparison>;
}

export type Store = import("./base/store.js").Store<PageState>;

/** What every part of the page is given. */
export interface Page {
	store: Store;
	backend: Backend;
}
