#include "timeline/levels.h"

#include "base/scope.h"

/* A bucket's width is 1 << this. */
static uint32_t shift_for(uint64_t span_ns)
{
	const uint64_t least_width = span_ns / KES_LEVEL_BUCKETS;
	return least_width ? 64 - (uint32_t)__builtin_clzll(least_width) : 0;
}

static void keep_last_of_each_bucket(struct kes_levels *levels, uint32_t shift)
{
	struct kes_level *at = levels->changes.at;
	size_t kept = 0;
	for (size_t i = 0; i < levels->changes.count; i++)
		if (i + 1 == levels->changes.count || at[i].ns >> shift != at[i + 1].ns >> shift)
			at[kept++] = at[i];
	levels->changes.count = kept;
}

bool kes_levels_add(struct kes_levels *levels, struct kes_level level)
{
	const size_t count = levels->changes.count;
	const struct kes_level last =
		count ? levels->changes.at[count - 1] : (struct kes_level){ 0, levels->first };
	if (level.value == last.value)
		return true;
	level.ns = KES_MAX(level.ns, last.ns);
	const uint32_t shift = shift_for(level.ns);
	if (count && last.ns >> shift == level.ns >> shift) {
		levels->changes.at[count - 1] = level;
		return true;
	}
	if (count == KES_LEVEL_BUCKETS)
		keep_last_of_each_bucket(levels, shift);
	return KES_VEC_PUSH(&levels->changes, level);
}

void kes_level_sum_add(struct kes_level_sum *sum, const struct kes_levels *levels)
{
	const uint32_t shift = shift_for(sum->span_ns);
	double before = (double)levels->first;
	sum->first += before;
	for (size_t i = 0; i < levels->changes.count; i++) {
		const struct kes_level *level = &levels->changes.at[i];
		const uint64_t ns = KES_MIN(level->ns, sum->span_ns);
		sum->buckets[ns >> shift].ns = KES_MAX(sum->buckets[ns >> shift].ns, ns);
		sum->buckets[ns >> shift].change += (double)level->value - before;
		before = (double)level->value;
	}
}
