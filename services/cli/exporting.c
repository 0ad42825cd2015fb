#include "cli/exporting.h"

#include "base/replacement.h"
#include "cli/notes.h"
#include "render/session_facts.h"

int kes_export_tell_outcome(const struct kes_view *view, const struct kes_export *job, int result)
{
	for (size_t i = 0; i < job->notes.texts.count; i++)
		kes_tell("note: %s", job->notes.texts.at[i]);
	if (!job->reader)
		return job->profile ? kes_tell_outcome(kes_capture_problems(job->capture), result) : result;
	if (!view->told) {
		kes_tell_calls(job->reader);
		kes_tell_losses(job->reader);
	}
	struct kes_problems problems = { 0 };
	kes_problems_add_all(&problems, kes_reader_problems(job->reader));
	kes_problems_add_all(&problems, &(struct kes_problems){ .warnings = job->warnings });
	result = kes_tell_new_outcome(&problems, view->told, result);
	kes_problems_free(&problems);
	return result;
}

struct kes_export kes_export_job_of(struct kes_view *view)
{
	return (struct kes_export){ .capture = view->capture,
				    .reading = view->reading,
				    .filter = &view->filter,
				    .output = &view->output,
				    .weight = KES_WEIGHT_COUNT,
				    .path = view->path,
				    .labels = &view->labels };
}

int kes_export_view(struct kes_view *view, struct kes_debug_files *debug,
		    const struct kes_export_format *format, enum kes_weight weight, struct kes_error *err)
{
	view->purpose = format->is_profile ? KES_OPEN_PROFILE : KES_OPEN_EVENTS;
	KES_TRY(kes_view_open(view, debug, err));
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	// It tells what the capture does, which may be the kernel's addresses.
	KES_TRY(kes_replacement_open(&file, view->output_path, 0600, err));
	view->output.fd = file.fd;
	kes_view_show_progress(view);
	KES_AUTO(export) struct kes_export job = kes_export_job_of(view);
	job.weight = weight;
	int result = format->write(&job, err);
	kes_progress_end(&view->progress);
	result = result < 0 ? kes_wrap(err, "%s", view->path) : kes_replacement_commit(&file, err);
	result = kes_export_tell_outcome(view, &job, result);
	if (result >= 0 && strcmp(view->output_path, "-") != 0) {
		if (job.reader) {
			const struct kes_totals totals = kes_reader_wanted_totals(job.reader);
			kes_buf_add_text(&job.contents, job.contents.size ? ", from a capture of " : "");
			kes_add_totals(&job.contents, kes_capture_facts(view->capture), &totals);
		}
		kes_tell("wrote %s: %s", view->output_path, kes_buf_text(&job.contents));
		kes_tell_command(format->before_path, view->output_path, format->after_path);
	}
	return result;
}
