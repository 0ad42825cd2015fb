#include "compare/run.h"

#include "analysis/analysis.h"
#include "capture/text/folded.h"

static int read_folded(struct kes_compared_run *run, struct kes_error *err)
{
	struct kes_summary *summary = &run->summary;
	KES_TRY(kes_folded_check_filter(&run->filter, err));
	KES_TRY(kes_profile_read_folded(run->capture, KES_WEIGHT_SAMPLES, &summary->profile, err));
	struct kes_analysis analysis = { .profile = summary->profile };
	if (!KES_VEC_RESERVE(&summary->tables, 1) ||
	    !(analysis.tables[0] = kes_table_new(&kes_analysis_hot_functions.layouts[0], 0)))
		return kes_fail_memory(err);
	summary->tables.at[summary->tables.count++] = analysis.tables[0];
	kes_analysis_hot_functions.finish(&analysis);
	return analysis.failed ? kes_fail_memory(err) : kes_table_finish(analysis.tables[0], err);
}

bool kes_run_is_whole_job(const struct kes_compared_run *run)
{
	const struct kes_facts *facts = kes_capture_facts(run->capture);
	return kes_facts_have_boot(facts) ||
	       (facts->command.pid && !facts->command.outlasted_session && !facts->excerpt.earlier_bytes);
}

/* The path is found in the summary's own reading. */
static int observe_path(struct kes_compared_run *run, struct kes_error *err)
{
	struct kes_timeline *timeline = run->summary.timeline;
	run->path.everything = KES_FILTER_INIT;
	if (!run->marker &&
	    !(kes_run_is_whole_job(run) && kes_facts_ftrace_config(kes_timeline_facts(timeline))))
		return 0;
	return kes_path_summary_observe(&run->path, timeline, &run->path.everything, run->marker, err);
}

static int find_path(struct kes_compared_run *run, struct kes_error *err)
{
	if (!run->path.history || !kes_timeline_has_switches(run->summary.timeline))
		return 0;
	const int result = kes_path_summary_find(&run->path, (struct kes_critical_path_options){ 0 }, err);
	run->has_path = result == 0;
	if (result != -ESRCH || run->marker)
		return result;
	kes_notes_add(&run->notes, "it has no start-up path; `kestrace path` says why");
	return 0;
}

static int read_records(struct kes_compared_run *run, const _Atomic bool *is_stopped, struct kes_error *err)
{
	struct kes_reader_options reading = KES_READER_OPTIONS_INIT;
	reading.is_stopped = is_stopped;
	// As in `summary`, every call of a latency probe counts.
	reading.overrides_threshold = true;
	KES_TRY(kes_timeline_open_reader(run->capture, &run->filter, reading, &run->reader, err));
	KES_TRY(kes_summary_open(&run->summary, run->reader, &run->filter, err));
	KES_TRY(kes_summary_start(
		&run->summary,
		&(struct kes_summary_options){ .filter = &run->filter, .top = 1, .keeps_all_rows = true },
		err));
	KES_TRY(observe_path(run, err));
	KES_TRY(kes_timeline_run(run->summary.timeline, err));
	KES_TRY(kes_summary_finish(&run->summary, err));
	return find_path(run, err);
}

int kes_run_read(struct kes_compared_run *run, const struct kes_run_options *options, struct kes_error *err)
{
	run->filter = KES_FILTER_INIT;
	run->marker = options->marker;
	for (size_t i = 0; options->comms && i < options->comms->count; i++)
		if (!kes_strings_add(&run->filter.comms, options->comms->at[i]))
			return kes_fail_memory(err);
	return kes_facts_are_of_folded(kes_capture_facts(run->capture))
		       ? read_folded(run, err)
		       : read_records(run, options->is_stopped, err);
}

void kes_auto_compared_run(struct kes_compared_run *run)
{
	kes_auto_path_summary(&run->path);
	kes_auto_summary(&run->summary);
	kes_auto_reader(&run->reader);
	kes_auto_capture(&run->capture);
	kes_auto_filter(&run->filter);
	kes_strings_free(&run->notes.texts);
}
