#include "capture/kes/heap_changes.h"

/* No heap is that large, and so sums of figures do not overflow. */
#define FIGURE_MAX (UINT64_C(1) << 56)

static int check(const Kestrace__HeapChanges *in, struct kes_error *err)
{
	const size_t count = in->n_site;
	if (in->n_allocated_bytes != count || in->n_allocations != count || in->n_freed_bytes != count ||
	    in->n_live_bytes != count || in->n_live_blocks != count ||
	    (in->n_live_variance && in->n_live_variance != count))
		return kes_fail(err, -EBADMSG, "the columns of a heap's changes differ in length");
	uint64_t all_bits = in->total_live_bytes | in->lost_bytes | in->lost_calls;
	for (size_t i = 0; i < count; i++)
		all_bits |= in->allocated_bytes[i] | in->allocations[i] | in->freed_bytes[i] |
			    in->live_bytes[i] | in->live_blocks[i];
	if (all_bits >= FIGURE_MAX)
		return kes_fail(err, -EBADMSG, "a heap has an impossible size");
	return in->heap && in->pid ? 0 : kes_fail(err, -EBADMSG, "a heap has no number or no process");
}

int kes_heap_changes_unpack(const Kestrace__HeapChanges *in, const struct kes_heap_sites *sites,
			    int (*take)(void *context, struct kes_record *record, struct kes_error *err),
			    void *context, struct kes_error *err)
{
	KES_TRY(check(in, err));
	const uint64_t since_ns = KES_MIN(in->since_ns, in->time_ns);
	struct kes_record record = {
		.type = KES_RECORD_ALLOCATION, .cpu = KES_NO_CPU, .pid = in->pid, .session_ns = in->time_ns
	};
	for (size_t i = 0; i < in->n_site; i++) {
		record.allocation = (struct kes_allocation){
			.heap = in->heap,
			.site_number = in->site[i],
			.since_ns = since_ns,
			.site = kes_heap_sites_find(sites, in->site[i]),
			.allocated_bytes = in->allocated_bytes[i],
			.allocations = in->allocations[i],
			.freed_bytes = in->freed_bytes[i],
			.live_bytes = in->live_bytes[i],
			.live_blocks = in->live_blocks[i],
			.live_variance = in->n_live_variance ? (double)in->live_variance[i] * 1024 * 1024 : 0
		};
		KES_TRY(take(context, &record, err));
	}
	if (in->is_continued)
		return 0;
	record.type = KES_RECORD_HEAP_TOTAL;
	record.heap = (struct kes_heap_total){ .heap = in->heap,
					       .since_ns = since_ns,
					       .live_bytes = in->total_live_bytes,
					       .lost_bytes = in->lost_bytes,
					       .lost_calls = in->lost_calls,
					       .is_from_start = in->is_from_start,
					       .is_by_uprobes = in->method == KESTRACE__HEAP_METHOD__UPROBES,
					       .has_ended = in->has_ended };
	return take(context, &record, err);
}
