/*
 * The critical path: it turns an interval of a thread into steps that add up to exactly that interval. It
 * goes backwards from the end, and moves to the waker at each wake-up by a task. A sleep that an interrupt
 * ends is the sleeper's own step. So is what remains of one whose waker has no known past, or is a worker
 * that an interrupt woke.
 */
#pragma once

#include "analysis/path/causes.h"

struct kes_path_query {
	uint32_t pid;
	uint64_t link;  // to a piece of that thread which ends at @to or later; or to its last
	uint64_t from, to;
	// It stays on a waker past the start of the wait, unless that is for a lock. Otherwise it returns
	// there.
	bool stays_on_wakers;
	bool is_of_boot;     // it goes back to the kernel's first event
	uint64_t arguments;  // the thread's at @to, if those are newer than the piece's; or 0
};

/** Gets each step, the last first. Neighbours that differ only in their times are one step. */
struct kes_step_sink {
	void (*take)(struct kes_step_sink *sink, const struct kes_step *step);
};

int kes_path_walk(struct kes_history *history, const struct kes_path_query *query, struct kes_step_sink *sink,
		  struct kes_error *err);
