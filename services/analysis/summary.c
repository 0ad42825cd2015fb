#include "analysis/summary.h"

#include "analysis/analysis.h"
#include "analysis/caveats.h"

static const struct kes_analysis_type *const types[] = {
#define KES_ANALYSIS(name) &kes_analysis_##name,
#include "analysis/tables/list.h"
#undef KES_ANALYSIS
};

static void free_analyses(struct kes_summary *summary)
{
	for (size_t i = 0; i < summary->analyses.count; i++) {
		if (summary->analyses.at[i] && types[i]->free)
			types[i]->free(summary->analyses.at[i]);
		free(summary->analyses.at[i]);
	}
	KES_VEC_FREE(&summary->analyses);
}

static int start(struct kes_summary *summary, const struct kes_summary_options *options,
		 const struct kes_analysis_type *type, struct kes_analysis **out, struct kes_error *err)
{
	struct kes_analysis *analysis = *out = calloc(1, type->state_size);
	if (!analysis)
		return kes_fail_memory(err);
	*analysis = (struct kes_analysis){ .timeline = summary->timeline,
					   .profile = summary->profile,
					   .top = options->top,
					   .keeps_details = options->keeps_details,
					   .notes = &summary->notes };
	for (size_t i = 0; i < KES_ANALYSIS_TABLES_MAX && type->layouts[i].columns; i++) {
		if (!KES_VEC_RESERVE(&summary->tables, summary->tables.count + 1) ||
		    !(analysis->tables[i] =
			      kes_table_new(&type->layouts[i], options->keeps_all_rows ? 0 : options->top)))
			return kes_fail_memory(err);
		summary->tables.at[summary->tables.count++] = analysis->tables[i];
		if (options->keeps_details)
			kes_table_keep_details(analysis->tables[i]);
	}
	return kes_timeline_observe(summary->timeline, &type->observer, analysis, err);
}

static bool is_recorder(const struct kes_summary *summary, uint32_t cpu, uint32_t pid, uint64_t time)
{
	return pid && kes_timeline_wants_cpu(summary->timeline, cpu) &&
	       strcmp(kes_timeline_task(summary->timeline, pid, time)->name, summary->recorder.name) == 0;
}

static void add_recorders_run(void *context, const struct kes_span *span)
{
	struct kes_summary *summary = context;
	if (span->kind == KES_SPAN_RUNNING && is_recorder(summary, span->cpu, span->pid, span->to))
		kes_cpu_time_add_run(&summary->recorder.time, span);
}

static void add_recorders_sample(void *context, const struct kes_timeline_record *taken)
{
	struct kes_summary *summary = context;
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_SAMPLE && is_recorder(summary, record->cpu, record->pid, record->time))
		kes_cpu_time_add_sample(&summary->recorder.time, record);
}

/* That it never ran is known only where every task was recorded, and its name is certain. */
static void finish_recorder(struct kes_summary *summary)
{
	const struct kes_timeline *timeline = summary->timeline;
	struct kes_recorder_cost *recorder = &summary->recorder;
	const uint64_t duration_ns = kes_timeline_totals(timeline)->duration_ns;
	recorder->cpu_ns = kes_cpu_time_ns(&recorder->time, timeline);
	recorder->is_known =
		duration_ns && (recorder->cpu_ns ||
				(kes_timeline_facts(timeline)->session && kes_timeline_has_load(timeline) &&
				 !kes_timeline_coverage(timeline)->lacks_cpus));
	if (recorder->is_known)
		recorder->percent = 100 * (double)recorder->cpu_ns / (double)duration_ns;
}

static void add_notes(struct kes_summary *summary)
{
	if (kes_timeline_totals(summary->timeline)->samples && !kes_timeline_has_samples(summary->timeline))
		kes_notes_add(&summary->notes,
			      "a trace.dat holds samples only as text, so they are only counted; the "
			      "capture's summary has their tasks and functions");
	kes_caveats_of_schedule(summary->timeline, &summary->notes);
	kes_caveats_of_samples(summary->timeline, summary->profile, &summary->notes);
	kes_caveats_of_heaps(summary->timeline, &summary->notes);
	kes_caveats_of_user_stacks(summary->timeline, &summary->notes);
}

int kes_summary_open(struct kes_summary *summary, struct kes_reader *reader, const struct kes_filter *filter,
		     struct kes_error *err)
{
	const struct kes_timeline_options options = { .filter = filter,
						      .wants_stacks = true,
						      .wants_wakers = true };
	return kes_timeline_new(reader, &options, &summary->timeline, err);
}

int kes_summary_start(struct kes_summary *summary, const struct kes_summary_options *options,
		      struct kes_error *err)
{
	KES_TRY(kes_profile_new(summary->timeline, &summary->profile, err));
	if (!KES_VEC_AT_GROWN(&summary->analyses, KES_COUNT(types) - 1))
		return kes_fail_memory(err);
	for (size_t i = 0; i < KES_COUNT(types); i++)
		KES_TRY(start(summary, options, types[i], &summary->analyses.at[i], err));
	const bool is_ours = kes_timeline_facts(summary->timeline)->session;
	summary->recorder.name = is_ours ? KES_AGENT_COMM : "trace-cmd";
	return kes_timeline_observe(
		summary->timeline,
		&(struct kes_observer){ .on_record = add_recorders_sample, .on_span = add_recorders_run },
		summary, err);
}

int kes_summary_finish(struct kes_summary *summary, struct kes_error *err)
{
	KES_TRY(kes_profile_check(summary->profile, err));
	for (size_t i = 0; i < KES_COUNT(types); i++) {
		if (types[i]->finish)
			types[i]->finish(summary->analyses.at[i]);
		if (summary->analyses.at[i]->failed)
			return kes_fail_memory(err);
	}
	for (size_t i = 0; i < summary->tables.count; i++)
		KES_TRY(kes_table_finish(summary->tables.at[i], err));
	finish_recorder(summary);
	add_notes(summary);
	free_analyses(summary);
	return 0;
}

int kes_summarize(struct kes_reader *reader, const struct kes_summary_options *options,
		  struct kes_summary *out, struct kes_error *err)
{
	KES_TRY(kes_summary_open(out, reader, options->filter, err));
	KES_TRY(kes_summary_start(out, options, err));
	KES_TRY(kes_timeline_run(out->timeline, err));
	return kes_summary_finish(out, err);
}

void kes_auto_summary(struct kes_summary *summary)
{
	free_analyses(summary);
	for (size_t i = 0; i < summary->tables.count; i++)
		kes_table_free(summary->tables.at[i]);
	KES_VEC_FREE(&summary->tables);
	kes_auto_profile(&summary->profile);
	kes_auto_timeline(&summary->timeline);
	kes_strings_free(&summary->notes.texts);
}
