/*
 * Does many jobs on all the CPUs. Each has a long part that runs beside the others, and then a short one that
 * runs alone, in the jobs' order. So the result does not depend on the threads, and no more jobs are open
 * than there are CPUs.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct kes_ordered_jobs {
	size_t count;
	size_t state_size;  // each job's state starts as zeros
	void *context;
	int (*work)(void *context, size_t index, void *state, struct kes_error *err);
	int (*merge)(void *context, size_t index, void *state, struct kes_error *err);
	void (*free)(void *state);
};

/** It stops at the first job that fails, and gives its error. */
int kes_run_in_order(const struct kes_ordered_jobs *jobs, struct kes_error *err);
