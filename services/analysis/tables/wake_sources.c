/*
 * Who wakes the CPUs when they are idle? Each time is charged to the first task that it wakes or lets run, at
 * the line where that slept; or else to the interrupt. A thread that serves interrupts passes that on to the
 * first task that it wakes.
 */
#include "analysis/analysis.h"
#include "analysis/stack_sums.h"
#include "timeline/own_line.h"

/* The subjects of a sum are these texts. */
enum {
	TASK_NAME,  // or without a task, the function of the timer that fired first
	INTERRUPT,
};

/* What an idle CPU has done since it last woke. */
struct idle_cpu {
	size_t interrupt;  // the number of the label of the one that woke it, until that is charged; or 0
	bool is_charged;
	size_t timer;     // the number of that function's name; or 0
	uint32_t server;  // the thread that goes on with that interrupt; or 0
};

struct wake_sources {
	struct kes_analysis analysis;
	struct kes_stack_sums sums;
	struct kes_pool texts;
	KES_VEC(struct idle_cpu) cpus;
	struct next_task {
		uint32_t pid, stack;
	} next;  // whose wait for a CPU was told last
};

static struct idle_cpu *cpu_of(struct wake_sources *sources, uint32_t number)
{
	struct idle_cpu *cpu = number < KES_CPUS_MAX ? KES_VEC_AT_GROWN(&sources->cpus, number) : NULL;
	sources->analysis.failed |= !cpu && number < KES_CPUS_MAX;
	return cpu;
}

/* @pid is 0 to charge the interrupt alone. */
static void charge(struct wake_sources *sources, uint32_t number, uint32_t pid, uint32_t stack, uint64_t time)
{
	const struct kes_timeline *timeline = sources->analysis.timeline;
	struct idle_cpu *cpu = &sources->cpus.at[number];
	const struct kes_task_ref task = { pid, KES_NO_PRIORITY, time };
	const struct kes_sum_key key = {
		{ pid ? kes_pool_number(&sources->texts,
					kes_str_of(kes_timeline_task(timeline, pid, time)->name))
		      : cpu->timer,
		  cpu->interrupt },
		stack,
		0
	};
	struct kes_stack_sum *sum = kes_timeline_wants(timeline, number, pid, time)
					    ? kes_stack_sums_at(&sources->sums, key, task)
					    : NULL;
	if (sum)
		sum->rank = ++sum->count;
	cpu->interrupt = cpu->server = 0;
	cpu->is_charged = true;
}

static bool is_idle(const struct wake_sources *sources, uint32_t cpu)
{
	const struct kes_run *run =
		kes_schedule_run_on(kes_timeline_schedule(sources->analysis.timeline), cpu);
	return run && !run->pid;
}

/* The CPU has gone back to sleep since its last interrupt, unless that has left it a task to run. */
static void take_interrupt(struct wake_sources *sources, const struct kes_record *record,
			   enum kes_known_type type)
{
	if (!is_idle(sources, record->cpu))
		return;
	const struct kes_interrupt *open =
		kes_schedule_interrupt_on(kes_timeline_schedule(sources->analysis.timeline), record->cpu);
	struct idle_cpu *cpu = cpu_of(sources, record->cpu);
	const bool is_within_other = (open && type == KES_KNOWN_IPI_ENTRY && open->kind != KES_IPI) ||
				     (kes_record_flags(record) & KES_EVENT_SOFTIRQ);
	if (!cpu || !open || is_within_other ||
	    (cpu->is_charged && (kes_record_flags(record) & KES_EVENT_NEED_RESCHED)))
		return;
	if (cpu->server)
		return;
	if (cpu->interrupt)
		charge(sources, record->cpu, 0, 0, record->time);
	char label[KES_INTERRUPT_LABEL_SIZE];
	kes_interrupt_label(label, false, open->name);
	cpu->interrupt = kes_pool_number(&sources->texts, kes_str_of(label));
	cpu->is_charged = false;
	cpu->timer = 0;
}

static void take_timer(struct wake_sources *sources, const struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	struct kes_resolver *resolver =
		kes_capture_resolver(kes_reader_capture(kes_timeline_reader(sources->analysis.timeline)));
	struct idle_cpu *cpu = cpu_of(sources, record->cpu);
	struct kes_symbol symbol;
	if (cpu && cpu->interrupt && !cpu->timer && event->known->fields[2] &&
	    kes_resolver_name(resolver, kes_known_number(event->known, record, 2), record->session_ns,
			      &symbol))
		cpu->timer = kes_pool_number(&sources->texts, kes_str_of(symbol.name));
}

