/* Picks the thread whose path is wanted: the one that a filter names, or else the recorded command's. */
#pragma once

#include "analysis/path/history.h"

/** Start from { .history, .filter }. The filter's times count too. */
struct kes_subject_thread {
	struct kes_history *history;
	const struct kes_filter *filter;
	struct kes_thread_past best;  // its pid is 0 if there is none
	bool is_named_by_pid;
	uint64_t best_ns;  // within those times
	uint64_t others;   // that the filter names too
};

/** Call it before the timeline is read. */
void kes_subject_thread_watch(struct kes_subject_thread *subject);

/** Call it once the timeline has been read. Of several, it takes one that is named by its own pid, or lived
 * longest. */
void kes_subject_thread_finish(struct kes_subject_thread *subject);
