/* Reads a trace.dat's pages as a merge asks for them. */
#pragma once

#include "capture/dat/layout.h"
#include "capture/merge.h"

struct kes_dat_pages;

/**
 * @merge has a stream for each of the layout's extents, in their order. All that is given must outlive *@out.
 */
int kes_dat_pages_open(const struct kes_dat_layout *layout, int fd, struct kes_merge *merge,
		       struct kes_notes *damage, struct kes_dat_pages **out, struct kes_error *err);
void kes_dat_pages_free(struct kes_dat_pages *dat);

uint64_t kes_dat_pages_bytes_read(const struct kes_dat_pages *dat);

/** The latest time in the CPUs' last pages, as the kernel wrote it; or 0 if none of those can be read. */
uint64_t kes_dat_pages_last_stamp(const struct kes_dat_pages *dat);
