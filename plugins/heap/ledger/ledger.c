#include "heap/ledger/ledger.h"

#include "base/clock.h"
#include "base/scope.h"
#include "heap/ledger/packets.h"
#include "sampling/announce.h"

enum {
	// So many sites of a heap are kept though they have no live block, so that they need not be sent
	// again.
	IDLE_SITES = 2048,
	// A rotated file then has the sites that never change, too.
	LISTING_SECONDS = 60,
	// A young heap is sent between flushes too, so that the growth of a short command shows.
	STEP_MS_MIN = 10,
	STEPS_IN_AGE = 32,
};

struct kes_ledger *kes_ledger_new(struct kes_tracker *tracker)
{
	struct kes_ledger *ledger = calloc(1, sizeof(*ledger));
	if (ledger)
		ledger->tracker = tracker;
	return ledger;
}

void kes_ledger_pass_time(struct kes_ledger *ledger, uint64_t time_ns)
{
	ledger->sent_ns = KES_MAX(ledger->sent_ns, time_ns);
}

static void drop_space(struct kes_kept_space *space)
{
	if (!space || --space->users)
		return;
	KES_VEC_FREE(&space->process.mappings);
	free(space);
}

static void free_heap(struct kes_ledger *ledger, struct kes_heap *heap)
{
	for (size_t i = 0; i < heap->sites.count; i++) {
		struct kes_heap_site *site = heap->sites.at[i].site;
		drop_space(KES_TAKE(site->space));
		site->heap = NULL;
		if (!site->held_blocks)
			free(site);
	}
	ledger->heaps.at[heap->index] = ledger->heaps.at[--ledger->heaps.count];
	ledger->heaps.at[heap->index]->index = heap->index;
	drop_space(heap->space);
	KES_VEC_FREE(&heap->sites);
	KES_VEC_FREE(&heap->large_blocks);
	kes_map_free(&heap->site_index);
	free(heap);
}

void kes_ledger_free(struct kes_ledger *ledger)
{
	while (ledger->heaps.count)
		free_heap(ledger, ledger->heaps.at[0]);
	KES_VEC_FREE(&ledger->heaps);
	KES_VEC_FREE(&ledger->words);
	free(ledger);
}

struct kes_heap *kes_ledger_open_heap(struct kes_ledger *ledger, struct kes_heap_origin origin)
{
	KES_AUTO(free) struct kes_heap *heap = malloc(sizeof(*heap));
	if (!heap || !KES_VEC_PUSH(&ledger->heaps, heap))
		return NULL;
	*heap = (struct kes_heap){ .totals = { .origin = origin, .number = ++ledger->heap_count },
				   .index = ledger->heaps.count - 1,
				   .has_news = true,
				   .sent_ns = origin.since_ns,
				   .listed_ns = origin.since_ns,
				   .sites_before_pruning = IDLE_SITES };
	return KES_TAKE(heap);
}

/* Under one id, mappings are only ever added. False when memory is out. */
static bool keep_space(struct kes_heap *heap, const struct kes_tracked_process *process)
{
	if (!heap->space || heap->space->process.space != process->space) {
		drop_space(heap->space);
		if (!(heap->space = calloc(1, sizeof(*heap->space))))
			return false;
		heap->space->users = 1;
	}
	struct kes_code_mappings mappings = heap->space->process.mappings;
	if (!KES_VEC_RESERVE(&mappings, process->mappings.count + 1))
		return false;
	mappings.count = process->mappings.count;
	for (size_t i = 0; mappings.at && i < mappings.count; i++)
		mappings.at[i] = process->mappings.at[i];
	heap->space->process = *process;
	heap->space->process.mappings = mappings;
	return true;
}

static struct kes_str bytes_of(const uint64_t *words, size_t count)
{
	return kes_str_bytes((const uint8_t *)words, count * sizeof(*words));
}

/* That of the ledger's words. Null when memory is out. */
static struct kes_heap_site *find_site(struct kes_ledger *ledger, struct kes_heap *heap,
				       const struct kes_tracked_process *process,
				       const struct kes_heap_call *call)
{
	const struct kes_str words = bytes_of(ledger->words.at, ledger->words.count);
	uint64_t key = 0;
	for (size_t i = 0; i < ledger->words.count; i++)
		key = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) + ledger->words.at[i];
	for (size_t index; kes_map_get(&heap->site_index, key, &index); key++) {
		struct kes_heap_site *site = heap->sites.at[index].site;
		if (kes_str_equal(bytes_of(site->words, site->word_count), words))
			return site;
	}
	KES_AUTO(free) struct kes_heap_site *site = malloc(sizeof(*site) + words.size);
	if (!site || (process && !keep_space(heap, process)) ||
	    !KES_VEC_RESERVE(&heap->sites, heap->sites.count + 1) ||
	    !kes_map_put(&heap->site_index, key, heap->sites.count))
		return NULL;
	*site = (struct kes_heap_site){ .heap = heap,
					.is_mapping = call->is_mapping,
					.first_ns = call->time_ns,
					.number = ++ledger->site_count,
					.space = process ? heap->space : NULL,
					.word_count = ledger->words.count };
	memcpy(site->words, words.at, words.size);
	if (site->space)
		site->space->users++;
	heap->sites.at[heap->sites.count++] = (struct kes_site_entry){ key, site };
	return KES_TAKE(site);
}

