#include "cli/export_rows.h"

#include <inttypes.h>

#include "base/replacement.h"
#include "cli/exporting.h"
#include "cli/notes.h"

struct tally {
	uint64_t rows;
	size_t captures, with_losses, incomplete;
};

static void tell_about_file(const char *path, const char *kind, const struct kes_notes *notes)
{
	KES_AUTO(buf) struct kes_buf label = { 0 };
	kes_buf_printf(&label, "%s: %s", kind, path);
	kes_tell_notes(kes_buf_text(&label), notes, &(size_t){ 0 });
}

/* The job's rows count as soon as they are in the output, also after a failure. */
static int add_capture(struct kes_view *view, const struct kes_export_format *format, struct tally *tally,
		       struct kes_error *err)
{
	// Only a failure to open the file itself names it already.
	if (kes_view_open(view, &view->debug, err) < 0)
		return view->capture ? kes_wrap(err, "%s", view->path) : kes_error_code(err);
	KES_AUTO(export) struct kes_export job = kes_export_job_of(view);
	const int result = format->write(&job, err);
	tally->rows += job.rows;
	if (result < 0)
		return kes_wrap(err, "%s", view->path);
	const struct kes_problems *problems = kes_reader_problems(job.reader);
	const struct kes_totals totals = kes_reader_totals(job.reader);
	tell_about_file(view->path, "warning", &job.warnings);
	tell_about_file(view->path, "warning", &problems->warnings);
	tell_about_file(view->path, "incomplete", &problems->damage);
	tally->captures++;
	tally->with_losses += totals.lost || !totals.lost_is_exact || totals.lost_samples;
	tally->incomplete += problems->damage.count != 0;
	return 0;
}

int kes_export_rows_of_several(struct kes_view *view, const struct kes_export_format *format,
			       struct kes_error *err)
{
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	KES_TRY(kes_replacement_open(&file, view->output_path, 0600, err));
	view->output.fd = file.fd;
	struct tally tally = { 0 };
	// Opening a file puts these on its own clock.
	const uint64_t from = view->filter.from, to = view->filter.to;
	for (size_t i = 0; i < view->paths.count; i++) {
		const uint64_t earlier_rows = tally.rows;
		view->path = view->paths.at[i];
		view->filter.from = from;
		view->filter.to = to;
		const int result = add_capture(view, format, &tally, err);
		kes_view_close(view, &view->debug);
		// Once a capture's rows have begun, only the output can fail.
		if (result == -ENOMEM || (result < 0 && tally.rows > earlier_rows))
			return result;
		if (result < 0)
			kes_tell("left out: %s", err->text);
	}
	if (!tally.captures)
		return kes_fail(err, -ENODATA, "none of the %zu files could be read", view->paths.count);
	KES_TRY(kes_replacement_commit(&file, err));

	if (tally.with_losses)
		kes_tell("warning: %zu of the captures lost events or samples; their rows of the table "
			 "\"capture\" say how many",
			 tally.with_losses);
	if (tally.captures < view->paths.count)
		kes_tell("%zu of the %zu files were left out", view->paths.count - tally.captures,
			 view->paths.count);
	if (strcmp(view->output_path, "-") != 0) {
		kes_tell("wrote %s: %" PRIu64 " rows, from %zu capture%s", view->output_path, tally.rows,
			 tally.captures, tally.captures == 1 ? "" : "s");
		kes_tell_command(format->before_path, view->output_path, format->after_path);
	}
	return tally.incomplete || tally.captures < view->paths.count ? KES_EXIT_PARTIAL : KES_EXIT_DONE;
}
