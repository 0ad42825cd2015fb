/* One file of a comparison, read to its tables. Any number of threads may each read one. */
#pragma once

#include "analysis/path_summary.h"
#include "analysis/summary.h"

/** Each may be null. */
struct kes_run_options {
	const struct kes_strings *comms;  // as a filter has them
	const char *marker;               // at which a boot's path ends
	const _Atomic bool *is_stopped;   // as a reader has it
};

/** Start from { .capture }, which it then owns. It must not move. */
struct kes_compared_run {
	struct kes_filter filter;
	const char *marker;
	struct kes_capture *capture;
	struct kes_reader *reader;   // null for folded stacks
	struct kes_summary summary;  // of folded stacks, it has only the profile and the table of functions
	struct kes_path_summary path;
	bool has_path;
	struct kes_notes notes;
};

/** @run is to be freed after a failure too. */
int kes_run_read(struct kes_compared_run *run, const struct kes_run_options *options, struct kes_error *err);

/** Whether it holds one whole job, a command or a boot, and not so many seconds of a longer one. */
bool kes_run_is_whole_job(const struct kes_compared_run *run);

void kes_auto_compared_run(struct kes_compared_run *run);
