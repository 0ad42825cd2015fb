#include "timeline/heaps.h"

#include "timeline/memory_counters.h"

/*
 * A new peak copies nothing. It starts an epoch, and a site saves its level when it first changes in that. A
 * site that has not changed since the peak still has its level of then.
 */
struct site_state {
	uint64_t epoch;  // in which its @peak_bytes was saved; 0 for none
	uint64_t group;  // of its last row
};

struct heap {
	uint32_t number, pid;
	uint64_t since_ns, name_ns;   // on the session's clock
	struct kes_heap_total total;  // the last
	uint64_t groups;              // that have ended
	bool has_open_group;
	uint64_t group_change;  // of the rows since the last total. It wraps around if they have freed
	bool has_peak;
	uint64_t peak_bytes, epoch;
	uint64_t last_allocation;
	bool has_older_heap;
	struct kes_levels older_heap;
	uint64_t older_heap_ns;  // its last reading
	struct kes_map site_index;
	KES_VEC(struct kes_site_usage) sites;
	KES_VEC(struct site_state) states;  // of those
};

struct kes_heaps {
	struct kes_heaps_setup setup;
	struct kes_map index;
	KES_VEC(struct heap) all;
	struct kes_map number_of_pid;  // of the heaps that were joined late
};

struct kes_heaps *kes_heaps_new(const struct kes_heaps_setup *setup)
{
	struct kes_heaps *heaps = malloc(sizeof(*heaps));
	if (heaps)
		*heaps = (struct kes_heaps){ .setup = *setup };
	return heaps;
}

static void free_sites(struct heap *heap)
{
	for (size_t i = 0; i < heap->sites.count; i++)
		KES_VEC_FREE(&heap->sites.at[i].levels.changes);
	KES_VEC_FREE(&heap->sites);
	KES_VEC_FREE(&heap->states);
	KES_VEC_FREE(&heap->older_heap.changes);
	kes_map_free(&heap->site_index);
}

void kes_heaps_free(struct kes_heaps *heaps)
{
	for (size_t i = 0; i < heaps->all.count; i++)
		free_sites(&heaps->all.at[i]);
	KES_VEC_FREE(&heaps->all);
	kes_map_free(&heaps->index);
	kes_map_free(&heaps->number_of_pid);
	free(heaps);
}

/* Null when memory is out. */
static struct heap *heap_of(struct kes_heaps *heaps, const struct kes_record *record)
{
	const bool is_total = record->type == KES_RECORD_HEAP_TOTAL;
	const uint32_t number = is_total ? record->heap.heap : record->allocation.heap;
	const uint64_t since_ns = is_total ? record->heap.since_ns : record->allocation.since_ns;
	if (is_total && !record->heap.is_from_start &&
	    !kes_map_put(&heaps->number_of_pid, record->pid, number))
		return NULL;
	return KES_MAP_ITEM(&heaps->index, &heaps->all, number,
			    (struct heap){ .number = number,
					   .pid = record->pid,
					   .since_ns = since_ns,
					   .name_ns = since_ns,
					   .total.is_from_start = true,
					   .epoch = 1 });
}

static void remove_heap(struct kes_heaps *heaps, struct heap *heap)
{
	kes_map_remove(&heaps->number_of_pid, heap->pid);
	free_sites(heap);
	KES_MAP_REMOVE_ITEM(&heaps->index, &heaps->all, number, heap);
}

static uint64_t start_of(const struct kes_heaps *heaps, const struct heap *heap, uint64_t window_from)
{
	return KES_MAX(kes_facts_record_time(heaps->setup.coverage->facts, heap->since_ns), window_from);
}

static uint64_t less_or_zero(uint64_t amount, uint64_t part)
{
	return amount - KES_MIN(amount, part);
}

/* A new one has the level that it had before this row, which is not 0 in an excerpt. Null when memory is out.
 */
static struct kes_site_usage *site_of(struct kes_heaps *heaps, struct heap *heap,
				      const struct kes_record *record)
{
	const struct kes_allocation *row = &record->allocation;
	size_t index;
	if (kes_map_get(&heap->site_index, row->site_number, &index))
		return &heap->sites.at[index];
	// By the time of a row, an exec may have renamed the process.
	struct kes_record first_call = *record;
	first_call.session_ns = KES_MIN(KES_MAX(row->site->session_ns, heap->since_ns), record->session_ns);
	first_call.time = kes_facts_record_time(heaps->setup.coverage->facts, first_call.session_ns);
	heap->name_ns = KES_MAX(heap->name_ns, first_call.session_ns);
	const uint64_t level = less_or_zero(row->live_bytes + row->freed_bytes, row->allocated_bytes);
	const double part =
		row->live_bytes ? (double)KES_MIN(level, row->live_bytes) / (double)row->live_bytes : 0;
	const struct kes_site_usage site = {
		.stack = heaps->setup.stack_of(heaps->setup.context, &first_call),
		.is_mapping = row->site->sample.is_mapping,
		.figures = { .live_bytes = level,
			     .live_blocks = (uint64_t)(part * (double)row->live_blocks),
			     .live_variance = part * row->live_variance },
		.levels.first = level
	};
	return KES_VEC_AT_GROWN(&heap->states, heap->sites.count)
		       ? KES_MAP_ITEM(&heap->site_index, &heap->sites, row->site_number, site)
		       : NULL;
}

