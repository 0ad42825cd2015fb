/* Adds up a path's steps that are alike: by command, state and cause, by who was in the way, and by own line.
 */
#pragma once

#include "analysis/path/history.h"
#include "analysis/path/step.h"
#include "analysis/stack_sums.h"

/** Start from { .history }. */
struct kes_step_sums {
	struct kes_history *history;
	struct kes_stack_sums sums;
	struct kes_intern kinds;
	KES_VEC(struct kes_step) examples;  // of each kind
	struct kes_buf key, arguments, starters;
	uint64_t arguments_position;  // of those
};

struct kes_step_sum {
	struct kes_step step;  // with the times and the task of the longest, and the faults of all
	uint32_t group;
	uint64_t ns, count;
};

/** Steps of different groups, which are the caller's own, are kept apart. */
void kes_step_sums_add(struct kes_step_sums *sums, const struct kes_step *step, uint32_t group);

/** After the last step. The sums are then in order, the largest first. */
int kes_step_sums_finish(struct kes_step_sums *sums, struct kes_error *err);

static inline size_t kes_step_sums_count(const struct kes_step_sums *sums)
{
	return sums->sums.all.count;
}

struct kes_step_sum kes_step_sums_at(const struct kes_step_sums *sums, size_t index);

void kes_auto_step_sums(struct kes_step_sums *sums);
