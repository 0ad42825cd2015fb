#include "analysis/path/critical_path.h"

#include "timeline/own_line.h"

enum {
	// What takes less than one part in so many of the path is not worth a note.
	NOTE_ONE_IN = 10
};

struct kes_path_query kes_path_query_of(const struct kes_timeline *timeline,
					const struct kes_thread_past *thread, uint64_t from, uint64_t to)
{
	const uint32_t tgid = kes_timeline_task(timeline, thread->pid, thread->to)->tgid;
	const bool is_command = thread->pid == kes_timeline_facts(timeline)->command.pid;
	// The session makes its command's process early, and holds it until every source has started.
	const uint64_t start = is_command && thread->first_exec ? thread->first_exec : thread->from;
	to = KES_MIN(to, thread->to);
	return (struct kes_path_query){ .pid = thread->pid,
					.link = thread->last,
					.from = KES_MIN(KES_MAX(from, start), to),
					.to = to,
					.stays_on_wakers =
						is_command || thread->pid == 1 ||
						(thread->was_born &&
						 (tgid ? tgid == thread->pid : thread->first_exec != 0)) };
}

static int longest_first(const void *left, const void *right)
{
	const struct kes_stretch *a = left, *b = right;
	return a->to - a->from != b->to - b->from ? KES_COMPARE(b->to - b->from, a->to - a->from)
						  : KES_COMPARE(a->from, b->from);
}

static int earliest_first(const void *left, const void *right)
{
	const struct kes_stretch *a = left, *b = right;
	return KES_COMPARE(a->from, b->from);
}

static void end_stretch(struct kes_critical_path *path)
{
	const struct kes_stretch *current = &path->current;
	if (current->from == current->to)
		return;
	path->stretch_count++;
	const size_t place = KES_VEC_COUNT_LEADING(&path->stretches, i,
						   longest_first(&path->stretches.at[i], current) < 0);
	path->failed |= !KES_VEC_INSERT_WITHIN(&path->stretches, place, path->options.top, *current);
}

static void take_step(struct kes_step_sink *sink, const struct kes_step *step)
{
	struct kes_critical_path *path = (struct kes_critical_path *)sink;
	const uint64_t ns = step->to - step->from;
	if (!path->step_count++ || step->task.pid != path->current.last.task.pid ||
	    step->initcall != path->current.last.initcall) {
		end_stretch(path);
		path->current = (struct kes_stretch){ .to = step->to, .last = *step };
	}
	path->current.from = step->from;
	path->current.ns_by_cause[step->cause] += ns;
	path->ns_by_state[step->state] += ns;
	path->ns_without_stack[step->state] += step->stack ? 0 : ns;
	kes_step_sums_add(&path->sums, step, 0);
	if (path->options.keeps_steps) {
		kes_scratch_file_next(&path->steps);
		kes_buf_add(&path->steps.tail, step, sizeof(*step));
	}
}

