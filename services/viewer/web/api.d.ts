/*
 * What the server answers, as JSON, under api/. An exported page holds the same answers.
 *
 * A time is in nanoseconds from its capture's origin, so that it fits a number exactly. Most requests take
 * `capture`, which counts from 0. A request that fails has a status of 400 or more, and a Failure.
 */

export interface Failure {
	error: string;
}

/** The answer to an analysis that is still running. The page asks again; asking for another span ends it. */
export interface Pending {
	/** From 0 to 1. */
	progress: number;
}

/* api/state */

export interface State {
	captures: Capture[];
	/** Null unless a session is being shown as it records. */
	live: Live | null;
	/** Whether api/comparison has an answer. */
	has_comparison: boolean;
}

export interface Capture {
	name: string;
	device: string;
	/** Time 0 on the capture's own clock, as decimal nanoseconds. `report` and `--from` use that clock. */
	origin_ns: string;
	/** In words, the part of the capture that the page has; empty if it has all. */
	filter: string;
	/** The end of the time axis. It is known before the index is whole, and grows in a live session. */
	end: number;
	/** Tracks are real up to here. */
	indexed_to: number;
	is_indexed: boolean;
	events: number;
	samples: number;
	/** How often the kernel lost events; and how many, unless it did not count them. */
	gaps: number;
	lost: number | null;
	/** It changes whenever api/tracks would, but for `busy_ns`. */
	tracks_revision: number;
	/** Why the capture is not whole, such as a cut or damage; and what else its reader should know. */
	incomplete: string[];
	warnings: string[];
	/** Why indexing ended early. */
	error: string | null;
	/**
	 * Pairs of a time of this capture and the same moment on the page's axis, in order. Between two, and past
	 * the outer ones, the relation is linear. With no pairs, the two are equal.
	 */
	clock: [number, number][];
	/** How far that may be off. Null if the clocks' relation is not known, or there is one capture. */
	clock_error_ns: number | null;
}

export interface Live {
	/** "starting" lasts until the first records can be shown. "failed": the capture lacks the session's end. */
	phase: "starting" | "recording" | "reconnecting" | "ended" | "failed";
	/** What happened, such as why the link dropped; or empty. It may come with any phase. */
	message: string;
	/** Where the capture is saved. */
	file: string;
}

/* api/tracks?capture */

export interface Tracks {
	revision: number;
	/** In the order in which they are shown. Of very many threads only the busiest are here, and a warning says so. */
	tracks: Track[];
}

export type TrackKind =
	| "cpu" // who ran
	| "thread" // its states
	| "interrupts"
	| "slices" // markers, work items, initcalls, system calls and plugins' slices
	| "calls" // of function_graph
	| "samples"
	| "events" // instants that no other track shows, such as probes' hits
	| "counter"
	| "heap"
	| "logs"
	| "triggers"
	| "gaps";

export interface Track {
	id: number;
	kind: TrackKind;
	name: string;
	/** The tracks of a group are next to each other, and fold together: "CPUs", or a process such as "app 312". */
	group: string;
	pid?: number;
	cpu?: number;
	/** How many items can lie above each other. */
	lanes: number;
	/** Running time within the group, to choose which groups open unfolded. */
	busy_ns?: number;
	/** Of a counter or a heap, so far. */
	unit?: string;
	min?: number;
	max?: number;
}

/* api/items?capture&from&to&step&tracks=ID,ID...: `step` is the nanoseconds in a pixel; 0 merges nothing. */

export interface Items {
	/** What the numbers in the columns `name` and `waker_name` stand for. */
	names: string[];
	lanes: Lane[];
}

/**
 * The items of one lane that touch the window, in order, as columns. A lane that has none is left out. Items
 * that are shorter than a step, and start within the same one, are given as one, with the name and the details
 * of the longest; a few from the next step may join them. Steps count from time 0.
 *
 * An instant ends where it starts. A counter's value holds until the next, and the one before the window comes
 * too. A CPU's idle time has no item. A column that is absent has no values.
 */
export interface Lane {
	track: number;
	lane: number;
	from: number[];
	to: number[];
	/** A task, a function, a message, or a thread's state: "Running", "Runnable", "Preempted", "Sleeping", "Blocked"... */
	name: number[];
	/** How many items it stands for. */
	count: number[];
	/** The part of from..to that those cover, from 0 to 1. Of a thread's states, only running covers any. */
	load?: number[];
	/**
	 * 1 for a span that is not known, 2 for an item whose end was not seen, or is yet to come, and 4 for an error
	 * in a log or a system call that failed. An item has the flags of all that it stands for.
	 */
	flags?: number[];
	/** Of a counter: the last value, and the range of those that it stands for. */
	value?: number[];
	min?: number[];
	max?: number[];
	pid?: (number | null)[];
	cpu?: (number | null)[];
	/** For api/stack; 0 for none. */
	stack?: number[];
	/**
	 * Of a sleep, and of the wait that follows it: who ended the sleep, which is a task or an interrupt; and when,
	 * where and from which stack. An item that stands for several has none.
	 */
	waker_name?: (number | null)[];
	waker_pid?: (number | null)[];
	waker_cpu?: (number | null)[];
	waker_time?: (number | null)[];
	waker_stack?: number[];
}

