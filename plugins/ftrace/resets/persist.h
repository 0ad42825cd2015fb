/*
 * persist: the session's buffer is one that survives a reset, and is not read until the session ends. That is
 * a persistent instance where the kernel has one. Else it is the top-level buffer, which the kernel dumps
 * into its log at an oops or a panic, and pstore keeps the end of that log.
 */
#pragma once

#include "ftrace/events/events.h"
#include "ftrace/probes/placed.h"
#include "kernel/page_array.h"

struct kes_persist;

/**
 * Finds the buffer, saves what the last boot has left in it, and opens the folder of the context's first
 * buffer on it. It fails with the cure if nothing can survive. It borrows @ftrace. The caller owns *@out.
 */
int kes_persist_open(struct kes_ftrace *ftrace, struct kes_persist **out, struct kes_error *err);
void kes_persist_free(struct kes_persist *persist);
KES_DEFINE_AUTO(persist, struct kes_persist, kes_persist_free)

/** Once the config's events and tracer are set up: adds the events that explain them, and arms the buffer. */
int kes_persist_arm(struct kes_persist *persist, struct kes_ftrace_events *events, struct kes_error *err);

/** Once the start cannot be refused any more: takes an earlier dump out of pstore. */
void kes_persist_commit(struct kes_persist *persist);

/** Leaves the notes for the next boot. The arguments are those of kes_metadata_send_layout(). */
int kes_persist_write_notes(struct kes_persist *persist, const struct kes_strings *events,
			    const struct kes_placed_probes *probes, const struct kes_page_array *pages,
			    struct kes_error *err);

/** Notes the modules that have come or gone. @persist may be null. */
int kes_persist_follow_modules(struct kes_persist *persist, struct kes_error *err);

/** For `check`: says what would survive a reset. */
void kes_persist_check(const struct kes_tracefs *top, const struct kes_findings *findings);
