#include "compare/run.h"

#include "analysis/analysis.h"
#include "capture/text/folded.h"
#include "input/input.h"

static bool copy_strings(const struct kes_strings *from, struct kes_strings *to)
{
	for (size_t i = 0; i < from->count; i++)
		if (!kes_strings_add(to, from->at[i]))
			return false;
	return true;
}

static int use_debug_files(const struct kes_debug_files *files, bool logs_search, struct kes_capture *capture,
			   struct kes_error *err)
{
	const struct kes_search *search = &files->search;
	KES_AUTO(debug_files)
	struct kes_debug_files copy = { files->vmlinux,
					files->kallsyms,
					{ .sysroot = search->sysroot,
					  .log = logs_search ? search->log : NULL,
					  .verbose = search->verbose } };
	if (!copy_strings(&search->debug_dirs, &copy.search.debug_dirs))
		return kes_fail_memory(err);
	return kes_debug_files_apply(&copy, capture, err);
}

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

static int read_records(struct kes_compared_run *run, struct kes_error *err)
{
	struct kes_reader_options reading = KES_READER_OPTIONS_INIT;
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

static int read_capture(struct kes_compared_run *run, const struct kes_run_options *options, bool logs_search,
			struct kes_error *err)
{
	if (options->comms && !copy_strings(options->comms, &run->filter.comms))
		return kes_fail_memory(err);
	if (kes_facts_are_of_folded(kes_capture_facts(run->capture)))
		return read_folded(run, err);
	if (options->debug)
		KES_TRY(use_debug_files(options->debug, logs_search, run->capture, err));
	return read_records(run, err);
}

int kes_run_read(const char *path, const struct kes_run_options *options, bool logs_search,
		 struct kes_compared_run *out, struct kes_error *err)
{
	out->filter = KES_FILTER_INIT;
	out->marker = options->marker;
	KES_TRY(kes_capture_open(path, KES_OPEN_PROFILE, &out->capture, err));
	return read_capture(out, options, logs_search, err) < 0 ? kes_wrap(err, "%s", kes_input_name(path))
								: 0;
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
