/* Decides when the worker reads the buffers, when it sends what it has read, and when it is idle. */
#pragma once

#include "ftrace/disturbances.h"
#include "ftrace/drain/drain.h"
#include "ftrace/idle/wakers.h"
#include "ftrace/task_names.h"

/** It must be the first member of the source's context, which the host gives to its callbacks. */
struct kes_rounds {
	// The source sets these, and frees them with the next two.
	const struct kes_ftrace *ftrace;
	struct kes_triggers *triggers;  // null without any
	bool leaves_unread;             // the buffer is to survive a reset
	struct kes_task_names *tasks;   // null with that: they would fill the spool, and not survive
	struct kes_disturbances *disturbances;

	struct kes_drain *drain;
	struct kes_idle_wakers *wakers;
	struct kes_drain_result last_round;
	uint64_t collected_ms, flushed_ms, idle_from_ms;
	uint64_t watermark_ns;
	uint64_t others_until_ns;  // no event of another task is known after this
	bool watches_writes;
	bool is_polling;      // it is idle, but reads the buffers at each flush interval
	uint32_t pause_ms;    // between two rounds, while the buffers are not watched
	uint32_t quarter_ms;  // that a quarter of a buffer takes to fill, at the last round's rate
};

/** Makes @drain and @wakers, once the triggers are prepared. */
int kes_rounds_prepare(struct kes_rounds *rounds, struct kes_error *err);

/** Enables the triggers, and watches the buffers, whose streams must be open. */
int kes_rounds_start(struct kes_rounds *rounds, struct kes_error *err);

/** A kes_callback: reads and sends all that there is, and moves the watermark. */
int kes_rounds_collect(void *context, struct kes_error *err);

/** A flush's first and last step. Unless the source @needs_next for work of its own, it may then be idle. */
int kes_rounds_begin_flush(struct kes_rounds *rounds, struct kes_error *err);
int kes_rounds_end_flush(struct kes_rounds *rounds, bool needs_next);

/** Flushes come at their interval again. True if the worker was waiting for the buffers' first event. */
bool kes_rounds_end_idleness(struct kes_rounds *rounds);

int kes_rounds_cpus_changed(struct kes_rounds *rounds, struct kes_error *err);
