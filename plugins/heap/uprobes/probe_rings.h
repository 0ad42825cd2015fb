/* The ring of each CPU that the probes of all processes write into, and the perf events that do so. */
#pragma once

#include "common/perf_ring.h"
#include "heap/uprobes/probed_files.h"

/** Start from { .source, .arch, .stack_bytes, .least_bytes }. */
struct kes_probe_rings {
	const struct kes_setup *source;
	const struct kes_arch *arch;
	uint32_t stack_bytes;
	uint64_t least_bytes;  // of each ring, if the kernel allows that
	int32_t clock_id;
	bool stays_on_exec;  // the kernel cannot remove an event when its task runs another program
	KES_VEC(struct kes_perf_ring) all;
};

/** Opens the rings, unless they are open. The host calls @on_filling while one holds much. */
int kes_probe_rings_open(struct kes_probe_rings *rings, kes_callback on_filling, struct kes_error *err);
void kes_probe_rings_free(struct kes_probe_rings *rings);

/** The descriptors of perf events. To close one also ends all that were inherited from it. */
struct kes_task_events {
	KES_VEC(int) fds;
};

/**
 * Has the hits of @file recorded in each thread of the process @pid, and in all tasks that those start. It
 * adds the events to @out, also after a failure.
 */
int kes_probe_rings_record(struct kes_probe_rings *rings, uint32_t pid, const struct kes_probed_file *file,
			   struct kes_task_events *out, struct kes_error *err);

/**
 * Keeps the probes of @file in the child process @pid, which has inherited its events.
 *
 * The kernel takes a probe out of a process once no event names one of its tasks. At a switch between two
 * tasks that inherited the same events, it swaps those, but not the tasks that they name. So one child's exit
 * could end another's probes. An event that is not inherited names its task for good, and stops the swaps.
 */
int kes_probe_rings_pin(struct kes_probe_rings *rings, uint32_t pid, const struct kes_probed_file *file,
			struct kes_task_events *out, struct kes_error *err);

void kes_task_events_close(struct kes_task_events *events);