static uint64_t *live_bytes_of(const struct kes_heap_site *site)
{
	return site->is_mapping ? &site->heap->totals.mapped_bytes : &site->heap->totals.block_bytes;
}

static double variance_of(const struct kes_heap_block *block)
{
	const double kib = (double)block->bytes / 1024;
	return kib * kib * (1 - 1 / (double)block->blocks);
}

static void count_as_live(const struct kes_heap_block *block)
{
	struct kes_heap_site *site = block->site;
	site->now.live_blocks += (double)block->blocks;
	site->now.live_variance += variance_of(block);
	site->heap->totals.held_blocks++;
}

/* Returns its place, or 0. */
static uint32_t note_if_large(struct kes_heap *heap, const struct kes_heap_call *call)
{
	const struct kes_memory_range range = { call->address, call->address + call->size };
	const uint32_t unused = heap->first_unused_large;
	if (call->is_mapping || !call->address || call->size < KES_MEMORY_LARGE_BLOCK)
		return 0;
	if (!unused)
		return KES_VEC_PUSH(&heap->large_blocks, range) ? (uint32_t)heap->large_blocks.count : 0;
	heap->first_unused_large = (uint32_t)heap->large_blocks.at[unused - 1].start;
	heap->large_blocks.at[unused - 1] = range;
	return unused;
}

const struct kes_memory_range *kes_heap_large_blocks(const struct kes_heap *heap, size_t *count)
{
	*count = heap->large_blocks.count;
	return heap->large_blocks.at;
}

static int send_if_due(struct kes_ledger *ledger, struct kes_heap *heap, uint64_t time_ns,
		       struct kes_error *err)
{
	const uint64_t age_ns = heap->sent_ns - KES_MIN(heap->sent_ns, heap->totals.origin.since_ns);
	const struct kes_host *host = ledger->tracker->host;
	if (time_ns < heap->sent_ns + KES_MAX(STEP_MS_MIN * KES_NS_PER_MS, age_ns / STEPS_IN_AGE) ||
	    !heap->changed || host->is_held_back(host))
		return 0;
	kes_ledger_pass_time(ledger, heap->last_call_ns);
	KES_TRY(kes_ledger_send_heap(ledger, heap, false, false, err));
	heap->sent_ns = time_ns;
	return 0;
}

int kes_ledger_allocate(struct kes_ledger *ledger, struct kes_heap *heap, const struct kes_heap_call *call,
			struct kes_heap_block *out, struct kes_error *err)
{
	struct kes_tracked_processes *processes = &ledger->tracker->processes;
	struct kes_tracked_process *process =
		kes_processes_find_at(processes, heap->totals.origin.pid, call->time_ns);
	KES_TRY(send_if_due(ledger, heap, call->time_ns, err));
	heap->last_call_ns = call->time_ns;
	if (process)
		KES_TRY(kes_process_announce(
			processes, process, call->registers ? call->registers->arch->word_size : sizeof(long),
			err));
	struct kes_heap_site *site = kes_site_stack_take(ledger->tracker, process, call, &ledger->words)
					     ? find_site(ledger, heap, process, call)
					     : NULL;
	if (!site)
		return kes_fail_memory(err);
	const double weighed = (double)call->size / call->chance + 0.5;
	*out = (struct kes_heap_block){ site,
					call->chance < 1 && weighed < 0x1p62 ? (uint64_t)weighed : call->size,
					note_if_large(heap, call), (float)(1 / call->chance) };
	kes_site_will_change(site);
	site->held_blocks++;
	site->now.allocated_bytes += out->bytes;
	site->now.allocations += (double)out->blocks;
	*live_bytes_of(site) += out->bytes;
	count_as_live(out);
	if (kes_heap_live_bytes(heap) > heap->peak_bytes) {
		heap->peak_bytes = kes_heap_live_bytes(heap);
		heap->peak_number++;
		heap->has_new_peak = true;
	}
	return 0;
}

