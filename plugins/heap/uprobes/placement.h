/* Where one process has the sites of its allocators. */
#pragma once

#include "heap/uprobes/probed_files.h"

struct kes_placed_site {
	uint64_t address;
	const struct kes_allocator_site *site;
};

/** All zeros is an empty one. It borrows the files. */
struct kes_placement {
	KES_VEC(const struct kes_probed_file *) files;
	KES_VEC(struct kes_placed_site) sites;
};

/**
 * Takes every mapped file that defines malloc. One that the loader has passed over is never called, and one
 * that another calls is counted once, so their order does not matter. Fails if there is none.
 */
int kes_placement_find(struct kes_placement *placement, struct kes_probed_files *files, uint32_t pid,
		       struct kes_error *err);

/** Fills the empty @copy. False when memory is out. */
bool kes_placement_copy(struct kes_placement *copy, const struct kes_placement *placement);

/** Null if no function has its entry at @address. */
const struct kes_allocator_site *kes_placement_entry_at(const struct kes_placement *placement,
							uint64_t address);

/**
 * A site at which the process still has its file's own code; or null. The kernel does not say when it drops a
 * probe, or takes one out.
 */
const struct kes_allocator_site *kes_placement_missing_probe(const struct kes_placement *placement,
							     uint32_t pid);

void kes_placement_free(struct kes_placement *placement);
