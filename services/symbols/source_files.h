/* The text of the source files that DWARF names. */
#pragma once

#include "base/intern.h"
#include "symbols/binary.h"

#define KES_SOURCE_FILE_MAX (64u << 20)

struct kes_source_file {
	bool is_found;
	struct kes_buf text;
	KES_VEC(size_t) line_starts;
};

/** Start from { .search = ... }. */
struct kes_source_files {
	struct kes_search *search;
	bool stays_in_folders;   // it reads no file outside the folders that the user has named
	struct kes_intern keys;  // numbered as @files is
	KES_VEC(struct kes_source_file *) files;
};

/**
 * Looks under the source folders, the sysroot and the debug folders, where it was built, and then asks
 * debuginfod. @binary may be null. Null if it is not found; otherwise it lasts as long as @files.
 */
const struct kes_source_file *kes_source_files_get(struct kes_source_files *files,
						   const struct kes_binary *binary, const char *path);

/** What to do about a file that is not found. */
const char *kes_source_files_advice(const struct kes_source_files *files);

/** Lines count from 1. False if the file has no such line. */
bool kes_source_file_line(const struct kes_source_file *file, uint64_t number, struct kes_str *out);

void kes_auto_source_files(struct kes_source_files *files);