/* Returns the bytes that those of the mapping stand for. */
static uint64_t cut_block(struct kes_heap_block *block, uint64_t bytes)
{
	const uint64_t weighed = KES_MIN((uint64_t)((double)bytes * (double)block->blocks), block->bytes);
	const double variance_before = variance_of(block);
	block->bytes -= weighed;
	if (block->site->heap) {
		kes_site_will_change(block->site);
		block->site->now.live_variance += variance_of(block) - variance_before;
	}
	return weighed;
}

void kes_ledger_shrink(struct kes_heap_block *block, uint64_t bytes)
{
	const uint64_t weighed = cut_block(block, bytes);
	if (!block->site->heap)
		return;
	block->site->now.freed_bytes += weighed;
	*live_bytes_of(block->site) -= weighed;
}

struct kes_heap_block kes_ledger_split(struct kes_heap_block *block, uint64_t bytes)
{
	const struct kes_heap_block part = { block->site, cut_block(block, bytes), 0, block->blocks };
	part.site->held_blocks++;
	if (part.site->heap)
		count_as_live(&part);
	return part;
}

void kes_ledger_release(struct kes_heap_block *block)
{
	struct kes_heap_site *site = KES_TAKE(block->site);
	site->held_blocks--;
	if (!site->heap) {
		if (!site->held_blocks)
			free(site);
		return;
	}
	kes_site_will_change(site);
	site->now.freed_bytes += block->bytes;
	*live_bytes_of(site) -= block->bytes;
	site->heap->totals.held_blocks--;
	if (block->large) {
		const uint32_t unused = site->heap->first_unused_large;
		site->heap->large_blocks.at[block->large - 1] = (struct kes_memory_range){ unused, unused };
		site->heap->first_unused_large = block->large;
	}
	// With the last block goes what rounding has left.
	site->now.live_blocks = site->held_blocks ? site->now.live_blocks - (double)block->blocks : 0;
	site->now.live_variance = site->held_blocks ? site->now.live_variance - variance_of(block) : 0;
}

bool kes_heap_block_is_orphan(const struct kes_heap_block *block)
{
	return !block->site->heap;
}

void kes_heap_note_loss(struct kes_heap *heap, uint64_t calls, uint64_t bytes)
{
	heap->lost_calls += calls;
	heap->lost_bytes += bytes;
	heap->has_news |= calls || bytes;
}

struct kes_heap_totals kes_heap_totals(const struct kes_heap *heap)
{
	return heap->totals;
}

static void free_every_block(struct kes_heap *heap)
{
	for (size_t i = 0; i < heap->sites.count; i++) {
		struct kes_heap_site *site = heap->sites.at[i].site;
		if (!site->held_blocks)
			continue;
		kes_site_will_change(site);
		site->now.freed_bytes = site->now.allocated_bytes;
		site->now.live_blocks = site->now.live_variance = 0;
	}
	heap->totals.block_bytes = heap->totals.mapped_bytes = 0;
}

int kes_ledger_close_heap(struct kes_ledger *ledger, struct kes_heap *heap, enum kes_heap_end end,
			  uint64_t time_ns, struct kes_error *err)
{
	kes_ledger_pass_time(ledger, time_ns);
	if (end == KES_HEAP_REPLACED)
		free_every_block(heap);
	// Most children that a shell forks have no sample before their exec.
	const bool is_worth_sending =
		heap->was_sent || heap->changed || heap->lost_calls || end != KES_HEAP_REPLACED;
	const int result =
		is_worth_sending ? kes_ledger_send_heap(ledger, heap, true, end != KES_HEAP_LEFT, err) : 0;
	free_heap(ledger, heap);
	return result;
}

static bool keep_if_live(struct kes_heap_site *site)
{
	if (site->held_blocks)
		return true;
	drop_space(site->space);
	free(site);
	return false;
}

int kes_ledger_send(struct kes_ledger *ledger, uint64_t time_ns, struct kes_error *err)
{
	kes_ledger_pass_time(ledger, time_ns);
	for (size_t i = 0; i < ledger->heaps.count; i++) {
		struct kes_heap *heap = ledger->heaps.at[i];
		const bool lists_all = time_ns >= heap->listed_ns + LISTING_SECONDS * KES_NS_PER_S;
		if (heap->has_news || lists_all)
			KES_TRY(kes_ledger_send_heap(ledger, heap, lists_all, false, err));
		if (heap->sites.count < heap->sites_before_pruning)
			continue;
		KES_MAP_KEEP_IF(&heap->site_index, &heap->sites, key, entry, keep_if_live(entry->site));
		heap->sites_before_pruning = 2 * heap->sites.count + IDLE_SITES;
	}
	return 0;
}
