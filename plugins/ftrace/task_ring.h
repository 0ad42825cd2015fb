/*
 * One CPU's forks and renames, from a perf event that counts nothing. ftrace's own task events
 * would share the user's buffer, filters and losses, and a second instance costs megabytes.
 */
#pragma once

#include "ftrace/threads.h"

struct kes_task_ring {
	int fd;
	struct perf_event_mmap_page *page;
};

struct kes_task_change {
	enum {
		KES_TASK_NAMED,
		KES_TASK_FORKED,
		KES_TASK_CHANGES_LOST
	} kind;
	uint64_t time_ns;
	struct kes_thread thread;
	uint32_t parent;
};

/** A @clock_id below 0 is the kernel's scheduler clock. Returns 0 or -errno; -ENODEV if the CPU is offline.
 */
int kes_task_ring_open(struct kes_task_ring *ring, uint32_t cpu, int32_t clock_id);

/** False when the ring is empty. */
bool kes_task_ring_next(struct kes_task_ring *ring, struct kes_task_change *change);

void kes_task_ring_close(struct kes_task_ring *ring);
