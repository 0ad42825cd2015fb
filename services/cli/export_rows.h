/* Exports the rows of many captures into one file. One capture is open at a time. */
#pragma once

#include "cli/export_formats.h"
#include "cli/view.h"

/**
 * A file of @view's paths that cannot be read is named and left out, and the exit status then says that the
 * output is not whole. Returns that status, or an error if nothing was written.
 */
int kes_export_rows_of_several(struct kes_view *view, const struct kes_export_format *format,
			       struct kes_error *err);
