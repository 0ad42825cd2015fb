/* The files that the user gives for naming addresses. */
#pragma once

#include "capture/capture.h"

/** All zeros names none. */
struct kes_debug_files {
	const char *vmlinux;
	const char *kallsyms;
	struct kes_search search;
};

/** Hands the search over to @capture, and opens the rest. It fails if they are not of the device's kernel. */
int kes_debug_files_apply(struct kes_debug_files *files, struct kes_capture *capture, struct kes_error *err);

/** For another capture, or thread. @to is all zeros, and is to be freed after a failure too. */
int kes_debug_files_copy(struct kes_debug_files *to, const struct kes_debug_files *from,
			 struct kes_error *err);

/** Takes the search back from a capture that is no longer read, so that @files can serve another. */
void kes_debug_files_take_back(struct kes_debug_files *files, struct kes_capture *capture);

static inline void kes_auto_debug_files(struct kes_debug_files *files)
{
	kes_search_free(&files->search);
}
