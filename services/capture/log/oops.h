/* The frames of an oops or a warning in a capture's log, with their source lines. */
#pragma once

#include "capture/capture.h"
#include "symbols/location.h"

/** Finds the task that ran, in a report's line "CPU: 0 PID: 412 Comm: app Not tainted". False if it has none.
 */
bool kes_oops_task(struct kes_str text, uint32_t *pid, struct kes_str *name);

struct kes_oops_frame {
	struct kes_str function;        // as the log has it, with its offset and its module
	const struct kes_place *place;  // it has no source frames without the debug files
};

/**
 * Gives the frames of the report @text, which the capture's kernel printed at @session_ns: where it happened,
 * and then its callers.
 */
int kes_oops_read(struct kes_capture *capture, struct kes_str text, uint64_t session_ns,
		  void (*take)(void *context, const struct kes_oops_frame *frame), void *context,
		  struct kes_error *err);
