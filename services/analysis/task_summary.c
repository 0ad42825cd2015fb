#include "analysis/task_summary.h"

#include "analysis/caveats.h"

enum {
	PATH_ROWS_MIN = 5
};

/*
 * A cycle is found from the sleeps around it, and from the thread's other cycles. So with --from or --to, the
 * threads are followed a second time, through the whole capture.
 */
struct kes_whole_capture {
	struct kes_filter filter;  // a copy without the times, which owns nothing
	struct kes_reader *reader;
	struct kes_timeline *timeline;
	struct kes_followed_threads followed;
};

static const struct kes_column sleep_columns[] = {
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "longest_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "woken_by", "woken by", KES_COLUMN_WAKER, KES_ROLE_DETAIL },
	{ "state", "state", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "stack", "in", KES_COLUMN_STACK, KES_ROLE_DETAIL },
	{ 0 },
};

static const struct kes_table_layout sleep_layout = { "sleep_kinds", "Its sleeps", sleep_columns,
						      KES_SCREEN_TOP };

static void add_sleep_row(struct kes_table *table, const struct kes_sleep_kind *kind)
{
	const struct kes_sleep *sleep = &kind->longest;
	const struct kes_waker *waker = &sleep->waker;
	const struct kes_row row = { .rank = kind->sleeps.total,
				     .cells = { kes_number_cell(kind->sleeps.count),
						kes_number_cell(kind->sleeps.total),
						kes_number_cell(kind->sleeps.worst),
						kes_number_cell(sleep->from),
						{ .is_set = sleep->has_waker,
						  .text = kes_str_of(waker->interrupt),
						  .task = waker->task },
						{ .is_set = true, .text = { &sleep->state, 1 } },
						kes_number_cell_if(sleep->stack, sleep->stack) } };
	kes_table_add(table, &row);
}

/* The same thread in the pass through the whole capture, whose threads are in order of their starts. */
static struct kes_cycles *in_whole_capture(struct kes_whole_capture *whole, struct kes_cycles *thread)
{
	for (size_t i = 0; whole && i < whole->followed.all.count; i++) {
		struct kes_cycles *same = &whole->followed.all.at[i];
		if (same->pid == thread->pid && (!same->past.is_dead || same->all.to >= thread->all.to))
			return same;
	}
	return thread;
}

static int find_path(struct kes_task_summary *summary, struct kes_thread_summary *thread,
		     const struct kes_thread_past *past, const struct kes_summary_options *options,
		     struct kes_error *err)
{
	const struct kes_path_query query = kes_path_query_of(kes_history_timeline(summary->history), past,
							      options->filter->from, options->filter->to);
	if (query.from == query.to)
		return 0;
	if (!(thread->path = calloc(1, sizeof(*thread->path))))
		return kes_fail_memory(err);
	const struct kes_critical_path_options kept = {
		.top = options->keeps_all_rows ? 0 : KES_MAX(options->top, (size_t)PATH_ROWS_MIN)
	};
	return kes_critical_path_find(summary->history, &query, kept, thread->path, err);
}

static int complete(struct kes_task_summary *summary, struct kes_thread_summary *thread,
		    const struct kes_summary_options *options, struct kes_error *err)
{
	struct kes_cycles *cycles = in_whole_capture(summary->whole, thread->cycles);
	thread->idle_sleep = kes_cycles_idle_sleep(cycles);
	thread->intervals = thread->idle_sleep ? &thread->idle_sleep->between : &cycles->marked;
	KES_TRY(kes_deadlines_find(kes_history_file(summary->history), thread->intervals->last_cycle,
				   &thread->deadlines, err));
	if (!thread->intervals->window_count)
		KES_TRY(find_path(summary, thread, &cycles->past, options, err));
	if (!(thread->sleeps = kes_table_new(&sleep_layout, options->keeps_all_rows ? 0 : options->top)))
		return kes_fail_memory(err);
	for (size_t i = 0; i < thread->cycles->kinds.count; i++)
		add_sleep_row(thread->sleeps, &thread->cycles->kinds.at[i]);
	return kes_table_finish(thread->sleeps, err);
}

