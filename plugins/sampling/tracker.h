/*
 * The one way in which a source takes user stacks. A tracker reads the rings of its perf events, follows the
 * code that each process has mapped, unwinds each sample, and sends the stacks with all that explains them.
 */
#pragma once

#include "sampling/tracker_state.h"

/** The sources that have a tracker. A session's files and address spaces are numbered apart for each. */
enum kes_tracker_owner {
	KES_TRACKER_OF_CPU,
	KES_TRACKER_OF_EVENTS,
	KES_TRACKER_OF_FAULTS,
	KES_TRACKER_OF_HEAP,
	KES_TRACKER_OF_FIRST_TOUCHES,
};

struct kes_tracker_setup {
	const struct kes_setup *source;
	const struct kes_tracker_calls *calls;
	enum kes_tracker_owner owner;
	struct kes_task_choice tasks;
	uint32_t processes_key;  // for the STATE of mappings and files
	uint32_t names_key;      // the same for the tasks' names; 0 to send none
	Kestrace__Packet__KindCase packet;
};

/**
 * Fills the zeroed @tracker, which is to be freed after a failure too. The source then opens its sampler,
 * with a ring's clock in its attributes.
 */
int kes_tracker_init(struct kes_tracker *tracker, const struct kes_tracker_setup *setup,
		     struct kes_error *err);
void kes_tracker_free(struct kes_tracker *tracker);

/** Tells a new sampler whether a kernel WARNING would do harm. */
void kes_tracker_guard_sampler(struct kes_sampler *sampler);

/** For a source whose samples come in bursts, which fill a ring within one time slice unless it can thin
 * them. */
void kes_tracker_raise_priority(void);

/** Warns if the open sampler gives @what, such as "samples", less than whole user stacks. */
void kes_tracker_warn_of_limits(const struct kes_tracker *tracker, const char *what);

/** Switches the events on, and reads the tasks and their mappings. */
int kes_tracker_start(struct kes_tracker *tracker, struct kes_error *err);

/* These two take a context that starts with the tracker. */
int kes_tracker_on_filling(void *context, struct kes_error *err);
int kes_tracker_on_cpu_change(void *context, struct kes_error *err);

/** Reads the records that no CPU can still add an earlier one to. The samples wait to be sent. */
int kes_tracker_read_committed(struct kes_tracker *tracker, struct kes_error *err);

/** Sends all samples up to the tracker's new @read_until_ns. */
int kes_tracker_send(struct kes_tracker *tracker, struct kes_error *err);

/** The same, with all that is due only at a flush. */
int kes_tracker_flush(struct kes_tracker *tracker, struct kes_error *err);

/** The watermark after either. */
uint64_t kes_tracker_watermark(const struct kes_tracker *tracker);

/** After a flush: starts a new generation of the STATE. */
int kes_tracker_renew_state(struct kes_tracker *tracker, struct kes_error *err);

/** Switches the events off, and sends the rest. */
int kes_tracker_stop(struct kes_tracker *tracker, struct kes_error *err);

/** For a tracker that has stopped, and is to be freed while its source goes on. */
void kes_tracker_end_watches(const struct kes_tracker *tracker);

/** For a source's take_frame_rules(), with a context that starts with the tracker. */
void kes_tracker_take_frame_rules(void *context, const uint8_t *rules, size_t size);
