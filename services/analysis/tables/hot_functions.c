/* In which functions did the samples land? */
#include "analysis/function_rows.h"

enum column {
	SELF = 2,
	SELF_NS = KES_FUNCTION_CELLS,
};

static void add_row(struct kes_analysis *analysis, size_t function, struct kes_row *row)
{
	(void)function;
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
	.state_size = sizeof(struct kes_analysis),
	.finish = finish,
};
