/*
 * Follows a path, as `tail -F` does: through a rename, a truncation and a deletion, and from before the file
 * exists. A file that was renamed is read on, since its writer may not have let go of it yet.
 */
#pragma once

#include <time.h>

#include "logs/line.h"

struct kes_followed_file;

struct kes_file_request {
	const char *path;  // absolute; it must outlive the result
	clockid_t clock;
	int inotify_fd;     // it becomes readable when there may be more; or -1
	bool skips_kernel;  // leave out the lines that a syslog daemon has from the kernel
};

/** Fails if the path leads to something that is no regular file, or that cannot be read. */
int kes_followed_file_open(const struct kes_file_request *request, struct kes_followed_file **out,
			   struct kes_error *err);
void kes_followed_file_free(struct kes_followed_file *file);

/** Passes over what the file has by now. */
void kes_followed_file_begin(struct kes_followed_file *file);

/** Gives the new lines, with their time of arrival. Returns true if it has left some for another call. */
bool kes_followed_file_read(struct kes_followed_file *file, const struct kes_line_sink *sink);

/** Gives the rest, and a last line that has no end. */
void kes_followed_file_end(struct kes_followed_file *file, const struct kes_line_sink *sink);

bool kes_followed_file_has_existed(const struct kes_followed_file *file);

/** Whether it must be read again though inotify says nothing: that cannot work, or a line lacks its end. */
bool kes_followed_file_needs_polling(const struct kes_followed_file *file);
