/* A timeline's stacks, with weights: how many samples ended in each, or how long tasks were blocked there. */
#pragma once

#include "timeline/timeline.h"

enum kes_weight {
	KES_WEIGHT_SAMPLES,
	KES_WEIGHT_GRAPH,    // nanoseconds in a function itself
	KES_WEIGHT_STACKS,   // events
	KES_WEIGHT_OFF_CPU,  // nanoseconds blocked
	KES_WEIGHT_IO,       // nanoseconds in system calls on files, without waits for input
	KES_WEIGHT_LIVE,     // bytes of the heap, as are the next two
	KES_WEIGHT_ALLOCATED,
	KES_WEIGHT_PEAK,
	KES_WEIGHT_GROWTH,  // bytes a second, of steady growth
	KES_WEIGHT_BLOCKS,  // that are live
	KES_WEIGHT_ALLOCATIONS,
	KES_WEIGHT_FAULTS,
	KES_WEIGHT_WAKERS,   // nanoseconds blocked, by the stack that ended the sleep
	KES_WEIGHT_LOCKS,    // nanoseconds of waiting for a lock
	KES_WEIGHT_HOLDERS,  // the same, by the stacks that let go
	KES_WEIGHT_COUNT,
};

static inline bool kes_weight_is_of_heap(enum kes_weight weight)
{
	return weight >= KES_WEIGHT_LIVE && weight <= KES_WEIGHT_ALLOCATIONS;
}

struct kes_profile;

/**
 * It observes @timeline, and counts the tasks and CPUs that its filter wants. Neither may be freed while that
 * runs.
 */
int kes_profile_new(struct kes_timeline *timeline, struct kes_profile **out, struct kes_error *err);

/** Reads a capture that is of folded stacks, and takes their weights as @weight. */
int kes_profile_read_folded(struct kes_capture *capture, enum kes_weight weight, struct kes_profile **out,
			    struct kes_error *err);

void kes_profile_free(struct kes_profile *profile);
KES_DEFINE_AUTO(profile, struct kes_profile, kes_profile_free)

/** Fails if memory ran out while it observed. */
int kes_profile_check(const struct kes_profile *profile, struct kes_error *err);

const struct kes_stack_tree *kes_profile_stacks(const struct kes_profile *profile);

/** Of the stacks that end at @stack; and of all. */
uint64_t kes_profile_weight(const struct kes_profile *profile, enum kes_weight weight, uint32_t stack);
uint64_t kes_profile_total(const struct kes_profile *profile, enum kes_weight weight);

/** The weight that is shown unless the user names one; KES_WEIGHT_COUNT if it has none. */
enum kes_weight kes_usual_weight(const struct kes_profile *profile);

/** How many page faults a record stands for, if the filter wants it. */
uint64_t kes_wanted_faults(const struct kes_timeline *timeline, const struct kes_timeline_record *taken);

struct kes_function_weight {
	uint64_t self, total;  // a recursive function counts once
};

/**
 * One for each of the stacks' functions, inlined ones too, in their order. The caller frees it. Null when
 * memory is out.
 */
struct kes_function_weight *kes_profile_by_function(const struct kes_profile *profile,
						    enum kes_weight weight);
