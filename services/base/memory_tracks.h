/*
 * The counters that the source heap writes, and that the summary's tables of memory are made of.
 *
 * A reading of a process is a counter "process/NAME-PID/memory/PART" for each part that is known, all with
 * one time. The RSS comes last. A reading whose RSS is 0 says that the process has exited, or run another
 * program. A slab cache is the counter "slab/NAME".
 */
#pragma once

#define KES_MEMORY_SOURCE "heap"
#define KES_MEMORY_TRACK_START "process/"
#define KES_MEMORY_TRACK_MIDDLE "/memory/"
#define KES_SLAB_TRACK_START "slab/"

enum kes_memory_part {
	KES_MEMORY_LIVE_HEAP,
	KES_MEMORY_SLACK,
	KES_MEMORY_OLDER_HEAP,  // in place of the slack, if blocks may be older than the recording of the
				// heap
	KES_MEMORY_STACKS,
	KES_MEMORY_OTHER_ANONYMOUS,
	KES_MEMORY_FILES,
	KES_MEMORY_SHARED,
	KES_MEMORY_HOOK,
	// Those above add up to the RSS. The next two are no part of it.
	KES_MEMORY_SWAP,
	KES_MEMORY_LIVE_NOT_RESIDENT,
	KES_MEMORY_RSS,
	KES_MEMORY_PARTS,
};

static inline const char *kes_memory_part_name(enum kes_memory_part part)
{
	static const char *const names[KES_MEMORY_PARTS] = {
		"live_heap", "slack", "older_heap",        "stacks", "other_anonymous", "files", "shared",
		"hook",      "swap",  "live_not_resident", "rss",
	};
	return names[part];
}
