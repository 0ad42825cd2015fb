/* Parses the texts that tracefs's files hold. Nothing here reads a file. */
#pragma once

#include "base/str.h"
#include "base/vec.h"

/** Whether @word is one of the words of @text, in [brackets] or not. */
bool kes_tracefs_text_has_word(struct kes_str text, const char *word);

/** Whether a list, such as set_event or set_ftrace_pid, has entries. */
bool kes_tracefs_text_has_entries(struct kes_str text);

/** The value to write back to restore a setting: "mono" for "local [mono]", "8" for "7 (expanded: 8)". */
struct kes_str kes_tracefs_text_setting(struct kes_str text);

/** The counters of per_cpu/cpuN/stats. One that the kernel lacks is 0. */
struct kes_cpu_stats {
	uint64_t entries;
	uint64_t overrun;
	uint64_t commit_overrun;
	uint64_t dropped;
	uint64_t read;
	uint64_t now_ns;
	uint64_t oldest_ns;  // of the first page that has events
};

struct kes_cpu_stats kes_tracefs_text_stats(struct kes_str text);

/** Whether the text of the file `trace` shows anything but markers and trace_printk. */
bool kes_tracefs_text_has_events(struct kes_str trace, struct kes_str available_events);

/**
 * Appends the places where tracefs may be, given the text of /proc/mounts. Those under debugfs come last,
 * because looking there makes the kernel mount tracefs. False when memory is out.
 */
bool kes_tracefs_text_mounts(struct kes_str mounts, struct kes_strings *out);
