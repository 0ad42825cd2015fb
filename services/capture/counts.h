/* The one place where a reader's records are counted. */
#pragma once

#include "capture/record.h"
#include "capture/totals.h"

/** Start from KES_COUNTS_INIT. */
struct kes_counts {
	struct kes_totals totals;  // of the records alone: nothing comes from the session's facts
	uint64_t out_of_order;
	KES_VEC(uint64_t) by_kind;
	KES_VEC(uint64_t) by_stream;  // events, and their copies
	struct kes_map heap_index;
	KES_VEC(struct kes_heap_total) heaps;  // the last of each that has not ended
};

#define KES_COUNTS_INIT ((struct kes_counts){ .totals = { .first_time = UINT64_MAX, .lost_is_exact = true } })

/** For kes_counts_add(): any record that is not simply an event. */
void kes_counts_add_other(struct kes_totals *totals, const struct kes_record *record);

/** For kes_counts_add(): a heap's total. False when memory is out. */
bool kes_counts_add_heap(struct kes_counts *counts, const struct kes_heap_total *total);

/** False when memory is out. */
static inline bool kes_counts_add(struct kes_counts *counts, const struct kes_record *record)
{
	struct kes_totals *totals = &counts->totals;
	const struct kes_kind *kind = record->kind;
	// A log may reach back to before the events, and says nothing of when those were recorded.
	if (!record->is_untimed && !(kind && kes_kind_is_of_log(kind))) {
		counts->out_of_order += kind && record->time < totals->last_time;
		totals->first_time = KES_MIN(totals->first_time, record->time);
		totals->last_time = KES_MAX(totals->last_time, record->time);
	}
	if (kind && kind->counts_as == KES_COUNTS_AS_EVENT)
		totals->events += !record->is_copy;
	else
		kes_counts_add_other(totals, record);
	if (!kind)
		return true;
	if (record->type == KES_RECORD_FAULT && record->sample.is_first_touch)
		totals->first_touches += record->sample.value;
	if (record->type == KES_RECORD_HEAP_TOTAL && !kes_counts_add_heap(counts, &record->heap))
		return false;
	uint64_t *of_kind = KES_VEC_AT_GROWN(&counts->by_kind, kind->index);
	uint64_t *of_stream = KES_VEC_AT_GROWN(&counts->by_stream, record->stream);
	if (!of_kind || !of_stream)
		return false;
	*of_kind += !record->is_copy;
	*of_stream += kind->counts_as == KES_COUNTS_AS_EVENT;
	return true;
}

static inline uint64_t kes_counts_of(const struct kes_counts *counts, const struct kes_kind *kind)
{
	return kind->index < counts->by_kind.count ? counts->by_kind.at[kind->index] : 0;
}

static inline uint64_t kes_counts_of_stream(const struct kes_counts *counts, size_t stream)
{
	return stream < counts->by_stream.count ? counts->by_stream.at[stream] : 0;
}

void kes_counts_free(struct kes_counts *counts);
