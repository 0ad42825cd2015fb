/*
 * A quantity's level over time, in bounded memory. Time is cut into at most KES_LEVEL_BUCKETS buckets, whose
 * width doubles as it goes on, and the last level in each is kept. Times count from the start of the span.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

#define KES_LEVEL_BUCKETS 64u

struct kes_level {
	uint64_t ns, value;
};

/** All zeros is a level of 0 throughout. */
struct kes_levels {
	uint64_t first;  // before the first change
	KES_VEC(struct kes_level) changes;
};

/** A time that is earlier than the last counts as the last. False when memory is out. */
bool kes_levels_add(struct kes_levels *levels, struct kes_level level);

/** The sum of several quantities over one span. Start from { .span_ns }. */
struct kes_level_sum {
	uint64_t span_ns;
	double first;
	struct {
		uint64_t ns;  // of its last change
		double change;
	} buckets[KES_LEVEL_BUCKETS];
};

void kes_level_sum_add(struct kes_level_sum *sum, const struct kes_levels *levels);
