/* One followed process, from one reading to the next. */
#pragma once

#include "heap/memory/reading.h"
#include "kernel/proc_text.h"

/** What all processes share. */
struct kes_watch_setup {
	const struct kes_host *host;
	kes_memory_describe describe;
	void *context;
	struct kes_tmpfs_devices tmpfs;
};

/** A new one has its pid, and zeros. */
struct kes_watched_process {
	uint32_t pid;
	bool has_gone;
	struct kes_process_stat stat;  // when @regions were read
	uint64_t ranges_hash;          // of the description that they were read with
	struct kes_regions regions;
	struct kes_thread_stacks stacks;
	struct kes_memory_reading written;
	uint64_t written_ns;
	// The watch's own.
	uint64_t due_ns;
	uint32_t interval_ms;
};

/**
 * Writes a reading if it differs from the last, or if that is from @stale_ns or before. The mappings are read
 * only if the process has faulted or its sizes have changed.
 */
int kes_watched_process_read(struct kes_watched_process *process, const struct kes_watch_setup *setup,
			     uint64_t stale_ns, struct kes_error *err);
