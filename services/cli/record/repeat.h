/* `record --repeat`: one session after another, into a folder of runs for `kestrace diff`. */
#pragma once

#include "cli/record/recording.h"

/** Fails with wrong usage unless the plan, whose path is the folder, and @config can be repeated. */
int kes_repeat_check(const struct kes_recording_plan *plan, const Kestrace__SessionConfig *config,
		     struct kes_error *err);

/**
 * Records the plan's @runs. The first that is interrupted, is damaged or whose command fails ends the series,
 * and gets a name that `diff` passes over. Returns an exit status.
 */
int kes_record_repeatedly(const struct kes_recording_plan *plan, struct kes_error *err);
