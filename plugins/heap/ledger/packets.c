#include "heap/ledger/packets.h"

#include "base/scope.h"
#include "sampling/announce.h"

enum {
	PACKET_ROWS = 128
};

struct rows {
	size_t count;
	uint32_t site[PACKET_ROWS];
	uint64_t allocated_bytes[PACKET_ROWS], allocations[PACKET_ROWS], freed_bytes[PACKET_ROWS];
	uint64_t live_bytes[PACKET_ROWS], live_blocks[PACKET_ROWS], live_variance[PACKET_ROWS];
};

static uint64_t rounded(double value)
{
	return value > 0 ? (uint64_t)(KES_MIN(value, 0x1p62) + 0.5) : 0;
}

static int send_sites(const struct kes_ledger *ledger, const struct kes_heap *heap, struct kes_error *err)
{
	struct kes_tracker *tracker = ledger->tracker;
	const uint32_t generation = tracker->processes.label.generation;
	for (struct kes_heap_site *site = heap->changed; site; site = site->next_changed) {
		if (site->sent_generation == generation)
			continue;
		site->sent_generation = generation;
		// Its files have been found already, so the word size does not matter.
		if (site->space)
			KES_TRY(kes_process_announce(&tracker->processes, &site->space->process, sizeof(long),
						     err));
		const struct kes_perf_sample sample = { .time_ns = site->first_ns,
							.pid = heap->totals.origin.pid,
							.value = site->number };
		KES_TRY(kes_site_stack_send(tracker, site->words, site->word_count, sample, err));
	}
	return kes_sample_batch_send(&tracker->batch, err);
}

/* @message has all but its rows. */
static int send_rows(const struct kes_ledger *ledger, Kestrace__HeapChanges message, struct rows *rows,
		     struct kes_error *err)
{
#define COLUMN(name) (message.n_##name = rows->count, message.name = rows->name)
	COLUMN(site);
	COLUMN(allocated_bytes);
	COLUMN(allocations);
	COLUMN(freed_bytes);
	COLUMN(live_bytes);
	COLUMN(live_blocks);
	COLUMN(live_variance);
#undef COLUMN
	rows->count = 0;
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	kes_message_pack(&KES_PACKET(HEAP_CHANGES, heap_changes, &message)->base, &packet);
	KES_TRY(kes_buf_check(&packet, err));
	const struct kes_host *host = ledger->tracker->host;
	return kes_emit_result(
		host->write_data(host, message.time_ns, message.time_ns, packet.data, packet.size), err);
}

static void add_row(struct rows *rows, struct kes_heap_site *site, struct kes_site_figures figures)
{
	const size_t at = rows->count++;
	rows->site[at] = site->number;
	rows->allocated_bytes[at] = figures.allocated_bytes - site->sent.allocated_bytes;
	rows->allocations[at] = rounded(figures.allocations) - rounded(site->sent.allocations);
	rows->freed_bytes[at] = figures.freed_bytes - site->sent.freed_bytes;
	rows->live_bytes[at] = figures.allocated_bytes - figures.freed_bytes;
	rows->live_blocks[at] = rounded(figures.live_blocks);
	rows->live_variance[at] = rounded(figures.live_variance);
	site->sent = figures;
}

/* Sends the changed sites as they are now, or as they were at the heap's peak. */
static int send_moment(const struct kes_ledger *ledger, const struct kes_heap *heap, bool is_peak,
		       bool has_ended, struct kes_error *err)
{
	Kestrace__HeapChanges last = KESTRACE__HEAP_CHANGES__INIT;
	const struct kes_heap_origin *origin = &heap->totals.origin;
	KES_SET(&last, time_ns, ledger->sent_ns);
	KES_SET(&last, pid, origin->pid);
	KES_SET(&last, heap, heap->totals.number);
	KES_SET(&last, since_ns, KES_MIN(origin->since_ns, ledger->sent_ns));
	KES_SET(&last, method, origin->method);
	KES_SET(&last, total_live_bytes, is_peak ? heap->peak_bytes : kes_heap_live_bytes(heap));
	last.has_is_from_start = last.is_from_start = origin->is_from_start;
	last.has_lost_calls = (last.lost_calls = heap->lost_calls) != 0;
	last.has_lost_bytes = (last.lost_bytes = heap->lost_bytes) != 0;
	Kestrace__HeapChanges earlier = last;
	KES_SET(&earlier, is_continued, true);
	last.has_has_ended = last.has_ended = has_ended;
	struct rows rows;
	rows.count = 0;
	for (struct kes_heap_site *site = heap->changed; site; site = site->next_changed) {
		const struct kes_site_figures figures =
			is_peak && site->peak_number == heap->peak_number ? site->at_peak : site->now;
		if (is_peak && figures.allocations == site->sent.allocations &&
		    figures.freed_bytes == site->sent.freed_bytes)
			continue;
		if (rows.count == PACKET_ROWS)
			KES_TRY(send_rows(ledger, earlier, &rows, err));
		add_row(&rows, site, figures);
	}
	return send_rows(ledger, last, &rows, err);
}

int kes_ledger_send_heap(struct kes_ledger *ledger, struct kes_heap *heap, bool lists_all, bool has_ended,
			 struct kes_error *err)
{
	for (size_t i = 0; lists_all && i < heap->sites.count; i++)
		if (heap->sites.at[i].site->held_blocks)
			kes_site_will_change(heap->sites.at[i].site);
	KES_TRY(send_sites(ledger, heap, err));
	if (heap->has_new_peak && kes_heap_live_bytes(heap) < heap->peak_bytes)
		KES_TRY(send_moment(ledger, heap, true, false, err));
	KES_TRY(send_moment(ledger, heap, false, has_ended, err));
	for (; heap->changed; heap->changed = heap->changed->next_changed)
		heap->changed->has_changed = false;
	heap->has_new_peak = heap->has_news = false;
	heap->was_sent = true;
	heap->sent_ns = ledger->sent_ns;
	heap->listed_ns = lists_all ? ledger->sent_ns : heap->listed_ns;
	return 0;
}
