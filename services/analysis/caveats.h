/*
 * What limits any answer from a timeline. Each of these adds a sentence for each such thing, after the last
 * record.
 */
#pragma once

#include "analysis/profile.h"

/** Fails if the timeline has no switches. */
int kes_require_switches(const struct kes_timeline *timeline, struct kes_error *err);

/** Fails, for a filter that has matched no task. @when is empty, or words that start with a blank. */
int kes_fail_no_such_task(const char *when, struct kes_error *err);

void kes_caveats_of_schedule(const struct kes_timeline *timeline, struct kes_notes *notes);
void kes_caveats_of_samples(const struct kes_timeline *timeline, const struct kes_profile *profile,
			    struct kes_notes *notes);

/** Of the processes' heaps, and of the first touches that stand in for some. */
void kes_caveats_of_heaps(const struct kes_timeline *timeline, struct kes_notes *notes);

/** Of the stacks of events, system calls, page faults and allocations. */
void kes_caveats_of_user_stacks(const struct kes_timeline *timeline, struct kes_notes *notes);
