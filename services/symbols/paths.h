/* Paths inside a copy of the device's files, and an index of a tree's files by name. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"

/**
 * Replaces @out with where the device's @path lies under @root. Links and ".." are followed as the
 * device would follow them, so they cannot lead to this machine's own files.
 */
void kes_path_in_root(const char *root, struct kes_str path, struct kes_buf *out);

/** What follows the last slash, and what comes before it ("." if there is none). */
struct kes_str kes_path_name(struct kes_str path);
struct kes_str kes_path_folder(struct kes_str path);

/** Whether @path ends with the whole components of @tail. */
bool kes_path_ends_with(struct kes_str path, struct kes_str tail);

/** Whether two paths, which may be null, are spellings of one. */
static inline bool kes_path_is_same(const char *a, const char *b)
{
	return a == b || (kes_path_ends_with(kes_str_of(a), kes_str_of(b)) &&
			  kes_path_ends_with(kes_str_of(b), kes_str_of(a)));
}

/** Copies a module's name as the kernel spells it, with '_' for each '-'. */
void kes_module_name_copy(char *target, size_t capacity, struct kes_str name);

/** All zeros is an empty one. */
struct kes_file_index {
	struct kes_strings paths;
	struct kes_map by_name;
};

/** Adds the files under @folder, but not sources and objects. False when memory is out. */
bool kes_file_index_add(struct kes_file_index *index, const char *folder);

/**
 * Gives the files called @name in turn; *@cursor starts at 0. A compressor's ending or ".debug" does
 * not count, nor does the difference between '-' and '_'. Null at the end.
 */
const char *kes_file_index_next(const struct kes_file_index *index, struct kes_str name, uint64_t *cursor);

void kes_file_index_free(struct kes_file_index *index);
