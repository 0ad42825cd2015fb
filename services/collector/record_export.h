/* Recording straight to a file that `export` writes. */
#pragma once

#include "collector/recording.h"

/** As kes_record(), but if the path has an export's ending, the capture goes beside it and is exported. */
int kes_record_as_named(const struct kes_recording_plan *plan, struct kes_error *err);