static const struct kes_column columns[] = {
	{ "ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "percent", "share", KES_COLUMN_BAR, KES_ROLE_DETAIL },
	{ "count", "steps", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "state", "state", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "cause", "cause", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "behind", "behind", KES_COLUMN_WAKER, KES_ROLE_DETAIL },
	{ "in", "in", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "initcall", "initcall", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "stack", "at", KES_COLUMN_LINE, KES_ROLE_KEY },
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_NAME },
	{ "argv", "command", KES_COLUMN_WORDS, KES_ROLE_DETAIL },
	{ "", "started by", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "longest_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "longest_from_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_table_layout kes_path_layout = { "totals", "Where the time went", columns, KES_SCREEN_TOP };

static void add_row(struct kes_critical_path *path, const struct kes_step_sum *sum, struct kes_buf *arguments)
{
	const struct kes_step *step = &sum->step;
	const struct kes_stack_tree *tree = kes_timeline_stacks(kes_history_timeline(path->history));
	const struct kes_str in = kes_sleep_cause_of(tree, step->state == KES_STEP_BLOCKED ? step->stack : 0);
	kes_scratch_file_text(kes_history_file(path->history), step->arguments, arguments);
	KES_AUTO(buf) struct kes_buf starters = { 0 };
	kes_scratch_file_text(kes_history_file(path->history), step->starters, &starters);
	path->failed |= starters.failed;
	const struct kes_row row = {
		.rank = sum->ns,
		.moment = kes_moment_of_task(step->task.pid, step->from, step->to - step->from),
		.cells = { kes_number_cell(sum->ns),
			   kes_percent_cell(sum->ns, path->query.to - path->query.from),
			   kes_number_cell(sum->count),
			   kes_text_cell(kes_step_state_name(step->state)),
			   kes_text_cell(kes_cause_name(step->cause)),
			   { .is_set = (step->interrupt || step->has_other) && !kes_step_names_waker(step),
			     .text = kes_str_of(step->interrupt),
			     .task = step->other },
			   { .is_set = in.size, .text = in },
			   kes_text_cell(step->initcall),
			   kes_number_cell_if(step->stack, step->stack),
			   kes_task_cell(step->task.pid, step->task.time),
			   kes_list_cell(arguments->data, arguments->size),
			   kes_text_cell_unless_empty(kes_buf_text(&starters)),
			   kes_number_cell(step->task.pid),
			   kes_number_cell(step->to - step->from),
			   kes_number_cell(step->from) }
	};
	kes_table_add(path->totals, &row);
}

int kes_critical_path_find(struct kes_history *history, const struct kes_path_query *query,
			   struct kes_critical_path_options options, struct kes_critical_path *out,
			   struct kes_error *err)
{
	*out = (struct kes_critical_path){ .sink.take = take_step,
					   .history = history,
					   .query = *query,
					   .options = options,
					   .sums.history = history,
					   .totals = kes_table_new(&kes_path_layout,
								   options.keeps_steps ? 0 : options.top) };
	if (!out->totals)
		return kes_fail_memory(err);
	KES_TRY(kes_path_walk(history, query, &out->sink, err));
	end_stretch(out);
	KES_VEC_SORT(&out->stretches, earliest_first);
	KES_TRY(kes_step_sums_finish(&out->sums, err));
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	for (size_t i = 0; i < kes_step_sums_count(&out->sums); i++) {
		const struct kes_step_sum sum = kes_step_sums_at(&out->sums, i);
		add_row(out, &sum, &arguments);
	}
	KES_TRY(out->failed || arguments.failed ? kes_fail_memory(err) : kes_history_check(history, err));
	return kes_table_finish(out->totals, err);
}

int kes_critical_path_step(struct kes_critical_path *path, uint64_t index, struct kes_step *out,
			   struct kes_error *err)
{
	struct kes_cursor in =
		kes_scratch_file_record(&path->steps, 1 + (path->step_count - 1 - index) * sizeof(*out));
	const uint8_t *bytes = kes_cursor_take(&in, sizeof(*out));
	KES_TRY(kes_scratch_file_check(&path->steps, err));
	memcpy(out, bytes, sizeof(*out));
	return 0;
}

void kes_critical_path_add_notes(const struct kes_critical_path *path, struct kes_notes *notes)
{
	const struct kes_timeline *timeline = kes_history_timeline(path->history);
	const uint64_t least_ns = (path->query.to - path->query.from) / NOTE_ONE_IN;
	if (!kes_schedule_totals(kes_timeline_schedule(timeline))->has_wakes)
		kes_notes_add(notes, "it has no wake-ups, so no wait leads to the task that ended it; record "
				     "with --off-cpu");
	else if (!path->query.is_of_boot && path->ns_without_stack[KES_STEP_BLOCKED] > least_ns &&
		 !kes_timeline_facts(timeline)->has_user_stacks)
		kes_notes_add(notes, "for the commands' arguments and the lines at which they wait, record "
				     "with --off-cpu");
	if (!path->query.is_of_boot && path->ns_without_stack[KES_STEP_RUNNING] > least_ns &&
	    !kes_timeline_has_samples(timeline))
		kes_notes_add(notes, "for the lines at which tasks run, record with --cpu too");
}

void kes_auto_critical_path(struct kes_critical_path *path)
{
	kes_auto_step_sums(&path->sums);
	kes_auto_table(&path->totals);
	KES_VEC_FREE(&path->stretches);
	kes_scratch_file_free(&path->steps);
}
