/*
 * Whether another tracer is using the top-level buffer or function_graph, of which the kernel has only one.
 * If so, these fail with -EBUSY and say what they found.
 */
#pragma once

#include "common/tracefs.h"

#define KES_OTHER_SESSION                                                                                    \
	"another kestrace session has it (one that has lost its host ends with its lease, in 2 minutes by "  \
	"default)"

int kes_ftrace_top_has_no_reader(struct kes_error *err);

/** Markers alone do not make it busy: programs write them whether or not anyone reads. */
int kes_ftrace_top_is_free(const struct kes_tracefs *top, struct kes_error *err);

/** @needs_top: this kernel runs function_graph only at the top level. */
int kes_ftrace_graph_is_free(const struct kes_tracefs *top, bool needs_top, struct kes_error *err);

/** -EBUSY if someone has set a list of functions or pids that a tracer at the top level would obey. */
int kes_ftrace_top_lists_are_free(const struct kes_tracefs *top, struct kes_error *err);