static int busiest_first(const void *left, const void *right)
{
	const struct kes_cycles *a = ((const struct kes_thread_summary *)left)->cycles,
				*b = ((const struct kes_thread_summary *)right)->cycles;
	const uint64_t a_ns = a->all.running_ns + a->all.runnable_ns,
		       b_ns = b->all.running_ns + b->all.runnable_ns;
	return a_ns != b_ns ? KES_COMPARE(b_ns, a_ns) : KES_COMPARE(a->pid, b->pid);
}

static void add_timer_note(struct kes_task_summary *summary, const struct kes_followed_threads *followed)
{
	const bool chooses_tasks = kes_timeline_coverage(summary->timeline)->chooses_tasks;
	const bool has_timers =
		followed->has_timer_starts && followed->has_timer_entries && followed->has_timer_exits;
	bool may_miss_timers = false, may_miss_periods = false;
	for (size_t i = 0; i < summary->shown; i++) {
		const struct kes_cycles *cycles =
			in_whole_capture(summary->whole, summary->threads.at[i].cycles);
		may_miss_timers |= chooses_tasks ? cycles->interrupted_sleeps > cycles->timed_sleeps + 1
						 : !cycles->timed_sleeps && !has_timers;
		may_miss_periods |= cycles->priority != KES_NO_PRIORITY && cycles->priority < 0 &&
				    !cycles->all.sleep_count;
	}
	if (may_miss_periods)
		kes_notes_add(
			&summary->notes,
			"under SCHED_DEADLINE, the wait for the next period looks runnable here. Record all "
			"tasks with --off-cpu, and with the kernel's symbols");
	if (may_miss_timers)
		kes_notes_add(
			&summary->notes,
			"a timer that fired late, as when interrupts were off, %s be seen here: a cycle then "
			"starts at its wake-up, not when it was due. Record%s with --off-cpu",
			chooses_tasks ? "may not" : "cannot", chooses_tasks ? " all tasks" : "");
}

static void add_notes(struct kes_task_summary *summary)
{
	const struct kes_followed_threads *followed =
		summary->whole ? &summary->whole->followed : &summary->followed;
	if (summary->shown < summary->threads.count)
		kes_notes_add(&summary->notes,
			      "these are the %zu busiest of %zu threads; name one's pid, or raise --top",
			      summary->shown, summary->threads.count);
	if (summary->followed.has_too_many)
		kes_notes_add(&summary->notes, "only the first %u threads were followed; name fewer",
			      KES_FOLLOWED_THREADS_MAX);
	if (!followed->has_stacks)
		kes_notes_add(&summary->notes, "to see where a task blocks, record with --off-cpu");
	else if (!kes_timeline_has_samples(followed->timeline))
		kes_notes_add(
			&summary->notes,
			"to see where a task runs, and how long its page faults take, record with --cpu too");
	add_timer_note(summary, followed);
	kes_caveats_of_schedule(summary->timeline, &summary->notes);
	kes_caveats_of_user_stacks(summary->timeline, &summary->notes);
}

/* With a @history, the threads get their cycles. */
static int follow(struct kes_reader *reader, const struct kes_filter *filter, struct kes_timeline **timeline,
		  struct kes_history **history, struct kes_followed_threads *followed, struct kes_error *err)
{
	const struct kes_timeline_options options = { .filter = filter,
						      .wants_stacks = true,
						      .wants_wakers = true };
	KES_TRY(kes_timeline_new(reader, &options, timeline, err));
	if (history) {
		KES_TRY(kes_history_new(*timeline, history, err));
		followed->history = *history;
	}
	KES_TRY(kes_followed_threads_observe(followed, *timeline, err));
	KES_TRY(kes_timeline_run(*timeline, err));
	return kes_followed_threads_check(followed, err);
}

