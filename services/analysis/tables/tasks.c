/* Which tasks had the CPUs? */
#include "analysis/cpu_time.h"
#include "analysis/live_tasks.h"

enum column {
	TIME = 3,
	SHARE,
	RUNS,
	SAMPLES,
};

struct task_load {
	struct kes_live_task task;
	struct kes_cpu_time time;
	bool has_priority;
	int32_t priority;
};

struct tasks {
	struct kes_analysis analysis;
	struct kes_live_tasks live;
};

static struct task_load *load_of(struct tasks *tasks, uint32_t cpu, uint32_t pid, uint64_t time)
{
	return kes_live_tasks_find_or_add(&tasks->live, &tasks->analysis, sizeof(struct task_load), cpu, pid,
					  time);
}

/* Adds a task's row, and forgets it. */
static void end_task(struct tasks *tasks, struct task_load *load)
{
	const struct kes_timeline *timeline = tasks->analysis.timeline;
	const struct kes_live_task *task = &load->task;
	const uint64_t ns = kes_cpu_time_of_one_ns(&load->time, timeline);
	const uint32_t tgid = kes_timeline_task(timeline, task->pid, task->last_time)->tgid;
	const struct kes_row row = {
		.rank = kes_timeline_has_cpu_time(timeline) ? ns : load->time.samples,
		.order = task->order,
		.moment = load->time.moment,
		.cells = { kes_task_cell(task->pid, task->last_time), kes_number_cell(task->pid),
			   kes_priority_cell(load->has_priority ? load->priority : KES_NO_PRIORITY),
			   kes_number_cell(ns), kes_number_cell(ns), kes_number_cell(load->time.runs),
			   kes_number_cell(load->time.samples), kes_number_cell_if(tgid, tgid) }
	};
	if (load->time.runs || load->time.samples)
		kes_table_add(tasks->analysis.tables[0], &row);
	kes_live_tasks_remove(&tasks->live, &load->task);
}

static void on_span(void *state, const struct kes_span *span)
{
	struct tasks *tasks = state;
	struct task_load *load =
		span->kind == KES_SPAN_BLOCKED ? NULL : load_of(tasks, span->cpu, span->pid, span->to);
	if (!load || span->kind != KES_SPAN_RUNNING)
		return;
	kes_cpu_time_add_run(&load->time, span);
	if (span->priority != KES_NO_PRIORITY)
		*load = (struct task_load){ load->task, load->time, true, span->priority };
	if (span->is_last)
		end_task(tasks, load);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	struct task_load *load = record->type == KES_RECORD_SAMPLE
					 ? load_of(state, record->cpu, record->pid, record->time)
					 : NULL;
	if (load)
		kes_cpu_time_add_sample(&load->time, record);
}

static void finish(void *state)
{
	struct tasks *tasks = state;
	const struct kes_analysis *analysis = &tasks->analysis;
	const bool runs = kes_timeline_has_switches(analysis->timeline);
	const bool has_samples = kes_timeline_has_samples(analysis->timeline);
	for (struct task_load *load; (load = kes_live_tasks_any(&tasks->live));)
		end_task(tasks, load);
	kes_table_set_whole(analysis->tables[0], SHARE,
			    kes_timeline_recorded_ns(
				    analysis->timeline,
				    kes_timeline_has_switches(analysis->timeline) ? "sched_switch" : NULL));
	if (!runs) {
		kes_table_clear_column(analysis->tables[0], RUNS);
		kes_table_set_sampling(analysis->tables[0], TIME, (struct kes_column_sampling){ SAMPLES, 1 });
	}
	if (!has_samples)
		kes_table_clear_column(analysis->tables[0], SAMPLES);
	if (!kes_timeline_has_cpu_time(analysis->timeline)) {
		kes_table_clear_column(analysis->tables[0], TIME);
		kes_table_clear_column(analysis->tables[0], SHARE);
	}

	if (!runs && has_samples)
		kes_notes_add(analysis->notes, "%s; `record -e sched` measures it",
			      kes_timeline_has_cpu_time(analysis->timeline)
				      ? "CPU time is estimated from the samples"
				      : "CPU time is not known, because the samples count cycles, whose rate "
					"varies");
	if (kes_filter_chooses_tasks(kes_timeline_filter(analysis->timeline)) && (runs || has_samples))
		kes_notes_add(analysis->notes, "%s",
			      tasks->live.seen ? "the CPUs' figures are of the chosen tasks alone"
					       : "no task of that name or pid ran");
}

static void free_state(void *state)
{
	struct tasks *tasks = state;
	kes_live_tasks_free(&tasks->live);
}

static const struct kes_column columns[] = {
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_NAME },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "priority", "priority", KES_COLUMN_PRIORITY, KES_ROLE_DETAIL },
	[TIME] = { "cpu_ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	[SHARE] = { "cpu_percent", "of a CPU", KES_COLUMN_SHARE, KES_ROLE_DETAIL },
	[RUNS] = { "runs", "runs", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	[SAMPLES] = { "samples", "samples", KES_COLUMN_COUNT, KES_ROLE_SAMPLES },
	{ "tgid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_tasks = {
	.layouts = { { "tasks", "Tasks by CPU time", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct tasks),
	.observer = { .on_record = on_record, .on_span = on_span },
	.finish = finish,
	.free = free_state,
};
