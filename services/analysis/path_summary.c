#include "analysis/path_summary.h"

#include <inttypes.h>

#include "analysis/caveats.h"
#include "analysis/path/log_lines.h"
#include "analysis/path/subject_thread.h"

static int refuse_missing_thread(const struct kes_filter *filter, struct kes_error *err)
{
	const char *when = filter->from || filter->to != UINT64_MAX ? " between --from and --to" : "";
	if (!kes_filter_chooses_tasks(filter))
		return kes_fail(err, -ESRCH, "its command neither ran nor waited%s; name a task with --task",
				when);
	return kes_fail_no_such_task(when, err);
}

int kes_summarize_path(struct kes_capture *capture, struct kes_reader_options reading,
		       const struct kes_filter *filter, struct kes_critical_path_options options,
		       struct kes_path_summary *out, struct kes_error *err)
{
	if (!kes_filter_chooses_tasks(filter) && !kes_capture_facts(capture)->command.pid)
		return kes_fail(
			err, -ESRCH,
			"it has no recorded command. Name a task with --task; or to get one: kestrace record "
			"TARGET --off-cpu -- COMMAND");
	out->everything = KES_FILTER_INIT;
	const struct kes_timeline_options wanted = { .filter = &out->everything,
						     .wants_stacks = true,
						     .wants_wakers = true };
	KES_TRY(kes_timeline_open_reader(capture, &out->everything, reading, &out->reader, err));
	KES_TRY(kes_timeline_new(out->reader, &wanted, &out->timeline, err));
	KES_TRY(kes_history_new(out->timeline, &out->history, err));
	struct kes_subject_thread subject = { .history = out->history, .filter = filter };
	KES_TRY(kes_subject_thread_observe(&subject, out->timeline, err));
	KES_TRY(kes_timeline_run(out->timeline, err));
	KES_TRY(kes_history_check(out->history, err));
	KES_TRY(kes_require_switches(out->timeline, err));
	kes_subject_thread_finish(&subject);
	const struct kes_totals *totals = kes_timeline_totals(out->timeline);
	if (filter->to <= totals->first_time || filter->from >= totals->last_time)
		return kes_fail(err, -ESRCH,
				"it has nothing between --from and --to, which are timestamps: it runs from "
				"%.6f to %.6f",
				(double)totals->first_time / 1e9, (double)totals->last_time / 1e9);
	if (!subject.best.pid)
		return refuse_missing_thread(filter, err);

	const struct kes_path_query query =
		kes_path_query_of(out->timeline, &subject.best, filter->from, filter->to);
	KES_TRY(kes_critical_path_find(out->history, &query, options, &out->path, err));
	if (subject.others && !subject.is_named_by_pid)
		kes_notes_add(&out->notes,
			      "this is the longest-lived of %" PRIu64
			      " such threads; for another, name its pid",
			      subject.others + 1);
	KES_TRY(kes_log_lines_between(capture, query.from, query.to, options.keeps_steps ? 0 : options.top,
				      &out->log_lines, err));
	kes_critical_path_add_notes(&out->path, &out->notes);
	kes_caveats_of_schedule(out->timeline, &out->notes);
	kes_caveats_of_user_stacks(out->timeline, &out->notes);
	return 0;
}

void kes_auto_path_summary(struct kes_path_summary *summary)
{
	kes_auto_critical_path(&summary->path);
	kes_auto_table(&summary->log_lines);
	kes_auto_history(&summary->history);
	kes_auto_timeline(&summary->timeline);
	kes_auto_reader(&summary->reader);
	kes_auto_filter(&summary->everything);
	kes_strings_free(&summary->notes.texts);
}