static void on_wake(void *state, const struct kes_wake *wake)
{
	struct wake_sources *sources = state;
	struct idle_cpu *cpu = cpu_of(sources, wake->waker->cpu);
	const uint64_t time = wake->waker->task.time;
	if (!cpu || !cpu->interrupt)
		return;
	if (kes_timeline_serves_interrupts(sources->analysis.timeline, wake->pid, time))
		cpu->server = cpu->server ? cpu->server : wake->pid;
	else
		charge(sources, wake->waker->cpu, wake->pid, wake->stack, time);
}

static void on_span(void *state, const struct kes_span *span)
{
	struct wake_sources *sources = state;
	if (span->kind == KES_SPAN_WOKEN)
		sources->next = (struct next_task){ span->pid, span->stack };
}

static void take_switch(struct wake_sources *sources, const struct kes_timeline_record *event)
{
	const struct kes_record *record = event->record;
	const uint32_t next = (uint32_t)kes_known_number(event->known, record, KES_NEXT_PID);
	struct idle_cpu *cpu = cpu_of(sources, record->cpu);
	if (!cpu)
		return;
	const bool was_idle = !kes_known_number(event->known, record, KES_PREV_PID);
	if (was_idle && cpu->interrupt && next == cpu->server)
		return;
	if (cpu->interrupt && cpu->server)
		charge(sources, record->cpu, cpu->server, 0, record->time);
	else if (was_idle && !cpu->is_charged)
		charge(sources, record->cpu, next, sources->next.pid == next ? sources->next.stack : 0,
		       record->time);
	*cpu = (struct idle_cpu){ 0 };
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const enum kes_known_type type = taken->known->type;
	if (type == KES_KNOWN_SWITCH)
		take_switch(state, taken);
	else if (type == KES_KNOWN_TIMER_ENTRY)
		take_timer(state, taken);
	else if (type == KES_KNOWN_IRQ_ENTRY || type == KES_KNOWN_VECTOR_ENTRY || type == KES_KNOWN_IPI_ENTRY)
		take_interrupt(state, taken->record, type);
}

static void finish(void *state)
{
	struct wake_sources *sources = state;
	const struct kes_timeline *timeline = sources->analysis.timeline;
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	if (!kes_timeline_has_switches(timeline) || !kes_timeline_has_load(timeline) ||
	    !kes_timeline_recorded_ns(timeline, "sched_switch"))
		return;
	for (uint32_t i = 0; i < sources->cpus.count; i++)
		if (sources->cpus.at[i].interrupt)
			charge(sources, i, 0, 0, totals->last_time);
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	kes_stack_sums_join(&sources->sums, tree);
	sources->analysis.failed |= sources->sums.failed || sources->texts.failed;
	for (size_t i = 0; i < sources->sums.all.count && !sources->analysis.failed; i++) {
		const struct kes_stack_sum *sum = &sources->sums.all.at[i];
		const char *name = kes_pool_text_of(&sources->texts, sum->key.subjects[TASK_NAME]);
		const struct kes_str in =
			sum->task.pid ? kes_sleep_cause_of(tree, sum->key.stack) : kes_str_of(name);
		const struct kes_row row = {
			.rank = sum->count,
			.is_notable = kes_timeline_is_mostly_idle(timeline),
			.moment = kes_stack_sum_moment(sum),
			.cells = { kes_rate_cell(sum->count,
						 kes_timeline_recorded_ns(timeline, "sched_switch")),
				   kes_number_cell(sum->count),
				   kes_text_cell(sum->task.pid ? name : NULL),
				   kes_text_cell(
					   kes_pool_text_of(&sources->texts, sum->key.subjects[INTERRUPT])),
				   { .is_set = in.size, .text = in },
				   kes_number_cell_if(sum->key.stack, sum->key.stack),
				   kes_number_cell_if(sum->task.pid, sum->task.pid) }
		};
		kes_table_add(sources->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct wake_sources *sources = state;
	kes_stack_sums_free(&sources->sums);
	kes_pool_free(&sources->texts);
	KES_VEC_FREE(&sources->cpus);
}

static const struct kes_column columns[] = {
	{ "per_second", "a second", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "comm", "for task", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "interrupt", "by", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "in", "in", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "stack", "at", KES_COLUMN_LINE, KES_ROLE_KEY },
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_wake_sources = {
	.layouts = { { "wake_sources", "Wake-ups of idle CPUs", columns, KES_SCREEN_ONLY_NOTABLE } },
	.state_size = sizeof(struct wake_sources),
	.observer = { .on_record = on_record, .on_span = on_span, .on_wake = on_wake },
	.finish = finish,
	.free = free_state,
};
