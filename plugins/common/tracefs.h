/* One folder of tracefs: the top level, or an instance. Every setting is read and written through it. */
#pragma once

#include "base/file.h"
#include "common/tracefs_text.h"

struct kes_tracefs {
	int fd;  // -1 until it is opened
	char path[256];
};

/** Finds the mount. A failure says what is missing, and how to fix it. */
int kes_tracefs_open(struct kes_tracefs *top, struct kes_error *err);

/** Opens @parent's subfolder @name. */
int kes_tracefs_open_at(const struct kes_tracefs *parent, const char *name, struct kes_tracefs *out,
			struct kes_error *err);

/** Adds the cure to @err, if it is a lack of permission. Returns its code. */
int kes_tracefs_explain(struct kes_error *err);

int kes_tracefs_read(const struct kes_tracefs *folder, const char *file, struct kes_buf *out,
		     struct kes_error *err);
int kes_tracefs_write(const struct kes_tracefs *folder, const char *file, const char *text,
		      struct kes_error *err);
int kes_tracefs_append(const struct kes_tracefs *folder, const char *file, const char *text,
		       struct kes_error *err);
bool kes_tracefs_has(const struct kes_tracefs *folder, const char *file);

/** Whether @file holds @word among its words, in [brackets] or not. */
bool kes_tracefs_offers(const struct kes_tracefs *folder, const char *file, const char *word);

/** Whether a list such as set_event or set_ftrace_pid has entries. */
bool kes_tracefs_lists_any(const struct kes_tracefs *folder, const char *file);

/** Replaces @out with the value that, written to @file, would restore its present setting. */
int kes_tracefs_setting(const struct kes_tracefs *folder, const char *file, struct kes_buf *out,
			struct kes_error *err);

/** Returns a descriptor of the CPU's trace_pipe_raw, in non-blocking mode. The caller owns it. */
int kes_tracefs_open_pages(const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err);

struct kes_event_path {
	char text[320];
};

/** The path of one of an event's files, such as "events/sched/sched_switch/filter". */
struct kes_event_path kes_event_path(const char *event, const char *file);

int kes_tracefs_stats(const struct kes_tracefs *folder, uint32_t cpu, struct kes_cpu_stats *out,
		      struct kes_error *err);

/*
 * Opening a file of tracefs waits while anyone makes an instance or starts a tracer. So the files that are
 * read while events are drained stay open. The caller owns the descriptors.
 */
int kes_tracefs_open_file(const struct kes_tracefs *folder, const char *file, struct kes_error *err);
int kes_tracefs_open_stats(const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err);

/** The file's present text, as far as it fits in @room. It is empty if the read fails. */
struct kes_str kes_tracefs_read_again(int fd, char *room, size_t size);
int kes_tracefs_read_stats(int fd, struct kes_cpu_stats *out, struct kes_error *err);

struct kes_cpu_numbers {
	uint32_t *at;
	size_t count;
	size_t capacity;
};

/** Appends the numbers in per_cpu/, which may be sparse and may name CPUs that are offline. */
int kes_tracefs_cpus(const struct kes_tracefs *folder, struct kes_cpu_numbers *out, struct kes_error *err);
