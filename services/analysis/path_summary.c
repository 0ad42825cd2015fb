#include "analysis/path_summary.h"

#include <inttypes.h>

#include "analysis/caveats.h"
#include "analysis/path/log_lines.h"

static int refuse_missing_thread(const struct kes_filter *filter, struct kes_error *err)
{
	const char *when = filter->from || filter->to != UINT64_MAX ? " between --from and --to" : "";
	if (!kes_filter_chooses_tasks(filter))
		return kes_fail(err, -ESRCH, "its command neither ran nor waited%s; name a task with --task",
				when);
	return kes_fail_no_such_task(when, err);
}

static int check_request(const struct kes_facts *facts, const struct kes_filter *filter, const char *marker,
			 struct kes_error *err)
{
	if (marker && !kes_facts_have_boot(facts))
		return kes_fail(err, -EINVAL,
				"--marker ends a boot's path, and this was not recorded with --since-boot; "
				"name a task "
				"with --task, and the marker's time with --to");
	if (!kes_filter_chooses_tasks(filter) && !facts->command.pid && !kes_facts_have_boot(facts))
		return kes_fail(
			err, -ESRCH,
			"it has no recorded command. Name a task with --task; or to get one: kestrace record "
			"TARGET --off-cpu -- COMMAND");
	return 0;
}

static int begin_at_boot(const struct kes_timeline *timeline, const struct kes_filter *filter,
			 struct kes_path_query *query, struct kes_error *err)
{
	kes_path_query_begin_at_boot(query, timeline, filter->from);
	return query->from < query->to
		       ? 0
		       : kes_fail(err, -ESRCH,
				  "the boot's path ends at %.6f, before --from; name a task with --task",
				  (double)query->to / 1e9);
}

static int query_to_boots_end(const struct kes_boot_end *end, const struct kes_filter *filter,
			      struct kes_path_summary *summary, struct kes_path_query *out,
			      struct kes_error *err)
{
	static const char *const ends[] = {
		[KES_BOOT_END_LAST_PROGRAM] = "the last program before the recording",
		[KES_BOOT_END_DAEMON] = KES_AGENT_COMM ", since no getty or login ran",
		[KES_BOOT_END_LOGIN] = "the first getty or login",
	};
	KES_TRY(kes_buf_check(&end->text, err));
	if (!end->kind && end->marker)
		return kes_fail(
			err, -ESRCH,
			"no marker's whole text matches \"%s\"; `kestrace report FILE -e markers` lists them",
			end->marker);
	if (!end->kind)
		return kes_fail(err, -ESRCH,
				"it shows no program's start; name the boot's end with --task or --marker");
	if (!end->marker)
		kes_notes_add(&summary->notes,
			      "the path ends at the start of %s; name another end with --task or --marker",
			      ends[end->kind]);
	*out = end->query;
	out->to = KES_MIN(out->to, filter->to);
	return begin_at_boot(kes_history_timeline(summary->history), filter, out, err);
}

/* In a boot, and without --from, it ends with a task that ended then, and else where the task's program
 * began. */
static int query_of_thread(const struct kes_subject_thread *subject, struct kes_path_summary *summary,
			   struct kes_path_query *out, struct kes_error *err)
{
	const struct kes_filter *filter = subject->filter;
	const struct kes_thread_past *thread = &subject->best;
	const struct kes_facts *facts = kes_timeline_facts(kes_history_timeline(summary->history));
	if (!thread->pid)
		return refuse_missing_thread(filter, err);
	if (subject->others && !subject->is_named_by_pid)
		kes_notes_add(&summary->notes,
			      "this is the longest-lived of %" PRIu64
			      " such threads; for another, name its pid",
			      subject->others + 1);
	*out = kes_path_query_of(kes_history_timeline(summary->history), thread, filter->from, filter->to);
	if (!kes_facts_have_boot(facts) || filter->from)
		return 0;
	const bool has_ended =
		thread->is_dead && kes_facts_session_ns(facts, thread->to) <= kes_facts_takeover_ns(facts);
	if (!has_ended && filter->to == UINT64_MAX)
		out->to = thread->last_exec ? thread->last_exec : thread->from;
	return begin_at_boot(kes_history_timeline(summary->history), filter, out, err);
}

