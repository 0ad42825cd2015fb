/* Pairs what begins and ends: calls of function_graph, markers, queued work and initcalls. */
#pragma once

#include "timeline/schedule.h"
#include "timeline/stacks.h"

struct kes_slices;

struct kes_slices_setup {
	const struct kes_coverage *coverage;
	const struct kes_observers *observers;
	struct kes_stacks *stacks;
	bool wants_stacks;  // of the calls
};

/** Null when memory is out. */
struct kes_slices *kes_slices_new(const struct kes_slices_setup *setup);
void kes_slices_free(struct kes_slices *slices);

/** False when memory is out. */
bool kes_slices_take(struct kes_slices *slices, const struct kes_timeline_record *event);
void kes_slices_take_gap(struct kes_slices *slices, const struct kes_record *gap);

/** Ends those that are still open, at their thread's death or else at @end. */
void kes_slices_finish(struct kes_slices *slices, const struct kes_schedule *schedule, uint64_t end);

bool kes_slices_are_open_in(const struct kes_slices *slices, uint32_t pid);
uint64_t kes_slices_cut_by_gaps(const struct kes_slices *slices);
