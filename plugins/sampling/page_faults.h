/*
 * Samples page faults, with their stacks. Each fault is sampled until they come too fast, and then one in so
 * many. A sample holds its event's count, so its weight is exact, and the faults that no sample stands for
 * are counted too.
 */
#pragma once

#include "sampling/tracker.h"

struct kes_page_faults;

/** Gets each sample before its stack is read, and may set its flags. *@is_kept starts as the task filter's
 * choice. */
typedef void (*kes_fault_chooser)(struct kes_page_faults *faults, const struct kes_sample_extras *extras,
				  struct kes_perf_sample *sample, bool *is_kept);

struct kes_page_faults {
	struct kes_tracker tracker;  // first, so that it leads to the rest
	struct kes_tracker_calls calls;
	kes_fault_chooser choose;
	bool omits_gaps;  // they may be any task's, so they count only between faults that the chooser keeps
	size_t level;     // among the periods
	uint64_t window_ms, window_samples;
	struct kes_cpu_list lossy[2];  // the CPUs that have lost records since that event's last sample
};

struct kes_page_faults_setup {
	struct kes_tracker_setup tracking;  // without its calls and its packet
	struct kes_sampler_sizes sizes;
	kes_callback on_filling,
		on_cpu_change;     // as in kes_tracker_calls; the first leads to the function below
	kes_fault_chooser choose;  // may be null
};

/** Fills the zeroed @faults. Its tracker is to be started, and to be freed after a failure too. */
int kes_page_faults_open(struct kes_page_faults *faults, const struct kes_page_faults_setup *setup,
			 struct kes_error *err);

/* These take a context that starts with a kes_page_faults, in place of the tracker's functions. */
int kes_page_faults_on_filling(void *context, struct kes_error *err);
int kes_page_faults_flush(void *context, struct kes_error *err);
int kes_page_faults_stop(void *context, struct kes_error *err);
