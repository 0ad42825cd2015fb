/*
 * Takes the page faults of the followed processes whose allocations cannot be had. perf samples every task's
 * faults, so that runs only while there is such a process, with a tracker of its own.
 */
#pragma once

#include "heap/followed.h"
#include "sampling/page_faults.h"

/** Start from { .followed, .setup }, whose chooser and owner need not be set. */
struct kes_first_touches {
	struct kes_followed *followed;
	struct kes_page_faults_setup setup;
	struct kes_touch_sampler *sampler;  // null while none runs
	uint64_t needed_ms;                 // when there last was such a process
	bool has_failed;                    // to start, which the user has been told

	// Where the last tracker's numbers ended.
	uint32_t spaces, first_file_id;
	struct kes_state_label label;
};

/** Null while none runs. */
struct kes_page_faults *kes_first_touches_faults(const struct kes_first_touches *touches);

/** Starts or stops them, as the processes need. With @is_expected, one that is about to run may need them. */
int kes_first_touches_update(struct kes_first_touches *touches, bool is_expected, struct kes_error *err);

int kes_first_touches_stop(struct kes_first_touches *touches, struct kes_error *err);
void kes_first_touches_free(struct kes_first_touches *touches);