static bool seeks_boots_end(const struct kes_timeline *timeline, const struct kes_filter *filter)
{
	return kes_facts_have_boot(kes_timeline_facts(timeline)) && !kes_filter_chooses_tasks(filter);
}

int kes_path_summary_observe(struct kes_path_summary *summary, struct kes_timeline *timeline,
			     const struct kes_filter *filter, const char *marker, struct kes_error *err)
{
	KES_TRY(check_request(kes_timeline_facts(timeline), filter, marker, err));
	KES_TRY(kes_history_new(timeline, &summary->history, err));
	summary->subject = (struct kes_subject_thread){ .history = summary->history, .filter = filter };
	summary->end = (struct kes_boot_end){ .history = summary->history, .marker = marker };
	if (seeks_boots_end(timeline, filter))
		return kes_boot_end_observe(&summary->end, timeline, err);
	kes_subject_thread_watch(&summary->subject);
	return 0;
}

int kes_path_summary_find(struct kes_path_summary *summary, struct kes_critical_path_options options,
			  struct kes_error *err)
{
	const struct kes_timeline *timeline = kes_history_timeline(summary->history);
	const struct kes_filter *filter = summary->subject.filter;
	KES_TRY(kes_history_check(summary->history, err));
	KES_TRY(kes_require_switches(timeline, err));
	kes_subject_thread_finish(&summary->subject);
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	if (filter->to <= totals->first_time || filter->from >= totals->last_time)
		return kes_fail(err, -ESRCH,
				"it has nothing between --from and --to, which are timestamps: it runs from "
				"%.6f to %.6f",
				(double)totals->first_time / 1e9, (double)totals->last_time / 1e9);

	struct kes_path_query query = { 0 };
	KES_TRY(seeks_boots_end(timeline, filter)
			? query_to_boots_end(&summary->end, filter, summary, &query, err)
			: query_of_thread(&summary->subject, summary, &query, err));
	return kes_critical_path_find(summary->history, &query, options, &summary->path, err);
}

int kes_summarize_path(struct kes_capture *capture, struct kes_reader_options reading,
		       const struct kes_filter *filter, const char *marker,
		       struct kes_critical_path_options options, struct kes_path_summary *out,
		       struct kes_error *err)
{
	out->everything = KES_FILTER_INIT;
	const struct kes_timeline_options wanted = { .filter = &out->everything,
						     .wants_stacks = true,
						     .wants_wakers = true };
	KES_TRY(kes_timeline_open_reader(capture, &out->everything, reading, &out->reader, err));
	KES_TRY(kes_timeline_new(out->reader, &wanted, &out->timeline, err));
	KES_TRY(kes_path_summary_observe(out, out->timeline, filter, marker, err));
	KES_TRY(kes_timeline_run(out->timeline, err));
	KES_TRY(kes_path_summary_find(out, options, err));
	KES_TRY(kes_log_lines_between(capture, out->path.query.from, out->path.query.to,
				      options.keeps_steps ? 0 : options.top, &out->log_lines, err));
	kes_critical_path_add_notes(&out->path, &out->notes);
	kes_caveats_of_schedule(out->timeline, &out->notes);
	kes_caveats_of_user_stacks(out->timeline, &out->notes);
	return 0;
}

void kes_auto_path_summary(struct kes_path_summary *summary)
{
	kes_auto_critical_path(&summary->path);
	kes_auto_table(&summary->log_lines);
	kes_auto_boot_end(&summary->end);
	kes_auto_history(&summary->history);
	kes_auto_timeline(&summary->timeline);
	kes_auto_reader(&summary->reader);
	kes_auto_filter(&summary->everything);
	kes_strings_free(&summary->notes.texts);
}
