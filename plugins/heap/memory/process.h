/* What the source knows of a process's memory, beyond what /proc shows. */
#pragma once

#include "base/scope.h"
#include "heap/ledger/ledger.h"

/** In order of address. */
struct kes_memory_ranges {
	const struct kes_memory_range *at;
	size_t count;
};

/** What the source knows of a process. All zeros is a process whose allocations are not known. */
struct kes_memory_process {
	bool has_heap;
	struct kes_heap_totals heap;
	struct kes_memory_ranges mappings;  // the program's own live anonymous mappings
	// Its live blocks of KES_MEMORY_LARGE_BLOCK bytes or more, whose pages may never have been touched.
	struct kes_memory_ranges large_blocks;
	struct kes_memory_ranges hook;  // kestrace's own: the hook's ring and tables
};

/**
 * Fills *@out, which is zero at first, just before @pid is read. Its ranges must stay valid until the next
 * call. It must not call the watch.
 */
typedef int (*kes_memory_describe)(void *context, uint32_t pid, struct kes_memory_process *out,
				   struct kes_error *err);
