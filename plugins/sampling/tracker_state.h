/* All that a tracker keeps. sampling/tracker.h has what it does. */
#pragma once

#include "common/cpu_watch.h"
#include "sampling/batch.h"
#include "sampling/processes.h"
#include "sampling/sample_filter.h"
#include "sampling/sampler.h"

/** What only some sources' samples have, by their attributes. */
struct kes_sample_extras {
	uint32_t process;
	uint64_t address;    // of the instruction
	uint64_t count, id;  // of the event
	struct kes_str raw;  // the tracepoint's record
};

struct kes_process_event {
	enum kes_process_event_kind {
		KES_PROCESS_HAS_THREAD,  // one that is new, has a new name, or was there at the start
		KES_PROCESS_FORKED,
		KES_PROCESS_EXECUTED,
		KES_PROCESS_MAY_END,  // its first thread has exited
	} kind;
	uint64_t time_ns;
	struct kes_proc_thread thread;  // a fork and an exit give no name
	uint32_t parent;                // the process, of a fork
};

struct kes_tracker;

/** What a source adds to its tracker. */
struct kes_tracker_calls {
	/**
	 * Gets each sample before its stacks are read, and may set its value and flags. *@is_kept starts as
	 * the task filter's choice.
	 */
	int (*on_sample)(struct kes_tracker *tracker, const struct kes_sample_extras *extras,
			 struct kes_perf_sample *sample, bool *is_kept, struct kes_error *err);
	/** The kernel has dropped @lost records of a CPU; or with 0, has throttled its sampling. */
	int (*on_gap)(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns, uint64_t lost,
		      struct kes_error *err);
	/** A sampled CPU has a new ring, and its samples are due since that time. It may be null. */
	int (*on_ring)(struct kes_tracker *tracker, uint32_t cpu, uint64_t since_ns, struct kes_error *err);

	/* The host calls these with the source's context. They must lead to the tracker's functions of those
	 * names. */
	kes_callback on_filling, on_cpu_change;

	/* These may be null. */

	/** Told of every process, after the task filter. */
	int (*on_process)(struct kes_tracker *tracker, const struct kes_process_event *event,
			  struct kes_error *err);
	/** Takes the source's records from elsewhere than perf, up to @until_ns. The mappings are those of
	 * that time. */
	int (*take_other_records)(struct kes_tracker *tracker, uint64_t until_ns, struct kes_error *err);
};

struct kes_tracker {
	const struct kes_host *host;
	const struct kes_tracker_calls *calls;
	struct kes_sampler sampler;
	bool clock_drifts;        // against the session's, when the board sleeps
	int64_t clock_offset_ns;  // the session's clock less the sampler's
	int uevents;
	struct kes_cpu_watch cpus;

	struct kes_sample_filter filter;
	struct kes_task_batch tasks;  // it has no host if another part of the source sends the names
	struct kes_tracked_processes processes;
	uint64_t doubt_from_ns;  // since when changes may be missing, until /proc is read again; or 0
	uint32_t spaces_before_generation;
	uint64_t started_ns, last_record_ns, read_until_ns, pruned_ms;

	bool is_held_back;    // by a full spool, at the last flush
	bool fell_behind;     // a ring has been nearly full since the source last cleared this
	uint32_t stack_step;  // above 1, only one in so many of a thread's samples is unwound

	struct kes_unwinder unwinder;
	struct kes_user_stack user;
	struct kes_buf arguments;  // of the sample at hand
	struct kes_sample_batch batch;
	uint8_t spare[UINT16_MAX];
};
