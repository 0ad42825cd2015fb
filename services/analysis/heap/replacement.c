#include "analysis/heap/replacement.h"

enum {
	// The older heap is counted in pages.
	LOSS_LEAST_BYTES = 16 << 10,
	LOSS_DEVIATIONS = 2,
};

/* Shares of a line's rise. It and the older heap's fall are measured between slightly different times. */
#define NEGLIGIBLE_SHARE 0.1
#define PROVEN_SHARE 0.25

static double level_between(struct kes_level before, struct kes_level after, uint64_t ns)
{
	const double share = (double)(ns - before.ns) / (double)(after.ns - before.ns);
	return (1 - share) * (double)before.value + share * (double)after.value;
}

double kes_replacement_rate(const struct kes_heap_usage *heap, uint64_t from_ns, double live_variance)
{
	const struct kes_levels *older = heap->older_heap;
	// What a program frees on its way out was not replaced.
	const uint64_t end_ns = heap->total.has_ended ? (heap->to - heap->from) / 10 * 9 : UINT64_MAX;
	const size_t earlier = KES_VEC_COUNT_LEADING(&older->changes, i, older->changes.at[i].ns <= from_ns);
	const size_t count = KES_VEC_COUNT_LEADING(&older->changes, i, older->changes.at[i].ns <= end_ns);
	if (count <= earlier)
		return 0;
	const struct kes_level before =
		earlier ? older->changes.at[earlier - 1] : (struct kes_level){ 0, older->first };
	const struct kes_level last = older->changes.at[count - 1];
	const double loss = level_between(before, older->changes.at[earlier], from_ns) - (double)last.value;
	// The older heap is the allocator's memory less the estimate of the live bytes, so it has that error.
	if (loss < (double)LOSS_LEAST_BYTES ||
	    loss * loss < LOSS_DEVIATIONS * LOSS_DEVIATIONS * live_variance)
		return 0;
	const uint64_t until_ns = count < older->changes.count ? last.ns : heap->older_heap_ns;
	return loss * 1e9 / (double)(until_ns - from_ns);
}

double kes_proven_growth(double rise, double replaced)
{
	if (replaced <= NEGLIGIBLE_SHARE * rise)
		return rise;
	return rise - replaced > PROVEN_SHARE * rise ? rise - replaced : 0;
}

double kes_rise_fit(double rise, double all_rises, double replaced)
{
	const double growth = KES_MAX(all_rises - replaced, 0.0);
	return rise <= growth ? rise : growth * growth / rise;
}
