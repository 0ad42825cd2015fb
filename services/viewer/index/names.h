/*
 * The texts of items. The first few megabytes of distinct names are kept once each, in memory. Any others,
 * and texts that seldom repeat, go to a file.
 */
#pragma once

#include "analysis/path/scratch_file.h"
#include "base/pool.h"
#include "viewer/index/item.h"

/** All zeros is an empty one. The name 0 is the empty text. */
struct kes_names {
	struct kes_pool pool;
	size_t pool_bytes;
	struct kes_scratch_file file;
};

kes_name kes_names_add(struct kes_names *names, struct kes_str text);

/** The same for a text such as a log's line. */
kes_name kes_names_add_unique(struct kes_names *names, struct kes_str text);

/** It is valid until @scratch changes. */
struct kes_str kes_names_text(struct kes_names *names, kes_name name, struct kes_buf *scratch);

/** Fails if any name could not be kept or read back. */
int kes_names_check(const struct kes_names *names, struct kes_error *err);

void kes_names_free(struct kes_names *names);
