/*
 * since_boot: takes over the top-level buffer, in which the kernel has traced since it started. Its events
 * stay enabled there and it is drained like any other, so there is no moment at which one could be lost.
 */
#pragma once

#include "ftrace/events/events.h"

/**
 * Claims the buffer, and fills in the context's @boot. It changes nothing in the kernel, and fails with the
 * cure if the boot was not traced, or someone else has read or is using the buffer.
 */
int kes_takeover_claim(struct kes_ftrace *ftrace, struct kes_error *err);

/** Once the clock is measured: fails if the buffer was cleared, and else lists its events in @events. */
int kes_takeover_check(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
		       struct kes_error *err);

/** Whether the config's tracer is the one that runs since the boot. If so, it warns that it stays as it is.
 */
bool kes_takeover_keeps_tracer(const struct kes_ftrace *ftrace);

/** Notes how to end the tracing and free its memory. Call it when nothing else can fail the start. */
int kes_takeover_commit(const struct kes_ftrace *ftrace, struct kes_error *err);
