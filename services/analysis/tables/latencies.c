/* How long did tasks wait for a CPU, after a wake-up or after losing it, and who ran instead? */
#include "analysis/distribution.h"
#include "analysis/live_tasks.h"

enum {
	// A real-time task that waited this long is shown, though others waited longer.
	NOTABLE_WAIT_NS = 1000000
};

/* In the order of the tables. */
enum wait_kind {
	AFTER_WAKE_UP,
	AFTER_PREEMPTION,
	WAIT_KINDS,
};

struct task_waits {
	struct kes_distribution lengths;
	// Of the worst.
	struct kes_wait worst;
	int32_t priority;
	KES_VEC(struct kes_rival) rivals;
};

struct task {
	struct kes_live_task live;
	struct task_waits waits[WAIT_KINDS];
	uint64_t unknown_ns;  // in which it may have had further waits
};

struct waits {
	struct kes_analysis analysis;
	struct kes_live_tasks live;
};

static struct task *task_of(struct waits *all, uint32_t cpu, uint32_t pid, uint64_t time)
{
	return kes_live_tasks_find_or_add(&all->live, &all->analysis, sizeof(struct task), cpu, pid, time);
}

static void add_wait(struct kes_analysis *analysis, struct task_waits *waits, const struct kes_span *span)
{
	if (span->to - span->since > waits->lengths.worst || !waits->lengths.count) {
		struct kes_rivals rivals = { 0 };
		waits->worst = (struct kes_wait){ span->since, span->to, span->cpu };
		waits->priority = span->priority;
		kes_schedule_add_rivals(kes_timeline_schedule(analysis->timeline), waits->worst, &rivals);
		waits->rivals.count = 0;
		for (size_t i = 0; i < rivals.count; i++)
			analysis->failed |= !KES_VEC_PUSH(&waits->rivals, rivals.at[i]);
	}
	analysis->failed |= !kes_distribution_add(&waits->lengths, span->to - span->since);
}

static void add_row(struct kes_table *table, const struct kes_live_task *task, struct task_waits *waits,
		    uint64_t unknown_ns)
{
	struct kes_distribution *lengths = &waits->lengths;
	struct kes_row row = { .rank = lengths->worst,
			       .order = task->order,
			       .is_notable = kes_priority_is_real_time(waits->priority) &&
					     lengths->worst >= NOTABLE_WAIT_NS,
			       .moment = { waits->worst.from, waits->worst.to, task->pid, waits->worst.cpu },
			       .durations = lengths,
			       .cells = { kes_task_cell(task->pid, task->last_time),
					  kes_number_cell(task->pid),
					  kes_priority_cell(waits->priority),
					  kes_number_cell(lengths->count),
					  kes_number_cell(kes_distribution_percentile(lengths, 50)),
					  kes_number_cell(kes_distribution_percentile(lengths, 99)),
					  kes_number_cell(lengths->worst),
					  kes_number_cell(waits->worst.from),
					  { .is_set = true, .is_minor = !unknown_ns, .number = unknown_ns },
					  { .is_set = waits->rivals.count },
					  kes_number_cell(waits->worst.cpu),
					  kes_number_cell(lengths->total) } };
	for (; row.rivals.count < waits->rivals.count; row.rivals.count++)
		row.rivals.at[row.rivals.count] = waits->rivals.at[row.rivals.count];
	kes_table_add(table, &row);
}

static void forget_task(struct waits *all, struct task *task)
{
	for (size_t kind = 0; kind < WAIT_KINDS; kind++) {
		kes_distribution_free(&task->waits[kind].lengths);
		KES_VEC_FREE(&task->waits[kind].rivals);
	}
	kes_live_tasks_remove(&all->live, &task->live);
}

/* Adds a task's rows, and forgets it. */
static void end_task(struct waits *all, struct task *task)
{
	for (size_t kind = 0; kind < WAIT_KINDS; kind++)
		if (task->waits[kind].lengths.count)
			add_row(all->analysis.tables[kind], &task->live, &task->waits[kind],
				task->unknown_ns);
	forget_task(all, task);
}

static void on_span(void *state, const struct kes_span *span)
{
	struct waits *all = state;
	struct task *task =
		span->kind == KES_SPAN_BLOCKED ? NULL : task_of(all, span->cpu, span->pid, span->to);
	if (task && span->kind != KES_SPAN_RUNNING)
		add_wait(&all->analysis,
			 &task->waits[span->kind == KES_SPAN_WOKEN ? AFTER_WAKE_UP : AFTER_PREEMPTION], span);
	else if (task && span->is_last)
		end_task(all, task);
}

static void on_unknown(void *state, const struct kes_unknown *span)
{
	struct task *task =
		span->kind == KES_UNKNOWN_THREAD ? task_of(state, span->cpu, span->pid, span->to) : NULL;
	if (task)
		task->unknown_ns += span->to - span->from;
}

/*
 * A task is named as it was when it was last seen, in a sample too, so that the table of tasks names it
 * alike.
 */
static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_SAMPLE)
		task_of(state, record->cpu, record->pid, record->time);
}

static void finish(void *state)
{
	struct waits *all = state;
	for (struct task *task; (task = kes_live_tasks_any(&all->live));)
		end_task(all, task);
}

static void free_state(void *state)
{
	struct waits *all = state;
	for (struct task *task; (task = kes_live_tasks_any(&all->live));)
		forget_task(all, task);
	kes_live_tasks_free(&all->live);
}

static const struct kes_column columns[] = {
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_NAME },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "priority", "priority", KES_COLUMN_PRIORITY, KES_ROLE_DETAIL },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "median_ns", "median", KES_COLUMN_DURATION, KES_ROLE_TYPICAL },
	{ "p99_ns", "99%", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_ns", "worst", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "unknown_ns", "not known", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "ran_instead", "what ran instead", KES_COLUMN_RIVALS, KES_ROLE_DETAIL },
	{ "worst_cpu", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "total_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_COST },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_latencies = {
	.layouts = { { "wakeups", "Wake-up latency", columns, KES_SCREEN_TOP },
		     { "preemptions", "Real-time tasks that were preempted", columns, KES_SCREEN_NOTABLE } },
	.state_size = sizeof(struct waits),
	.observer = { .on_record = on_record, .on_span = on_span, .on_unknown = on_unknown },
	.finish = finish,
	.free = free_state,
};
