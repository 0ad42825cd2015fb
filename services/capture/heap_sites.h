/* The stacks that allocate, by the numbers that the device gave them. */
#pragma once

#include "capture/record.h"

/** All zeros is an empty one. */
struct kes_heap_sites {
	struct kes_map index;
	KES_VEC(const struct kes_allocation_site *) all;
	struct kes_pool pool;
};

/** Copies the site whose number is the value of @record's sample. One that is known already stays as it is.
 */
int kes_heap_sites_add(struct kes_heap_sites *sites, const struct kes_record *record, struct kes_error *err);

/** Never null, and it lasts as long as @sites. For a number that is not there, it has no frames and the
 * number 0. */
const struct kes_allocation_site *kes_heap_sites_find(const struct kes_heap_sites *sites, uint32_t number);

void kes_heap_sites_free(struct kes_heap_sites *sites);
