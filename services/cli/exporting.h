/* Writes an export to its file, and tells the user. `export` and `record -o` both use this. */
#pragma once

#include "cli/export_formats.h"
#include "cli/view.h"

/** A job for a view that is open. */
struct kes_export kes_export_job_of(struct kes_view *view);

/** Opens @view, whose two paths are set. Returns an exit status, or an error if nothing was written. */
int kes_export_view(struct kes_view *view, struct kes_debug_files *debug,
		    const struct kes_export_format *format, enum kes_weight weight, struct kes_error *err);

/** Prints the notes and the problems of @job. Returns @result if that is a failure, and else the exit status.
 */
int kes_export_tell_outcome(const struct kes_view *view, const struct kes_export *job, int result);
