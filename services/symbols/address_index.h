/*
 * Finds an address among a kernel's sorted symbols in one or two reads of memory, where bisection takes
 * sixteen. The table's longest stretch, which is the core kernel's text, is cut into equal parts, about one
 * for each symbol. Addresses outside it are found by bisecting what is left.
 */
#pragma once

#include "kernel/kallsyms.h"

/** All zeros is one that knows nothing, and serves all the same. It must be freed when its table changes. */
struct kes_address_index {
	uint64_t start;
	uint32_t shift;
	uint32_t part_count;
	uint32_t *below;  // for each part, and for their end, how many symbols start lower
};

/** Without memory, it stays as it was. */
void kes_address_index_build(struct kes_address_index *index, const struct kes_kallsyms *table);

/** How many symbols start at or below @address. */
size_t kes_address_index_count_to(const struct kes_address_index *index, const struct kes_kallsyms *table,
				  uint64_t address);

void kes_address_index_free(struct kes_address_index *index);
