/* In which functions did the samples land? */
#include "analysis/function_rows.h"

enum column {
	SELF = 2,
	SELF_NS = KES_FUNCTION_CELLS,
};

struct streak {
	uint32_t function;
	struct kes_moment moment;
};

struct hot_functions {
	struct kes_analysis analysis;
	// A function's moment is its longest streak of samples, or else the first sample that it called.
	KES_VEC(struct streak) streaks;      // by CPU
	KES_VEC(struct kes_moment) moments;  // by function
};

static void offer_moment(struct hot_functions *hot, uint32_t function, struct kes_moment moment)
{
	struct kes_moment *longest = KES_VEC_AT_GROWN(&hot->moments, function);
	hot->analysis.failed |= !longest;
	if (longest)
		kes_moment_keep_longer(longest, moment);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct hot_functions *hot = state;
	const struct kes_record *record = taken->record;
	if (!hot->analysis.keeps_details || record->type != KES_RECORD_SAMPLE || record->cpu >= KES_CPUS_MAX)
		return;
	struct streak *streak = KES_VEC_AT_GROWN(&hot->streaks, record->cpu);
	hot->analysis.failed |= !streak;
	if (!streak)
		return;
	if (!taken->stack ||
	    !kes_timeline_wants(hot->analysis.timeline, record->cpu, record->pid, record->time)) {
		*streak = (struct streak){ 0 };
		return;
	}
	const struct kes_stack_tree *tree = kes_timeline_stacks(hot->analysis.timeline);
	for (uint32_t node = taken->stack; node; node = tree->nodes.at[node].parent) {
		const struct kes_stack_location *location =
			&tree->locations.at[tree->nodes.at[node].location];
		for (uint32_t i = 0; i < location->line_count; i++)
			offer_moment(hot, tree->lines.at[location->first_line + i].function,
				     kes_moment_of_record(record));
	}
	const uint32_t function =
		tree->lines.at[tree->locations.at[tree->nodes.at[taken->stack].location].first_line].function;
	if (!streak->moment.to || streak->function != function || streak->moment.pid != record->pid)
		*streak = (struct streak){ function, kes_moment_of_record(record) };
	streak->moment.to = KES_MAX(streak->moment.to, record->time);
	offer_moment(hot, function, streak->moment);
}

static void add_row(struct kes_analysis *analysis, size_t function, struct kes_row *row)
{
	const struct hot_functions *hot = (const struct hot_functions *)analysis;
	if (analysis->keeps_details && function < hot->moments.count)
		row->moment = hot->moments.at[function];
	// Folded stacks have no timeline.
	const uint64_t sample_ns =
		analysis->timeline ? kes_coverage_sample_ns(kes_timeline_coverage(analysis->timeline)) : 0;
	row->cells[SELF_NS] = kes_number_cell_if(sample_ns, row->cells[SELF].number * sample_ns);
	kes_table_add(analysis->tables[0], row);
}

static void finish(void *state)
{
	struct kes_analysis *analysis = state;
	kes_table_set_sampling(analysis->tables[0], SELF_NS, (struct kes_column_sampling){ SELF, 1 });
	kes_function_rows(analysis, KES_WEIGHT_SAMPLES, add_row);
}

static void free_state(void *state)
{
	struct hot_functions *hot = state;
	KES_VEC_FREE(&hot->streaks);
	KES_VEC_FREE(&hot->moments);
}

/* The module is no key, since a program or a library may have its version in its name. */
static const struct kes_column columns[] = {
	{ "function", "function", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "module", "in", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	[SELF] = { "self", "self", KES_COLUMN_COUNT, KES_ROLE_SAMPLES },
	{ "self_percent", "of all", KES_COLUMN_BAR, KES_ROLE_DETAIL },
	{ "total", "total", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "total_percent", "of all", KES_COLUMN_PERCENT, KES_ROLE_DETAIL },
	[SELF_NS] = { "self_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_COST },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_hot_functions = {
	.layouts = { { "hot_functions", "Hottest functions, in samples", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct hot_functions),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
