/* What a ledger is given, and what it gives. */
#pragma once

#include "heap.pb-c.h"
#include "sampling/tracker.h"

struct kes_ledger;
struct kes_heap;
struct kes_heap_site;

/** One sampled block. Its holder keeps it until it has given it to kes_ledger_release(). */
struct kes_heap_block {
	struct kes_heap_site *site;
	uint64_t bytes;  // that it stands for
	uint32_t large;  // its place among its heap's large blocks, from 1; or 0
	float blocks;    // the same: 1 over the chance that it had of being sampled
};

struct kes_heap_origin {
	uint32_t pid;
	uint64_t since_ns;
	bool is_from_start;
	Kestrace__HeapMethod method;
};

/** A call that has allocated, with the thread's state at that time. */
struct kes_heap_call {
	uint64_t time_ns;
	uint64_t address, size;
	double chance;  // that it had of being sampled
	bool is_mapping;
	// Not 0 if the innermost frames are the hook's, which are left out: where the call returns to.
	uint64_t hooks_caller;
	const struct kes_registers *registers;  // null on an architecture that has no descriptor
	struct kes_str stack;                   // a copy, from the stack pointer up
	bool is_cut;                            // the stack goes on beyond that copy
};

struct kes_heap_totals {
	struct kes_heap_origin origin;
	uint32_t number;        // as HeapChanges has it
	uint64_t block_bytes;   // live, from the allocator
	uint64_t mapped_bytes;  // live, in anonymous mappings of the program's own
	size_t held_blocks;     // the samples that stand for those
};

#define KES_MEMORY_LARGE_BLOCK (128u << 10)

struct kes_memory_range {
	uint64_t start, end;  // the end is not a part of it
};
