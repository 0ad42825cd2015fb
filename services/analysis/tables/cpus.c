/* How busy was each CPU? */
#include "analysis/analysis.h"
#include "analysis/cpu_time.h"

enum {
	// With nothing lost, a terminal shows the time that is not known once it is over one part in so many.
	UNKNOWN_ONE_IN = 50
};

enum column {
	SAMPLES = 4,
	BUSY = 6,
};

struct cpu_load {
	struct kes_cpu_time busy;
	uint64_t interrupts_ns;
};

struct cpus {
	struct kes_analysis analysis;
	KES_VEC(struct cpu_load) loads;
};

/* Null if the filter does not want it, or memory is out. */
static struct cpu_load *load_of(struct cpus *cpus, uint32_t cpu)
{
	if (cpu >= KES_CPUS_MAX || !kes_timeline_wants_cpu(cpus->analysis.timeline, cpu))
		return NULL;
	struct cpu_load *load = KES_VEC_AT_GROWN(&cpus->loads, cpu);
	cpus->analysis.failed |= !load;
	return load;
}

static void on_span(void *state, const struct kes_span *span)
{
	struct cpus *cpus = state;
	struct cpu_load *load = span->kind == KES_SPAN_RUNNING ? load_of(cpus, span->cpu) : NULL;
	if (load && span->pid && kes_timeline_wants_task(cpus->analysis.timeline, span->pid, span->to))
		kes_cpu_time_add_run(&load->busy, span);
}

static void on_interrupt(void *state, const struct kes_interrupt *interrupt)
{
	struct cpus *cpus = state;
	if (!interrupt->is_whole ||
	    !kes_timeline_wants_task(cpus->analysis.timeline, interrupt->pid, interrupt->to))
		return;
	struct cpu_load *load = load_of(cpus, interrupt->cpu);
	if (load)
		load->interrupts_ns += interrupt->to - interrupt->from - interrupt->nested_ns;
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct cpus *cpus = state;
	const struct kes_record *record = taken->record;
	struct cpu_load *load = record->type == KES_RECORD_SAMPLE ? load_of(cpus, record->cpu) : NULL;
	if (load && record->pid &&
	    kes_timeline_wants_task(cpus->analysis.timeline, record->pid, record->time))
		kes_cpu_time_add_sample(&load->busy, record);
}

static void add_row(const struct kes_analysis *analysis, uint32_t cpu, struct cpu_load load)
{
	const struct kes_timeline *timeline = analysis->timeline;
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	const bool runs = kes_timeline_has_switches(timeline), has_load = kes_timeline_has_load(timeline);
	const uint64_t all_ns = totals->duration_ns, busy_ns = kes_cpu_time_of_one_ns(&load.busy, timeline);
	const uint64_t known_ns = kes_timeline_known_ns(timeline, cpu);
	struct kes_cell unknown = kes_number_cell(all_ns - KES_MIN(known_ns, all_ns));
	unknown.is_minor =
		unknown.number <= (totals->gaps || totals->lost_samples ? 0 : all_ns / UNKNOWN_ONE_IN);
	const bool has_interrupts = load.interrupts_ns && !kes_timeline_coverage(timeline)->chooses_tasks;
	const uint64_t interrupts_of_ns =
		KES_MIN(runs ? known_ns : all_ns, kes_timeline_recorded_ns(timeline, "irq_handler_entry"));
	const struct kes_row row = {
		.moment = load.busy.moment.to ? load.busy.moment
					      : kes_moment_of_cpu(cpu, totals->first_time, all_ns),
		.cells = { kes_number_cell(cpu), kes_percent_cell(busy_ns, has_load ? known_ns : 0),
			   kes_percent_cell(load.interrupts_ns, has_interrupts ? interrupts_of_ns : 0),
			   kes_number_cell_if(runs, load.busy.runs),
			   kes_number_cell_if(kes_timeline_has_samples(timeline), load.busy.samples), unknown,
			   kes_number_cell_if(has_load && known_ns, busy_ns) }
	};
	kes_table_add(analysis->tables[0], &row);
}

static void finish(void *state)
{
	const struct cpus *cpus = state;
	const struct kes_timeline *timeline = cpus->analysis.timeline;
	if (!kes_timeline_has_switches(timeline) && !kes_timeline_has_samples(timeline))
		return;
	if (!kes_timeline_has_switches(timeline))
		kes_table_set_sampling(cpus->analysis.tables[0], BUSY,
				       (struct kes_column_sampling){ SAMPLES, 1 });
	for (uint32_t cpu = 0; cpu < kes_timeline_cpu_count(timeline); cpu++)
		if (kes_timeline_wants_cpu(timeline, cpu))
			add_row(&cpus->analysis, cpu,
				cpu < cpus->loads.count ? cpus->loads.at[cpu] : (struct cpu_load){ 0 });
}

static void free_state(void *state)
{
	struct cpus *cpus = state;
	KES_VEC_FREE(&cpus->loads);
}

static const struct kes_column columns[] = {
	{ "cpu", "CPU", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "busy_percent", "busy", KES_COLUMN_BAR, KES_ROLE_DETAIL },
	{ "interrupts_percent", "in interrupts", KES_COLUMN_PERCENT, KES_ROLE_DETAIL },
	{ "runs", "runs", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	[SAMPLES] = { "samples", "samples", KES_COLUMN_COUNT, KES_ROLE_SAMPLES },
	{ "unknown_ns", "not known", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	[BUSY] = { "busy_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_COST },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_cpus = {
	.layouts = { { "cpus", "CPUs", columns, KES_SCREEN_ALL } },
	.state_size = sizeof(struct cpus),
	.observer = { .on_record = on_record, .on_span = on_span, .on_interrupt = on_interrupt },
	.finish = finish,
	.free = free_state,
};
