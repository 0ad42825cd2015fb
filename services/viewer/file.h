/*
 * A file that is being viewed. A capture serves one thread only, so each thread opens the file for itself.
 * They all get the same bytes, though the file came through a pipe or has been replaced since. One that is
 * overwritten in place, as by `record -o` or cp, is refused from then on.
 */
#pragma once

#include <stdatomic.h>

#include "capture/debug_files.h"
#include "capture/filter.h"

/** Start from { .path, .debug, .filter, .fd = -1 }. */
struct kes_viewed_file {
	const char *path;
	const struct kes_debug_files *debug;
	struct kes_filter filter;  // which has only times
	int fd;
	atomic_bool is_growing;   // its session is still being recorded
	uint64_t size, hash;      // of one that is not growing; the hash is of its first and last bytes
	struct kes_error damage;  // to its compression; the code is 0 if there is none
};

/** Takes hold of the bytes that the file has now. */
int kes_viewed_file_hold(struct kes_viewed_file *file, struct kes_error *err);

/** Takes hold of the file that a session is being recorded into. */
int kes_viewed_file_follow(struct kes_viewed_file *file, struct kes_error *err);

/** Its session has ended, so it keeps the bytes that it has now. */
void kes_viewed_file_settle(struct kes_viewed_file *file);

/** Fails if it has been overwritten. What was read before a check that passes is of the right file. */
int kes_viewed_file_check(const struct kes_viewed_file *file, struct kes_error *err);

/** With @logs, the search for debug files tells the user what it finds. One thread's does. */
int kes_viewed_file_open(const struct kes_viewed_file *file, bool logs, struct kes_capture **out,
			 struct kes_error *err);

/** Whether the file has grown since @capture was opened from it, or has stopped growing. */
bool kes_viewed_file_has_grown(const struct kes_viewed_file *file, const struct kes_capture *capture);
