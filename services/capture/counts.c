#include "capture/counts.h"

/* In a trace.dat from `export`, a gap is a text that starts with its count. */
static uint64_t lost_in(const struct kes_record *record)
{
	if (record->type != KES_RECORD_EVENT)
		return record->type == KES_RECORD_LOG_GAP ? record->log.dropped : record->gap.lost;
	const struct kes_field *field = kes_format_field(record->kind->format, kes_str_of("text"));
	struct kes_str text = kes_field_text(field, &record->event.raw);
	uint64_t count = 0;
	return kes_str_to_u64(kes_str_word(&text), 10, &count) ? count : 0;
}

void kes_counts_add_other(struct kes_totals *totals, const struct kes_record *record)
{
	if (!record->kind) {
		totals->gaps++;
		totals->lost += record->gap.lost;
		totals->lost_is_exact &= record->gap.count == KES_GAP_EXACT;
	} else if (record->kind->counts_as == KES_COUNTS_AS_SAMPLE) {
		totals->samples++;
		totals->not_unwound += record->type == KES_RECORD_SAMPLE &&
				       record->sample.end == KESTRACE__STACK_END__SKIPPED;
	} else if (record->kind->counts_as == KES_COUNTS_AS_LOST_SAMPLES) {
		totals->lost_samples += lost_in(record);
		totals->sampling_pauses += !lost_in(record);
	} else if (record->kind->counts_as == KES_COUNTS_AS_MISSED_READINGS) {
		totals->missed_readings += lost_in(record);
	} else if (record->kind->counts_as == KES_COUNTS_AS_LOG_LINE) {
		totals->log_lines++;
	} else if (record->kind->counts_as == KES_COUNTS_AS_DROPPED_LINES) {
		totals->dropped_lines += lost_in(record);
		totals->uncounted_log_gaps += !lost_in(record);
	}
}

bool kes_counts_add_heap(struct kes_counts *counts, const struct kes_heap_total *total)
{
	struct kes_heap_total *last =
		KES_MAP_ITEM(&counts->heap_index, &counts->heaps, total->heap, (struct kes_heap_total){ 0 });
	if (!last)
		return false;
	counts->totals.heaps += !last->heap;
	counts->totals.heap_live_bytes += total->live_bytes - last->live_bytes;
	counts->totals.heap_lost_calls += total->lost_calls - last->lost_calls;
	counts->totals.heap_lost_bytes += total->lost_bytes - last->lost_bytes;
	*last = *total;
	if (total->has_ended)
		KES_MAP_REMOVE_ITEM(&counts->heap_index, &counts->heaps, heap, last);
	return true;
}

void kes_counts_free(struct kes_counts *counts)
{
	kes_map_free(&counts->heap_index);
	KES_VEC_FREE(&counts->heaps);
	KES_VEC_FREE(&counts->by_kind);
	KES_VEC_FREE(&counts->by_stream);
}
