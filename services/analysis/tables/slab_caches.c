/* Which of the kernel's slab caches grew? */
#include "analysis/analysis.h"
#include "base/intern.h"
#include "timeline/memory_counters.h"

struct cache {
	const char *name;
	uint64_t first_bytes, last_bytes, peak_bytes;
	uint64_t peak_time;
};

struct slab_caches {
	struct kes_analysis analysis;
	struct kes_intern keys;
	struct kes_pool names;
	KES_VEC(struct cache) all;
};

/* The last size before the window is the one that the window starts with. */
static void take_counter(struct slab_caches *caches, const struct kes_record *record, bool is_earlier)
{
	struct kes_memory_counter counter;
	if (!kes_slab_counter_read(record, &counter))
		return;
	struct cache *cache =
		KES_INTERN_ITEM(&caches->keys, &caches->all, counter.name,
				(struct cache){ .name = kes_pool_text(&caches->names, counter.name),
						.first_bytes = counter.bytes });
	caches->analysis.failed |= !cache || caches->names.failed;
	if (!cache)
		return;
	if (is_earlier) {
		cache->first_bytes = cache->peak_bytes = counter.bytes;
		cache->peak_time = kes_timeline_filter(caches->analysis.timeline)->from;
	}
	cache->last_bytes = counter.bytes;
	if (!cache->peak_time || counter.bytes > cache->peak_bytes)
		cache->peak_time = record->time;
	cache->peak_bytes = KES_MAX(cache->peak_bytes, counter.bytes);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	if (taken->record->type == KES_RECORD_COUNTER)
		take_counter(state, taken->record, false);
}

static void on_earlier_counter(void *state, const struct kes_record *record)
{
	take_counter(state, record, true);
}

static void finish(void *state)
{
	const struct slab_caches *caches = state;
	for (size_t i = 0; i < caches->all.count; i++) {
		const struct cache *cache = &caches->all.at[i];
		const struct kes_row row = {
			.rank = UINT64_MAX / 2 + cache->last_bytes - cache->first_bytes,
			.is_notable = cache->last_bytes > cache->first_bytes,
			.moment = kes_moment_at(cache->peak_time, 0),
			.cells = { kes_change_cell(cache->first_bytes, cache->last_bytes),
				   kes_number_cell(cache->last_bytes), kes_number_cell(cache->peak_bytes),
				   kes_text_cell(cache->name) }
		};
		kes_table_add(caches->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct slab_caches *caches = state;
	kes_intern_free(&caches->keys);
	kes_pool_free(&caches->names);
	KES_VEC_FREE(&caches->all);
}

static const struct kes_column columns[] = {
	{ "growth_bytes", "growth", KES_COLUMN_BYTE_CHANGE, KES_ROLE_DETAIL },
	{ "bytes", "size", KES_COLUMN_BYTES, KES_ROLE_LEVEL },
	{ "peak_bytes", "peak", KES_COLUMN_BYTES, KES_ROLE_DETAIL },
	{ "name", "cache", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_slab_caches = {
	.layouts = { { "slab_caches", "Slab caches that grew", columns, KES_SCREEN_ONLY_NOTABLE } },
	.state_size = sizeof(struct slab_caches),
	.observer = { .on_record = on_record, .on_earlier_counter = on_earlier_counter },
	.finish = finish,
	.free = free_state,
};