static void set_live(struct heap *heap, struct kes_site_usage *site, const struct kes_allocation *row)
{
	site->figures.live_bytes = row->live_bytes;
	site->figures.live_blocks = row->live_blocks;
	site->figures.live_variance = row->live_variance;
	heap->states.at[site - heap->sites.at].group = heap->groups + 1;
	heap->has_open_group = true;
}

static void save_peak(struct heap *heap, size_t index)
{
	if (heap->states.at[index].epoch != heap->epoch)
		heap->sites.at[index].figures.peak_bytes = heap->sites.at[index].figures.live_bytes;
	heap->states.at[index].epoch = heap->epoch;
}

static void end_group(struct heap *heap, const struct kes_heap_total *total)
{
	heap->total = *total;
	heap->groups++;
	heap->has_open_group = false;
	heap->group_change = 0;
}

bool kes_heaps_take_earlier(struct kes_heaps *heaps, const struct kes_record *record)
{
	struct heap *heap = heap_of(heaps, record);
	if (heap && record->type == KES_RECORD_HEAP_TOTAL) {
		end_group(heap, &record->heap);
		if (record->heap.has_ended)
			remove_heap(heaps, heap);
		return true;
	}
	struct kes_site_usage *site = heap ? site_of(heaps, heap, record) : NULL;
	if (!site)
		return false;
	set_live(heap, site, &record->allocation);
	site->levels.first = site->figures.live_bytes;
	return true;
}

static bool take_row(struct kes_heaps *heaps, struct heap *heap, const struct kes_record *record,
		     uint64_t from)
{
	const struct kes_allocation *row = &record->allocation;
	struct kes_site_usage *site = site_of(heaps, heap, record);
	if (!site)
		return false;
	save_peak(heap, (size_t)(site - heap->sites.at));
	heap->group_change += row->live_bytes - site->figures.live_bytes;
	set_live(heap, site, row);
	site->figures.allocated_bytes += row->allocated_bytes;
	site->figures.allocations += row->allocations;
	site->figures.freed_bytes += row->freed_bytes;
	if (row->allocated_bytes)
		heap->last_allocation = record->time;
	return kes_levels_add(&site->levels,
			      (struct kes_level){ less_or_zero(record->time, from), row->live_bytes });
}

static void take_total(struct heap *heap, const struct kes_heap_total *total)
{
	// The level at which the window starts may be its peak.
	const int64_t before = (int64_t)(total->live_bytes - heap->group_change);
	if (!heap->has_peak)
		heap->peak_bytes = (uint64_t)KES_MAX(before, 0);
	heap->has_peak = true;
	if (total->live_bytes > heap->peak_bytes) {
		heap->peak_bytes = total->live_bytes;
		heap->epoch++;
	}
	end_group(heap, total);
}

/* If the last group's sites have all that is live, the others' blocks were freed, in rows that may be gone.
 */
static bool clear_freed_sites(struct heap *heap, uint64_t span_ns)
{
	uint64_t listed_bytes = 0;
	for (size_t i = 0; i < heap->sites.count; i++)
		listed_bytes +=
			heap->states.at[i].group == heap->groups ? heap->sites.at[i].figures.live_bytes : 0;
	if (!heap->groups || heap->has_open_group || listed_bytes != heap->total.live_bytes)
		return true;
	for (size_t i = 0; i < heap->sites.count; i++) {
		struct kes_site_usage *site = &heap->sites.at[i];
		if (heap->states.at[i].group == heap->groups || !site->figures.live_bytes)
			continue;
		site->figures.live_bytes = site->figures.live_blocks = 0;
		site->figures.live_variance = 0;
		if (!kes_levels_add(&site->levels, (struct kes_level){ span_ns, 0 }))
			return false;
	}
	return true;
}

