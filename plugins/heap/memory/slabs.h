/* Writes the memory that each of the kernel's slab caches takes, when that has changed. */
#pragma once

#include "base/intern.h"

struct kes_slab_cache {
	char *track;
	uint64_t bytes, written_bytes;
};

/** All zeros is a new one. */
struct kes_slabs {
	struct kes_intern names;
	KES_VEC(struct kes_slab_cache) caches;
	uint64_t page_bytes;  // the caller sets it
	bool has_written;
};

/** Takes a text of /proc/slabinfo. With @writes_all, caches that have not changed are written too. */
int kes_slabs_write(struct kes_slabs *slabs, struct kes_str slabinfo, bool writes_all,
		    const struct kes_host *host, struct kes_error *err);

void kes_slabs_free(struct kes_slabs *slabs);
