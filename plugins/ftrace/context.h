/* What every part of the source `ftrace` reads: the session, its config, and the kernel's buffers. */
#pragma once

#include "common/emit.h"
#include "ftrace.pb-c.h"
#include "ftrace/abilities.h"
#include "ftrace/trace_clock.h"
#include "kernel/ring_page.h"

/** The keys of the source's STATE. */
enum kes_ftrace_key {
	KES_KEY_LAYOUT,
	KES_KEY_STRINGS,
	KES_KEY_TASKS,
	KES_KEY_TOTALS,
	KES_KEY_PROCESSES,
	KES_KEY_OPEN_FILES,
	KES_KEY_PROTOTYPES,
	KES_KEY_AGENT,
};

enum {
	KES_BUFFER_INSTANCE,
	KES_BUFFER_TOP,
	// In one instance, the kernel can record only the tasks that have both a listed pid and a wanted
	// name. So a session with both records the names here, and leaves them out of its first instance.
	KES_BUFFER_NAMED,
	// It is never ours, for it has no folder: perf_probes.h makes its pages.
	KES_BUFFER_PERF,
	// Where stack triggers do not work, the occurrences that get stacks go to an instance that gives
	// every event one. These two stand beside the first and the named instance.
	KES_BUFFER_STACKS,
	KES_BUFFER_NAMED_STACKS,
	KES_BUFFER_COUNT
};

struct kes_undo_steps {
	int *at;
	size_t count;
	size_t capacity;
};

struct kes_ftrace_buffer {
	struct kes_tracefs folder;
	bool is_ours;       // always for the instance; for the top level, only while it is claimed
	bool existed;       // the session did not make it and will not remove it, so each change is undone by
			    // itself
	bool keeps_oldest;  // when it is full it drops new events, and marks that in no page
	bool excludes_names;                // it leaves out the tasks that have one of the config's names
	bool stacks_all;                    // it is one of the two for stacks
	struct kes_undo_steps *undo_steps;  // if not null, kes_ftrace_set() lists its steps here
	struct kes_page_layout layout;
	uint32_t size_kb;
};

/** What the kernel has traced in the top-level buffer since it started. All zeros without since_boot. */
struct kes_boot_tracing {
	struct kes_strings events;  // "group/name"
	char tracer[32];            // empty for none
	char clock[16];
};

struct kes_agent_filters;
struct kes_event_stacks;
struct kes_own_events;
struct kes_perf_probes;

/** buffers.h fills in the buffers, the CPUs and the clock. What a reader thread uses never changes. */
struct kes_ftrace {
	const struct kes_host *host;
	const struct kes_setup *setup;
	const Kestrace__FtraceConfig *config;
	struct kes_abilities *abilities;          // for the worker's own thread only
	struct kes_agent_filters *agent_filters;  // the same; null unless an ssh server is to be left out
	struct kes_own_events *own_events;        // the same
	struct kes_event_stacks *stacks;
	struct kes_perf_probes *perf_probes;

	struct kes_ftrace_buffer buffers[KES_BUFFER_COUNT];
	struct kes_cpu_numbers cpus;
	struct kes_trace_clock clock;
	struct kes_boot_tracing boot;
	bool instance_is_top;  // for a dump into pstore, the first buffer's folder is the top level
};

static inline const struct kes_tracefs *kes_ftrace_top(const struct kes_ftrace *ftrace)
{
	return &ftrace->buffers[KES_BUFFER_TOP].folder;
}

static inline const struct kes_tracefs *kes_ftrace_instance(const struct kes_ftrace *ftrace)
{
	return &ftrace->buffers[KES_BUFFER_INSTANCE].folder;
}

/** Whether the buffer with this number is one that the session's events are enabled in. */
static inline bool kes_ftrace_has_events_in(const struct kes_ftrace *ftrace, uint32_t buffer)
{
	return buffer != KES_BUFFER_TOP && ftrace->buffers[buffer].is_ours;
}

/** Whether that buffer is one of those that take the session's list of pids, if it has one. */
static inline bool kes_ftrace_lists_pids_in(const struct kes_ftrace *ftrace, uint32_t buffer)
{
	return (buffer == KES_BUFFER_INSTANCE || buffer == KES_BUFFER_STACKS) &&
	       ftrace->buffers[buffer].is_ours;
}

static inline bool kes_ftrace_chooses_pids(const struct kes_ftrace *ftrace)
{
	return ftrace->config->n_pids || ftrace->setup->command_pid;
}
