/* Several captures on one timeline, in one export. */
#pragma once

#include "cli/export_formats.h"
#include "cli/view.h"

/** As kes_export_view(), for all of the view's paths. --from and --to are times of the first. */
int kes_export_together(struct kes_view *view, struct kes_debug_files *debug,
			const struct kes_export_format *format, struct kes_error *err);
