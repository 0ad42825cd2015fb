/* The texts of /proc/PID that several parts read. */
#pragma once

#include "base/buf.h"

struct kes_maps_line {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;  // of the file's device
	bool is_code, is_readable, is_writable, is_shared;
	struct kes_str path;  // views the line
};

/** Replaces @text with /proc/PID/maps. False if the process is gone, or has no memory. */
bool kes_maps_read(uint32_t pid, struct kes_buf *text);

/** Reads a line of /proc/PID/maps. */
bool kes_maps_line_parse(struct kes_str line, struct kes_maps_line *out);

static inline bool kes_maps_line_is_shared_anonymous(const struct kes_maps_line *line)
{
	return line->is_shared && kes_str_is(line->path, "/dev/zero (deleted)");
}

struct kes_process_stat {
	char name[16];
	char state;
	uint32_t parent;
	uint64_t cpu_ticks;    // user and system, of all its threads
	uint64_t start_ticks;  // since boot: with the pid, it identifies the process
	uint64_t rss_pages;
	uint64_t start_stack;
	uint64_t faults, mapped_bytes;
	bool is_kernel_thread;
};

/** Parses the text of /proc/PID/stat. */
bool kes_process_stat_parse(const char *text, struct kes_process_stat *out);

/** Reads /proc/PID/stat. False if the process is gone. */
bool kes_process_stat_read(uint32_t pid, struct kes_process_stat *out);

/** The same for one thread, whose CPU time is then its own. Its pid will do as its @tgid. */
bool kes_thread_stat_read(uint32_t tgid, uint32_t pid, struct kes_process_stat *out);

/** The process's pid in its own namespace. */
uint32_t kes_process_own_pid(uint32_t pid);

/** A thread of the process that has not exited, the first if it can be; or 0. */
uint32_t kes_process_living_thread(uint32_t pid);