/* Compares the sites' sum with the device's total, and adds a site for what they lack. */
static bool account_for_total(struct kes_heaps *heaps, struct heap *heap, struct kes_heap_usage *usage)
{
	uint64_t live_bytes = 0, peak_bytes = 0;
	for (size_t i = 0; i < heap->sites.count; i++) {
		live_bytes += heap->sites.at[i].figures.live_bytes;
		peak_bytes += heap->sites.at[i].figures.peak_bytes;
	}
	const uint64_t total = heap->total.live_bytes + heap->group_change;
	if (!heap->groups || (int64_t)total < 0)
		return true;
	usage->excess_bytes = less_or_zero(live_bytes, total);
	struct kes_site_usage rest = {
		.is_remainder = true,
		.figures = { .live_bytes = less_or_zero(total, live_bytes),
			     .peak_bytes =
				     less_or_zero(heap->has_peak ? heap->peak_bytes : total, peak_bytes) }
	};
	if (!rest.figures.live_bytes && !rest.figures.peak_bytes)
		return true;
	rest.stack = kes_stacks_missing(heaps->setup.stacks, heap->pid, heap->name_ns, KES_NOT_IN_CAPTURE);
	return KES_VEC_PUSH(&heap->sites, rest);
}

static bool tell(struct kes_heaps *heaps, struct heap *heap, uint64_t window_from, uint64_t to)
{
	const uint64_t from = start_of(heaps, heap, window_from);
	struct kes_heap_usage usage = { .task = { heap->pid, KES_NO_PRIORITY,
						  kes_facts_record_time(heaps->setup.coverage->facts,
									heap->name_ns) },
					.from = from,
					.to = KES_MAX(from, to),
					.last_allocation = heap->last_allocation,
					.total = heap->total,
					.older_heap = &heap->older_heap,
					.older_heap_ns = heap->older_heap_ns };
	for (size_t i = 0; i < heap->sites.count; i++)
		save_peak(heap, i);
	if (!clear_freed_sites(heap, usage.to - from) || !account_for_total(heaps, heap, &usage))
		return false;
	usage.sites = heap->sites.at;
	usage.site_count = heap->sites.count;
	KES_NOTIFY(heaps->setup.observers, on_heap, &usage);
	return true;
}

bool kes_heaps_take(struct kes_heaps *heaps, const struct kes_record *record, uint64_t from)
{
	struct heap *heap = heap_of(heaps, record);
	if (!heap)
		return false;
	if (record->type == KES_RECORD_ALLOCATION)
		return take_row(heaps, heap, record, start_of(heaps, heap, from));
	take_total(heap, &record->heap);
	if (!record->heap.has_ended)
		return true;
	const bool is_told = tell(heaps, heap, from, record->time);
	remove_heap(heaps, heap);
	return is_told;
}

/* In an excerpt, a site's first row may come after the window, and show what it had within it. */
bool kes_heaps_take_later(struct kes_heaps *heaps, const struct kes_record *record)
{
	const struct kes_allocation *row = &record->allocation;
	if (record->type != KES_RECORD_ALLOCATION || !heaps->setup.coverage->facts->excerpt.earlier_bytes ||
	    row->live_bytes + row->freed_bytes <= row->allocated_bytes ||
	    !kes_map_get(&heaps->index, row->heap, &(size_t){ 0 }))
		return true;
	struct heap *heap = heap_of(heaps, record);
	return heap && site_of(heaps, heap, record);
}

bool kes_heaps_take_counter(struct kes_heaps *heaps, const struct kes_record *record, uint64_t from)
{
	struct kes_memory_counter counter;
	size_t number, index;
	if (!kes_process_counter_read(record, &counter) || counter.part != KES_MEMORY_OLDER_HEAP ||
	    !kes_map_get(&heaps->number_of_pid, counter.pid, &number) ||
	    !kes_map_get(&heaps->index, number, &index))
		return true;
	struct heap *heap = &heaps->all.at[index];
	const uint64_t ns = less_or_zero(record->time, start_of(heaps, heap, from));
	heap->older_heap_ns = KES_MAX(heap->older_heap_ns, ns);
	if (heap->has_older_heap && ns)
		return kes_levels_add(&heap->older_heap, (struct kes_level){ ns, counter.bytes });
	heap->has_older_heap = true;
	heap->older_heap.first = counter.bytes;
	return true;
}

static int by_number(const void *left, const void *right)
{
	return KES_COMPARE(((const struct heap *)left)->number, ((const struct heap *)right)->number);
}

bool kes_heaps_finish(struct kes_heaps *heaps, uint64_t from, uint64_t to)
{
	bool is_told = true;
	kes_map_clear(&heaps->index);
	KES_VEC_SORT(&heaps->all, by_number);
	for (size_t i = 0; i < heaps->all.count; i++) {
		is_told = is_told && tell(heaps, &heaps->all.at[i], from, to);
		free_sites(&heaps->all.at[i]);
	}
	heaps->all.count = 0;
	return is_told;
}
