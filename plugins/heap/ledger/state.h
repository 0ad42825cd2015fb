/* All that a ledger keeps. ledger.c counts, and packets.c sends. */
#pragma once

#include "heap/ledger/site_stack.h"

/** Each is a sum over a site's blocks since its start. */
struct kes_site_figures {
	uint64_t allocated_bytes, freed_bytes;
	double allocations, live_blocks, live_variance;
};

/** An address space as it was. A site is sent again in each generation of STATE, and its code may be gone by
 * then. */
struct kes_kept_space {
	size_t users;
	struct kes_tracked_process process;
};

struct kes_heap_site {
	struct kes_heap *heap;  // null once that is closed
	size_t held_blocks;
	bool is_mapping;
	uint32_t number, sent_generation;
	uint64_t first_ns;
	struct kes_kept_space *space;  // may be null

	struct kes_site_figures now, sent;
	// The figures at the heap's peak, if that has this number. Otherwise they have not changed since.
	struct kes_site_figures at_peak;
	uint64_t peak_number;
	bool has_changed;
	struct kes_heap_site *next_changed;

	size_t word_count;
	uint64_t words[];  // its stack
};

struct kes_site_entry {
	uint64_t key;  // the hash of its words, or one of the keys after that
	struct kes_heap_site *site;
};

struct kes_heap {
	struct kes_heap_totals totals;
	size_t index;  // among the ledger's
	uint64_t peak_bytes, peak_number;
	bool has_new_peak, has_news;  // since it was last sent
	bool was_sent;
	uint64_t sent_ns, last_call_ns;
	uint64_t listed_ns;  // when all its live sites were last sent
	uint64_t lost_calls, lost_bytes;
	struct kes_kept_space *space;  // the latest
	struct kes_map site_index;
	KES_VEC(struct kes_site_entry) sites;
	size_t sites_before_pruning;
	struct kes_heap_site *changed;  // a list
	// In an unused one, both ends are the place of the next that is unused, from 1; or 0.
	KES_VEC(struct kes_memory_range) large_blocks;
	uint32_t first_unused_large;
};

struct kes_ledger {
	struct kes_tracker *tracker;
	KES_VEC(struct kes_heap *) heaps;
	uint32_t heap_count, site_count;  // so far
	uint64_t sent_ns;
	kes_site_words words;  // of the call at hand
};

static inline uint64_t kes_heap_live_bytes(const struct kes_heap *heap)
{
	return heap->totals.block_bytes + heap->totals.mapped_bytes;
}

/** Call it before a site's figures change. */
static inline void kes_site_will_change(struct kes_heap_site *site)
{
	struct kes_heap *heap = site->heap;
	if (site->peak_number != heap->peak_number) {
		site->at_peak = site->now;
		site->peak_number = heap->peak_number;
	}
	if (!site->has_changed) {
		site->next_changed = heap->changed;
		heap->changed = site;
	}
	site->has_changed = heap->has_news = true;
}
