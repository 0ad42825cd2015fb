/* Parses a record of pstore: the end of the kernel's log, perhaps with a dump of ftrace's buffer in it. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "kernel/log_line.h"

struct kes_panic_line {
	uint64_t time_ns;
	bool is_time_approximate;  // the kernel prints no times, so @time_ns is 0
	enum kes_log_level level;
	struct kes_str text;
};

struct kes_panic_lines {
	struct kes_panic_line *at;
	size_t count;
	size_t capacity;
};

/** All zeros is an empty one. Its lines view the record. */
struct kes_panic_log {
	struct kes_panic_lines lines;  // all that are not the dump's

	// The last dump that has events. The kernel counts their times from when the buffer was cleared; here
	// they are on the log's clock. The rest is 0 or false if there is none.
	struct kes_buf dump;
	struct kes_panic_lines printed;  // its events printk/console
	uint64_t whole_since_ns, last_event_ns;
	bool lacks_start;  // the record begins within the dump
	bool is_aligned;   // by a line that both have; otherwise the last event is put at the dump's start
};

bool kes_panic_log_has_dump(struct kes_str record);

int kes_panic_log_parse(struct kes_str record, struct kes_panic_log *out, struct kes_error *err);
void kes_auto_panic_log(struct kes_panic_log *log);
