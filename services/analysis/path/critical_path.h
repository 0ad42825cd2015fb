/* The critical path of a command, or of one thread's whole time: its steps, their sums, and who it went
 * through. */
#pragma once

#include "analysis/path/step_sums.h"
#include "analysis/path/walk.h"

/** Steps in a row that are one thread's. */
struct kes_stretch {
	uint64_t from, to;
	struct kes_step last;  // which names the task
	uint64_t ns_by_cause[KES_CAUSE_COUNT];
};

/** Of a path's @totals. */
extern const struct kes_table_layout kes_path_layout;

struct kes_critical_path_options {
	size_t top;        // how many stretches are kept
	bool keeps_steps;  // for kes_critical_path_step()
};

/** All zeros is an empty one. It must not move. */
struct kes_critical_path {
	struct kes_step_sink sink;  // first, so that it leads to the rest
	struct kes_history *history;
	struct kes_path_query query;
	struct kes_critical_path_options options;
	uint64_t step_count;
	uint64_t ns_by_state[KES_STEP_BLOCKED + 1];
	uint64_t ns_without_stack[KES_STEP_BLOCKED + 1];
	struct kes_step_sums sums;
	struct kes_table *totals;  // those sums
	uint64_t stretch_count;
	KES_VEC(struct kes_stretch) stretches;  // the longest, in order of time

	struct kes_stretch current;
	struct kes_scratch_file steps;
	bool failed;
};

/**
 * The query for a thread's time between @from and @to. It stays on wakers if the thread is a command: a
 * process that was started while recording, or init.
 */
struct kes_path_query kes_path_query_of(const struct kes_timeline *timeline,
					const struct kes_thread_past *thread, uint64_t from, uint64_t to);

/** The table has all its rows if the steps are kept. @out is to be freed after a failure too. */
int kes_critical_path_find(struct kes_history *history, const struct kes_path_query *query,
			   struct kes_critical_path_options options, struct kes_critical_path *out,
			   struct kes_error *err);

/** In order of time. */
int kes_critical_path_step(struct kes_critical_path *path, uint64_t index, struct kes_step *out,
			   struct kes_error *err);

/** Says what the capture would need to tell more. */
void kes_critical_path_add_notes(const struct kes_critical_path *path, struct kes_notes *notes);

void kes_auto_critical_path(struct kes_critical_path *path);
