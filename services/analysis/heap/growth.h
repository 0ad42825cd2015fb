/* Tells a steady rise of live bytes from a cache that has filled, from churn, and from a single step. */
#pragma once

#include "timeline/observer.h"

struct kes_growth {
	double bytes_per_second;  // 0 unless it is steady
	uint64_t from_ns;         // from which it was measured, within the span
};

/** @levels and @figures are the sums of some of @heap's sites. */
struct kes_growth kes_growth_of(const struct kes_heap_usage *heap, const struct kes_level_sum *levels,
				const struct kes_heap_figures *figures);
