/* Which lines caused page faults? */
#include "analysis/analysis.h"
#include "analysis/heap/allocation_line.h"
#include "analysis/stack_sums.h"

enum {
	MAJOR,  // a sum's figure
};

enum column {
	SHARE,
	FAULTS,
	MAJOR_FAULTS,
	SAMPLES,
};

struct faults {
	struct kes_analysis analysis;
	struct kes_stack_sums sums;
};

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct faults *faults = state;
	const struct kes_record *record = taken->record;
	const uint64_t count = kes_wanted_faults(faults->analysis.timeline, taken);
	const bool is_gap = kes_record_is_gap(record);
	struct kes_stack_sum *sum =
		count ? kes_stack_sums_at(&faults->sums, (struct kes_sum_key){ .stack = taken->stack },
					  (struct kes_task_ref){ is_gap ? KES_UNKNOWN_PID : record->pid,
								 KES_NO_PRIORITY, record->time })
		      : NULL;
	if (!sum)
		return;
	sum->rank += count;
	sum->count += !is_gap;
	sum->figures[MAJOR] += !is_gap && record->sample.is_major ? count : 0;
}

// clang-format off
#define LEADING_COLUMNS \
	{ "percent", "share", KES_COLUMN_SHARE, KES_ROLE_DETAIL }, \
	{ "count", "faults", KES_COLUMN_COUNT, KES_ROLE_COST }, \
	{ "major", "major", KES_COLUMN_COUNT, KES_ROLE_COST }, \
	{ "samples", "from samples", KES_COLUMN_COUNT, KES_ROLE_DETAIL }, \
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL }, \
	{ "first_touch", NULL, KES_COLUMN_FLAG, KES_ROLE_DETAIL }
// clang-format on

static const struct kes_column columns[] = {
	LEADING_COLUMNS,
	{ "stack", "at", KES_COLUMN_LINE, KES_ROLE_NAME },
	{ 0 },
};

/* Many faults happen within malloc() or a wrapper of it, so a heap profile shows them as it does allocations.
 */
static const struct kes_column allocation_columns[] = {
	LEADING_COLUMNS,
	{ "stack", "at", KES_COLUMN_ALLOCATION, KES_ROLE_NAME },
	{ "caller", "called from", KES_COLUMN_CALLER, KES_ROLE_KEY },
	{ 0 },
};

static const struct kes_table_layout first_touch_layout = { "faults",
							    "First touches of memory, by page faults",
							    allocation_columns, KES_SCREEN_TOP };
static const struct kes_table_layout beside_heap_layout = { "faults", "Page faults", allocation_columns,
							    KES_SCREEN_TOP };

static void add_row(struct kes_table *table, const struct kes_stack_sum *sum, bool is_first_touch,
		    bool shares_line)
{
	const struct kes_row row = {
		.rank = sum->rank,
		.moment = kes_stack_sum_moment(sum),
		.cells = { kes_number_cell(sum->rank),
			   kes_number_cell(sum->rank),
			   kes_number_cell_if(sum->count, sum->figures[MAJOR]),
			   { .is_set = true, .is_minor = sum->count == sum->rank, .number = sum->count },
			   kes_task_cell(sum->task.pid, sum->task.time),
			   kes_number_cell(is_first_touch),
			   kes_number_cell(sum->key.stack),
			   { .is_set = true, .is_minor = !shares_line, .number = sum->key.stack } }
	};
	kes_table_add(table, &row);
}

static void add_as_allocations(struct faults *faults, const struct kes_stack_tree *tree,
			       bool are_first_touches)
{
	KES_AUTO(line_uses) struct kes_line_uses uses = { 0 };
	kes_table_set_layout(faults->analysis.tables[0],
			     are_first_touches ? &first_touch_layout : &beside_heap_layout);
	kes_stack_sums_join_by(&faults->sums, tree, kes_allocation_line_add_key);
	for (size_t i = 0; i < faults->sums.all.count; i++)
		kes_line_uses_add(&uses, tree, faults->sums.all.at[i].key.stack, 0, 1);
	for (size_t i = 0; i < faults->sums.all.count; i++) {
		const struct kes_stack_sum *sum = &faults->sums.all.at[i];
		add_row(faults->analysis.tables[0], sum, are_first_touches,
			kes_line_uses_add(&uses, tree, sum->key.stack, 0, 0) > 1);
	}
	faults->analysis.failed |= uses.failed;
}

static void finish(void *state)
{
	struct faults *faults = state;
	struct kes_table *table = faults->analysis.tables[0];
	const struct kes_stack_tree *tree = kes_timeline_stacks(faults->analysis.timeline);
	faults->sums.keeps_tasks_apart = true;
	// A capture has either first touches or other faults, never both.
	const bool are_first_touches = kes_timeline_totals(faults->analysis.timeline)->first_touches;
	if (are_first_touches || kes_facts_heap_config(kes_timeline_facts(faults->analysis.timeline))) {
		add_as_allocations(faults, tree, are_first_touches);
	} else {
		kes_stack_sums_join(&faults->sums, tree);
		for (size_t i = 0; i < faults->sums.all.count; i++)
			add_row(table, &faults->sums.all.at[i], false, false);
	}
	faults->analysis.failed |= faults->sums.failed;
	kes_table_set_sampling(table, FAULTS, (struct kes_column_sampling){ SAMPLES, 1 });
	kes_table_set_sampling(table, MAJOR_FAULTS, (struct kes_column_sampling){ SAMPLES, 1 });
	kes_table_set_whole(table, SHARE, kes_profile_total(faults->analysis.profile, KES_WEIGHT_FAULTS));
}

static void free_state(void *state)
{
	kes_stack_sums_free(&((struct faults *)state)->sums);
}

const struct kes_analysis_type kes_analysis_faults = {
	.layouts = { { "faults", "Page faults", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct faults),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
