/* Counts the calls that a hook has written. Each sample is weighed by the chance that it had. */
#pragma once

#include "heap/ledger/mapped_ranges.h"
#include "heap/ring/ring_reader.h"

/** The chance that a block of @size has of being sampled, before any thinning. */
double kes_sampling_chance(uint64_t size, uint32_t interval_bytes);

struct kes_hooked_heap {
	struct kes_ledger *ledger;
	struct kes_heap *heap;
	struct kes_mapped_ranges *ranges;
	uint32_t interval_bytes;
};

/** Sets *@out for an allocation that was counted. */
int kes_hook_call_count(struct kes_hooked_heap target, const struct kes_ring_call *call,
			struct kes_heap_block *out, struct kes_error *err);
