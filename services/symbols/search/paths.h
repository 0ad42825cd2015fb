/* Paths inside a copy of the device's files, and comparing paths. */
#pragma once

#include "base/buf.h"

/**
 * Replaces @out with where the device's @path lies under @root. Links and ".." are followed as the
 * device would follow them, so they cannot lead to this machine's own files.
 */
void kes_path_in_root(const char *root, struct kes_str path, struct kes_buf *out);

/** What comes before the last slash; "." if there is none. */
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
