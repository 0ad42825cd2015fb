/* The anonymous mappings of one process that count as live. Any part of one can be unmapped. */
#pragma once

#include "heap/ledger/ledger.h"

struct kes_mapped_range {
	uint64_t start, end;
	struct kes_heap_block block;
};

/** All zeros is an empty one. */
struct kes_mapped_ranges {
	// From the highest address down, since the kernel mostly puts a new mapping below the others.
	KES_VEC(struct kes_mapped_range) all;
	// Those that mremap() is moving: the old address, and the blocks that the range stood for.
	struct {
		uint64_t start;
		float blocks;
	} moving[8];
	size_t moves;
};

/** Takes the range's block. Nothing may be left in that range. False when memory is out. */
bool kes_mapped_ranges_add(struct kes_mapped_ranges *ranges, struct kes_mapped_range range);

/** Frees all that lies between the two. False when memory is out. */
bool kes_mapped_ranges_remove(struct kes_mapped_ranges *ranges, uint64_t start, uint64_t end);

/** Notes the range at @start, if there is one, before it is removed. */
void kes_mapped_ranges_begin_move(struct kes_mapped_ranges *ranges, uint64_t start);

/** The chance with which the range that was at @start had been sampled; 0 if it was not counted. */
double kes_mapped_ranges_end_move(struct kes_mapped_ranges *ranges, uint64_t start);

/** After unmappings were lost: frees what the process no longer has. False if it is gone, or memory is out.
 */
bool kes_mapped_ranges_check(struct kes_mapped_ranges *ranges, uint32_t pid);

void kes_mapped_ranges_free(struct kes_mapped_ranges *ranges);
