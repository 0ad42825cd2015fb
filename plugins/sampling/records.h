/* Handles perf's records in order of time, because a sample needs the mappings of its own moment. */
#pragma once

#include "sampling/tracker_state.h"

/** Notes that forks, renames and mappings since @from_ns, on the session's clock, may be missing. */
void kes_tracker_doubt(struct kes_tracker *tracker, uint64_t from_ns);

/** Tells the task filter, and the host if this tracker sends names. */
int kes_tracker_take_task_change(struct kes_tracker *tracker, struct kes_task_change change,
				 struct kes_error *err);

/** Takes the records of all rings in order of time, up to @until_ns on the sampler's clock. */
int kes_tracker_read_records(struct kes_tracker *tracker, uint64_t until_ns, struct kes_error *err);

/** Fills the tracker's @user, as kes_unwind() does. The process must have been announced. */
void kes_tracker_unwind(struct kes_tracker *tracker, const struct kes_tracked_process *process,
			const struct kes_registers *registers, struct kes_str copy, bool is_cut);
