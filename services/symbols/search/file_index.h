/* A tree's files by name, for finding debug files in a layout that is not known. */
#pragma once

#include "base/build_id.h"
#include "base/intern.h"

/** A larger tree is searched by name alone, for each of its files would have to be opened. */
#define KES_FILES_IDENTIFIED_MAX 20000u

/** The first and the last of the paths that share a name. */
struct kes_file_chain {
	size_t first, last;
};

/** All zeros is an empty one. */
struct kes_file_index {
	struct kes_strings paths;
	KES_VEC(size_t) next_plus_one;  // for each path, the next one of the same name; 0 after the last
	struct kes_intern names;
	KES_VEC(struct kes_file_chain) chains;  // by the number of a name
	KES_VEC(struct kes_build_id) ids;       // by path, once they have been asked for
};

/** Adds the files under @folder, but not sources and objects. False when memory is out. */
bool kes_file_index_add(struct kes_file_index *index, const char *folder);

/**
 * Gives the files called @name in turn; *@cursor starts at 0. A compressor's ending or ".debug" does
 * not count, nor does the difference between '-' and '_'. Null at the end.
 */
const char *kes_file_index_next(const struct kes_file_index *index, struct kes_str name, size_t *cursor);

/** The same for the files that have the build-id @id, whatever their names. The first call opens them all. */
const char *kes_file_index_next_with_id(struct kes_file_index *index, const struct kes_build_id *id,
					size_t *cursor);

void kes_file_index_free(struct kes_file_index *index);
