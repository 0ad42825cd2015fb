/* At which lines did tasks sleep, and who woke them, from which line? */
#include "analysis/analysis.h"
#include "analysis/stack_sums.h"
#include "timeline/own_line.h"

/* The subjects of a sum are these texts. The first is set at the end. */
enum {
	CAUSE,
	WAKER,  // an interrupt; or the name of a task that has no stack
};

enum {
	INTERRUPTS,  // a figure: how many sleeps one ended
};

struct waits {
	struct kes_analysis analysis;
	struct kes_stack_sums sums;
	struct kes_pool texts;
	bool has_stacks;
};

static void on_span(void *state, const struct kes_span *span)
{
	struct waits *waits = state;
	const struct kes_timeline *timeline = waits->analysis.timeline;
	waits->has_stacks |= span->kind == KES_SPAN_BLOCKED && span->stack;
	// The stack of a sleep that began a moment before --to comes after that.
	const bool lacks_stack_yet = !span->stack && span->to == kes_timeline_filter(timeline)->to;
	if (!waits->has_stacks || lacks_stack_yet || !kes_span_is_wait(span) ||
	    !kes_timeline_wants(timeline, span->cpu, span->pid, span->since) ||
	    kes_timeline_is_agent(timeline, span->pid, span->since))
		return;
	const struct kes_waker *waker = span->waker;
	const char *name = !waker ? NULL
			   : waker->interrupt[0]
				   ? waker->interrupt
				   : kes_timeline_task(timeline, waker->task.pid, waker->task.time)->name;
	const uint32_t waking_stack = waker ? waker->waking_stack : 0;
	const struct kes_sum_key key = {
		{ 0, name && !waking_stack ? kes_pool_number(&waits->texts, kes_str_of(name)) : 0 },
		span->stack,
		waking_stack
	};
	const struct kes_task_ref task = { span->pid, KES_NO_PRIORITY, span->since };
	struct kes_stack_sum *sum = kes_stack_sums_at(&waits->sums, key, task);
	if (!sum)
		return;
	sum->rank += span->to - span->from;
	sum->figures[INTERRUPTS] += waker && waker->interrupt[0];
	if (kes_stack_sum_count(sum, task, span->from, span->to) && waker)
		sum->other_task = (struct kes_task_ref){ waker->task.pid, KES_NO_PRIORITY, waker->task.time };
}

static void add_row(struct kes_table *table, const struct kes_stack_tree *tree,
		    const struct kes_stack_sum *sum, const char *waker)
{
	const struct kes_str cause = kes_sleep_cause_of(tree, sum->key.stack);
	const struct kes_row row = { .rank = sum->rank,
				     .moment = kes_stack_sum_moment(sum),
				     .cells = {
					     kes_number_cell(sum->rank),
					     kes_number_cell(sum->count),
					     kes_number_cell(sum->longest_ns),
					     kes_task_cell(sum->task.pid, sum->task.time),
					     { .is_set = cause.size, .text = cause },
					     kes_number_cell(sum->key.stack),
					     { .is_set = sum->other_task.time,
					       .text = kes_str_of(sum->figures[INTERRUPTS] ? waker : NULL),
					       .task = sum->other_task },
					     kes_number_cell_if(sum->key.other_stack, sum->key.other_stack),
					     kes_number_cell(sum->task.pid),
					     kes_number_cell(sum->longest_from) } };
	kes_table_add(table, &row);
}

static void finish(void *state)
{
	struct waits *waits = state;
	const struct kes_stack_tree *tree = kes_timeline_stacks(waits->analysis.timeline);
	for (size_t i = 0; i < waits->sums.all.count; i++) {
		struct kes_sum_key *key = &waits->sums.all.at[i].key;
		key->subjects[CAUSE] = kes_pool_number(&waits->texts, kes_sleep_cause_of(tree, key->stack));
	}
	waits->sums.keeps_tasks_apart = true;
	kes_stack_sums_join(&waits->sums, tree);
	waits->analysis.failed |= waits->sums.failed || waits->texts.failed;
	for (size_t i = 0; i < waits->sums.all.count && !waits->analysis.failed; i++) {
		const struct kes_stack_sum *sum = &waits->sums.all.at[i];
		add_row(waits->analysis.tables[0], tree, sum,
			kes_pool_text_of(&waits->texts, sum->key.subjects[WAKER]));
	}
}

static void free_state(void *state)
{
	struct waits *waits = state;
	kes_stack_sums_free(&waits->sums);
	kes_pool_free(&waits->texts);
}

static const struct kes_column columns[] = {
	{ "blocked_ns", "blocked", KES_COLUMN_DURATION, KES_ROLE_WAIT },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL },
	{ "in", "in", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "stack", "at", KES_COLUMN_LINE, KES_ROLE_NAME },
	{ "woken_by", "woken by", KES_COLUMN_WAKER, KES_ROLE_DETAIL },
	{ "waker_stack", "from", KES_COLUMN_LINE, KES_ROLE_DETAIL },
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "longest_from_ns", NULL, KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_waits = {
	.layouts = { { "waits", "Waits", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct waits),
	.observer = { .on_span = on_span },
	.finish = finish,
	.free = free_state,
};