/* api/stacks?capture&ids=ID,ID... */

export interface Stacks {
	/** The innermost frame first. */
	stacks: Record<number, Frame[]>;
}

export interface Frame {
	function: string;
	module: string;
	/** Empty if it is not known. */
	file: string;
	line: number;
	origin: Origin;
}

/** "note" stands for a label that is no function, such as that of missing frames. */
export type Origin = "task" | "user" | "kernel" | "note";

/* api/summary?capture&from&to&top: with no times, the whole capture. It may be Pending. */

export interface Summary {
	/** The lines that `summary` prints before and after its tables. */
	heading: string[];
	notes: string[];
	/** Those that have rows. */
	tables: Table[];
	/** The one that a flame graph has by default comes first. */
	weights: Weight[];
}

export interface Table {
	/** As in `summary --json`, or null. */
	key: string | null;
	title: string;
	columns: Column[];
	rows: Row[];
	/** How many rows there are, with those past `top`. */
	row_count: number;
}

export interface Column {
	/** As in `summary --json`, or empty. */
	key: string;
	title: string;
	/** A bar's value is a percent. */
	kind: "number" | "text" | "bar";
}

export interface Row {
	/** For each column: what `summary` prints, and the number that that stands for, if any. */
	texts: string[];
	values: (number | null)[];
	/** Its worst instance, or else one that is typical. */
	moment: Moment | null;
	histogram?: Bin[];
	stack?: Frame[];
	/** In a table that is a tree. */
	depth?: number;
}

export interface Moment {
	from: number;
	to: number;
	pid: number | null;
	cpu: number | null;
}

export interface Bin {
	from_ns: number;
	to_ns: number;
	count: number;
}

export interface Weight {
	/** As `--weight` takes it. */
	key: string;
	title: string;
	/** "ns", "B", "B/s", or a word such as "samples". */
	unit: string;
	/** 0 if the span has none. */
	total: number;
	/** The flags of `record` that give it. */
	flags: string;
}

/* api/flame?capture&from&to&weight. It may be Pending. */

export interface Flame {
	weight: Weight;
	functions: { name: string; module: string; origin: Origin }[];
	/** The frames, as columns. The first is the root, and each is followed by those that it calls. */
	parent: number[];
	function: number[];
	self: number[];
	/** In a comparison, where `self` is of the new side. */
	old_self?: number[];
}

/* api/source?capture&from&to&weight&function&module. It may be Pending. */

export interface Source {
	function: string;
	weight: Weight;
	files: SourceFile[];
	/** Why there are no files, with the cure; or empty. */
	reason: string;
}

export interface SourceFile {
	path: string;
	/** The function's weight in this file, with what it calls. */
	total: number;
	/** Why the lines have no text, with the cure; or empty. */
	reason: string;
	/** In order, with some around those that have weight. */
	lines: { number: number; text: string | null; self: number; total: number }[];
}

/* api/path?capture&pid&from&to: the critical path of that thread between those times. It may be Pending. */

export interface Path {
	steps: Step[];
	/** The sums of those that are alike, the largest first. */
	totals: Table;
	notes: string[];
}

export interface Step {
	from: number;
	to: number;
	/** As in `path --json`. */
	state: string;
	cause: string;
	/** What the thread did, as `path` words it; or empty. */
	detail: string;
	comm: string;
	pid: number | null;
	/** Its line of the user's own code, or empty. */
	line: string;
}

/*
 * api/events?capture&from&count&skip&search&logs=1&before=1. It may be Pending.
 * The first `count` records from that time on, less the first `skip`; or with `before`, the last ones before
 * it. `search` is text that a record's task, name or text must hold, in any case. `logs` leaves only log lines.
 */

export interface Events {
	events: Event[];
	has_more: boolean;
}

export interface Event {
	time: number;
	cpu: number | null;
	pid: number | null;
	comm: string;
	name: string;
	/** What `report` prints after the name. */
	text: string;
	/** Of a log line: as in `report --json`. It is null if the line has none, and where lines were lost. */
	level?: string | null;
}

/* api/comparison?weight: the first operand of `view` against the second. It may be Pending. */

export interface Comparison {
	old: string;
	new: string;
	/** The first 1,000, as `diff --json` has them, with words for the page. */
	changes: Change[];
	notes: string[];
	weights: Weight[];
	flame: Flame | null;
}

export interface Change {
	table: string;
	name: string;
	column: string;
	old: number | null;
	new: number | null;
	percent: number | null;
	significant: boolean;
	more_is_worse: boolean;
	/** The interval of the change. Null where `percent` is. */
	low_percent: number | null;
	high_percent: number | null;
	/** With their units, and "/s" for a rate. */
	old_text: string;
	new_text: string;
	/** The name, the row's other keys and its line of source. */
	label: string;
	table_title: string;
}

/**
 * An exported page has this in the element `#capture`, as JSON that is gzipped and then in base64. Its items are
 * not merged, and its analyses are of the exported span.
 */
export interface Exported {
	state: State;
	/** One for each capture. */
	captures: {
		tracks: Tracks;
		items: Items;
		stacks: Stacks;
		summary: Summary;
		/** By weight. */
		flames: Record<string, Flame>;
		events: Event[];
	}[];
}
