/*
 * Pairs the entries and the returns of one process's allocator, and counts each call into its heap once.
 *
 * A return belongs to the entry that had its thread and its stack pointer. Only a thread's outermost call
 * counts, so calloc may call malloc, or jump to it. A hit that is reported twice changes nothing.
 */
#pragma once

#include "base/map.h"
#include "heap/ledger/ledger.h"
#include "heap/uprobes/allocator.h"

struct kes_open_call;
struct kes_live_block;

/** Start from { .ledger, .heap }. */
struct kes_allocator_calls {
	struct kes_ledger *ledger;
	struct kes_heap *heap;
	KES_VEC(struct kes_open_call) open;
	struct kes_map open_index;
	KES_VEC(struct kes_live_block) blocks;
	struct kes_map block_index;
};

struct kes_allocator_hit {
	uint32_t thread;
	uint64_t function;       // of an entry: its address
	uint64_t stack_pointer;  // as it is at the function's entry
	uint64_t values[3];      // an entry's arguments; or first the result
};

int kes_allocator_calls_enter(struct kes_allocator_calls *calls, const struct kes_allocator_hit *hit,
			      enum kes_allocator_call call, struct kes_error *err);

/** @state has the time, the registers and the stack of the return. */
int kes_allocator_calls_return(struct kes_allocator_calls *calls, const struct kes_allocator_hit *hit,
			       enum kes_site_role role, struct kes_heap_call state, struct kes_error *err);

/** Notes that @count hits may have been lost. The calls that are open cannot be paired after that. */
void kes_allocator_calls_lose(struct kes_allocator_calls *calls, uint64_t count);

/** Releases every block. */
void kes_allocator_calls_free(struct kes_allocator_calls *calls);
