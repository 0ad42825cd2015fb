/* How long did the calls take that function_graph recorded? */
#include "analysis/function_rows.h"
#include "analysis/tally.h"

enum {
	TOTAL_COLUMN = 4
};

struct calls {
	uint64_t count;
	struct kes_timing timing;
	uint32_t pid;  // of the longest
	struct kes_distribution durations;
};

struct functions {
	struct kes_analysis analysis;
	KES_VEC(struct calls) calls;  // by function
};

static void on_close(void *state, const struct kes_slice *slice)
{
	struct functions *functions = state;
	const struct kes_timeline *timeline = functions->analysis.timeline;
	if (slice->kind != KES_SLICE_CALL || !slice->is_whole ||
	    !kes_timeline_wants(timeline, slice->cpu, slice->pid, slice->to))
		return;
	struct calls *calls = KES_VEC_AT_GROWN(
		&functions->calls, kes_stack_outer_function(kes_timeline_stacks(timeline), slice->location));
	functions->analysis.failed |= !calls;
	if (!calls)
		return;
	calls->count++;
	if (slice->duration_ns >= calls->timing.longest_ns)
		calls->pid = slice->pid;
	kes_timing_add(&calls->timing, slice->from, slice->duration_ns);
	if (functions->analysis.keeps_details)
		functions->analysis.failed |= !kes_distribution_add(&calls->durations, slice->duration_ns);
}

static void add_rows(struct kes_analysis *analysis, size_t function, struct kes_row *row)
{
	const struct functions *functions = (const struct functions *)analysis;
	const struct calls calls =
		function < functions->calls.count ? functions->calls.at[function] : (struct calls){ 0 };
	row->cells[KES_FUNCTION_CELLS] = kes_number_cell(calls.count);
	row->cells[KES_FUNCTION_CELLS + 1] = kes_number_cell_if(calls.count, calls.timing.longest_ns);
	row->cells[KES_FUNCTION_CELLS + 2] = kes_number_cell_if(calls.count, calls.timing.longest_from);
	row->moment = kes_moment_of_task(calls.pid, calls.timing.longest_from, calls.timing.longest_ns);
	row->durations = &calls.durations;
	kes_table_add(analysis->tables[1], row);
	row->rank = row->cells[TOTAL_COLUMN].number;
	kes_table_add(analysis->tables[0], row);
}

static void finish(void *state)
{
	kes_function_rows(state, KES_WEIGHT_GRAPH, add_rows);
}

static void free_state(void *state)
{
	struct functions *functions = state;
	for (size_t i = 0; i < functions->calls.count; i++)
		kes_distribution_free(&functions->calls.at[i].durations);
	KES_VEC_FREE(&functions->calls);
}

static const struct kes_column columns[] = {
	{ "function", "function", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "module", "in", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "self_ns", "self", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "self_percent", "of all", KES_COLUMN_BAR, KES_ROLE_DETAIL },
	[TOTAL_COLUMN] = { "total_ns", "total", KES_COLUMN_DURATION, KES_ROLE_DETAIL },
	{ "total_percent", "of all", KES_COLUMN_PERCENT, KES_ROLE_DETAIL },
	{ "calls", "calls", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "longest_ns", "longest", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "longest_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_functions = {
	.layouts = { { NULL, "Functions by total time", columns, KES_SCREEN_TOP },
		     { "functions", "Functions by their own time", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct functions),
	.observer = { .on_close = on_close },
	.finish = finish,
	.free = free_state,
};
