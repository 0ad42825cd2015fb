/* Keeps work to a 32nd of one CPU, once a first second has been used. That is for every process's first
 * reading. */
#pragma once

#include "base/clock.h"
#include "base/scope.h"

#define KES_BUDGET_ONE_IN 32u
#define KES_BUDGET_FIRST_NS KES_NS_PER_S
#define KES_BUDGET_BURST_NS (100 * KES_NS_PER_MS)

/** All zeros is a new one. */
struct kes_budget {
	uint64_t spent_ns;
	uint64_t repaid_ns;  // the time by which all work so far is within its share
};

static inline void kes_budget_spend(struct kes_budget *budget, uint64_t now_ns, uint64_t cpu_ns)
{
	budget->spent_ns += cpu_ns;
	if (budget->spent_ns > KES_BUDGET_FIRST_NS)
		budget->repaid_ns = KES_MAX(budget->repaid_ns, now_ns) + cpu_ns * KES_BUDGET_ONE_IN;
}

/** The time from which there may be more work. */
static inline uint64_t kes_budget_ready_ns(const struct kes_budget *budget)
{
	return budget->repaid_ns - KES_MIN(budget->repaid_ns, KES_BUDGET_BURST_NS * KES_BUDGET_ONE_IN);
}
