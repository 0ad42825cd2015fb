#include "render/export/job.h"

int kes_export_open_timeline(struct kes_export *job, struct kes_timeline_options options,
			     struct kes_error *err)
{
	options.filter = job->filter;
	KES_TRY(kes_timeline_open_reader(job->capture, job->filter, job->reading, &job->reader, err));
	KES_TRY(kes_timeline_new(job->reader, &options, &job->timeline, err));
	return kes_profile_new(job->timeline, &job->profile, err);
}

void kes_auto_export(struct kes_export *job)
{
	kes_auto_profile(&job->profile);
	kes_auto_timeline(&job->timeline);
	kes_auto_reader(&job->reader);
	kes_buf_free(&job->contents);
	kes_strings_free(&job->notes.texts);
	kes_strings_free(&job->warnings.texts);
}

int kes_export_check_times(const struct kes_capture *capture, struct kes_error *err)
{
	if (!kes_capture_facts(capture)->lacks_times)
		return 0;
	return kes_fail(
		err, -ENOTSUP,
		"its lines have no timestamps, which a timeline needs. A flame graph (.svg) needs none. "
		"To get them: echo funcgraph-abstime >trace_options");
}
