#include "collector/record_export.h"

#include "base/signals.h"
#include "collector/exporting.h"

/* The capture stays beside the export, under a name that no file has. */
static int record_and_export(struct kes_recording_plan plan, const struct kes_export_format *format,
			     size_t stem_size, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	view.output_path = plan.path;
	view.path = plan.path = kes_free_capture_name((struct kes_str){ plan.path, stem_size }, &name);
	plan.is_exported = true;
	const int recorded = kes_record(&plan, err);
	KES_TRY(recorded);
	kes_signals_release(-1);
	const int exported = kes_export_view(&view, plan.debug, format, KES_WEIGHT_COUNT, err);
	return exported ? exported : recorded;
}

int kes_record_as_named(const struct kes_recording_plan *plan, struct kes_error *err)
{
	size_t stem_size = 0;
	const struct kes_export_format *format =
		plan->path ? kes_export_format_of(plan->path, &stem_size) : NULL;
	return format ? record_and_export(*plan, format, stem_size, err) : kes_record(plan, err);
}