static int follow_whole_capture(struct kes_task_summary *summary, struct kes_capture *capture,
				struct kes_error *err)
{
	struct kes_whole_capture *whole = summary->whole = calloc(1, sizeof(*whole));
	if (!whole)
		return kes_fail_memory(err);
	whole->filter = *summary->followed.window;
	whole->filter.from = 0;
	whole->filter.to = UINT64_MAX;
	whole->followed = (struct kes_followed_threads){ .window = summary->followed.window,
							 .top = summary->followed.top };
	KES_TRY(kes_timeline_open_reader(capture, &whole->filter, KES_READER_OPTIONS_INIT, &whole->reader,
					 err));
	return follow(whole->reader, &whole->filter, &whole->timeline, &summary->history, &whole->followed,
		      err);
}

/* A new thread has its maker's name until it takes its own. Unless @takes_all, such a start is left out. */
static int add_threads(struct kes_task_summary *summary, bool takes_all, struct kes_error *err)
{
	const uint64_t end = kes_timeline_totals(summary->timeline)->last_time;
	for (size_t i = 0; i < summary->followed.all.count; i++) {
		struct kes_cycles *cycles = &summary->followed.all.at[i];
		const struct kes_cycles *whole = in_whole_capture(summary->whole, cycles);
		const bool has_only_inherited_name =
			whole->past.was_born && !whole->past.is_dead && whole->all.sleep_count <= 1 &&
			!kes_timeline_wants_task(summary->timeline, cycles->pid, end);
		if ((takes_all || !has_only_inherited_name) &&
		    !KES_VEC_PUSH(&summary->threads, (struct kes_thread_summary){ .cycles = cycles }))
			return kes_fail_memory(err);
	}
	return 0;
}

int kes_summarize_tasks(struct kes_reader *reader, const struct kes_summary_options *options,
			struct kes_task_summary *out, struct kes_error *err)
{
	const struct kes_filter *filter = options->filter;
	const bool has_times = filter->from || filter->to != UINT64_MAX;
	out->followed = (struct kes_followed_threads){ .window = filter, .top = options->top };
	KES_TRY(follow(reader, filter, &out->timeline, has_times ? NULL : &out->history, &out->followed,
		       err));
	KES_TRY(kes_require_switches(out->timeline, err));
	if (!out->followed.all.count)
		return kes_fail_no_such_task("", err);
	if (has_times)
		KES_TRY(follow_whole_capture(out, kes_reader_capture(reader), err));
	KES_TRY(add_threads(out, false, err));
	if (!out->threads.count)
		KES_TRY(add_threads(out, true, err));
	KES_VEC_SORT(&out->threads, busiest_first);
	out->shown = options->keeps_all_rows ? out->threads.count : KES_MIN(out->threads.count, options->top);
	for (size_t i = 0; i < out->shown; i++)
		KES_TRY(complete(out, &out->threads.at[i], options, err));
	add_notes(out);
	return 0;
}

int kes_task_summary_budget(const struct kes_task_summary *summary, const struct kes_thread_summary *thread,
			    const struct kes_interval *interval, struct kes_budget *out,
			    struct kes_error *err)
{
	const struct kes_path_query query = { .pid = thread->cycles->pid,
					      .link = interval->link,
					      .from = interval->from,
					      .to = interval->to,
					      .stays_on_wakers = false };
	return kes_budget_of(summary->history, &query, thread->cycles->priority, out, err);
}

void kes_auto_task_summary(struct kes_task_summary *summary)
{
	for (size_t i = 0; i < summary->threads.count; i++) {
		struct kes_thread_summary *thread = &summary->threads.at[i];
		kes_auto_table(&thread->sleeps);
		if (thread->path)
			kes_auto_critical_path(thread->path);
		free(thread->path);
	}
	KES_VEC_FREE(&summary->threads);
	kes_auto_followed_threads(&summary->followed);
	kes_auto_history(&summary->history);
	kes_auto_timeline(&summary->timeline);
	kes_strings_free(&summary->notes.texts);
	if (!summary->whole)
		return;
	kes_auto_followed_threads(&summary->whole->followed);
	kes_auto_timeline(&summary->whole->timeline);
	kes_auto_reader(&summary->whole->reader);
	free(summary->whole);
}
