/*
 * Finds out whether a "symstr" can tell a zero from a failed read. Since Linux 7.4 and 6.12.123 it is empty
 * for both. Any stable kernel may get that change, so the running one is tried, and its version is not asked.
 */
#pragma once

#include "common/tracefs.h"

/** The trial's probe is at this function's entry, and has its third argument as a symstr in this field. */
#define KES_SYMSTR_TRIAL_FUNCTION "vfs_read"
#define KES_SYMSTR_TRIAL_FIELD "count"

/**
 * Hits the trial's @event, which is defined and not enabled, with a read of zero bytes. It writes to no trace
 * buffer. False also if the kernel has no perf events.
 */
bool kes_symstr_shows_zero(const struct kes_tracefs *top, const char *event);
