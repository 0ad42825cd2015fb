#include "cli/record/record_export.h"

#include "base/signals.h"
#include "cli/exporting.h"
#include "cli/record/repeat.h"
#include "format/capture_name.h"

static int refuse_ending(const char *path, const char *ending, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf endings = { 0 };
	for (const struct kes_export_format *format = kes_export_formats; format->name; format++)
		kes_buf_printf(&endings, " %s", format->endings[0]);
	return kes_fail(
		err, KES_WRONG_USAGE,
		"-o %.200s: kestrace records no %s file. Name a capture, FILE.kes, or an export, which ends "
		"in one of%s. `kestrace report` prints a capture as text, or with --json as JSON",
		path, ending, kes_buf_text(&endings));
}

int kes_record_check_output(struct kes_recording_plan *plan, struct kes_error *err)
{
	if (plan->json && !plan->print)
		return kes_fail(err, KES_WRONG_USAGE, "--json goes with --print");
	if (plan->print && kes_str_is(kes_str_of(plan->path), "-"))
		return kes_fail(err, KES_WRONG_USAGE, "--print and -o - both want standard output");
	plan->format = plan->path ? kes_export_format_of(plan->path, &plan->stem_size) : NULL;
	const char *ending = plan->path && !plan->format ? kes_capture_name_other_ending(plan->path) : NULL;
	return ending ? refuse_ending(plan->path, ending, err) : 0;
}

bool kes_record_wants_profile(const struct kes_recording_plan *plan)
{
	return plan->format && plan->format->is_profile;
}

/* The capture stays beside the export, under a name that no file has. */
static int record_and_export(struct kes_recording_plan plan, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	KES_AUTO(strings) struct kes_strings told = { 0 };
	view.told = plan.told = &told;
	view.output_path = plan.path;
	view.path = plan.path = kes_unused_capture_name((struct kes_str){ plan.path, plan.stem_size }, &name);
	const int recorded = kes_record(&plan, err);
	KES_TRY(recorded);
	kes_signals_release(-1);
	const int exported = kes_export_view(&view, plan.debug, plan.format, KES_WEIGHT_COUNT, err);
	return exported ? exported : recorded;
}

int kes_record_as_named(const struct kes_recording_plan *plan, struct kes_error *err)
{
	if (plan->runs)
		return kes_record_repeatedly(plan, err);
	return plan->format ? record_and_export(*plan, err) : kes_record(plan, err);
}
