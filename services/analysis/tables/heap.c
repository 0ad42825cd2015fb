/* Which lines hold the heap, and which of them leak? */
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/heap/allocation_line.h"
#include "analysis/heap/heap_rows.h"

enum column {
	GROWTH,
	POSSIBLE_GROWTH,
	LIVE,
	PEAK = 5,
	ALLOCATED,
	ALLOCATIONS,
};

struct process_row {
	struct kes_heap_row row;
	struct kes_task_ref task;
	struct kes_moment life;  // of its heap
	bool shares_line;        // with another row of its heap
};

struct heap {
	struct kes_analysis analysis;
	KES_VEC(struct process_row) rows;
};

static void on_heap(void *state, const struct kes_heap_usage *usage)
{
	struct heap *heap = state;
	const struct kes_stack_tree *tree = kes_timeline_stacks(heap->analysis.timeline);
	if (!kes_timeline_wants_task(heap->analysis.timeline, usage->task.pid, usage->task.time))
		return;
	KES_AUTO(heap_rows) struct kes_heap_rows rows = { 0 };
	KES_AUTO(line_uses) struct kes_line_uses uses = { 0 };
	heap->analysis.failed |= !kes_heap_rows_of(tree, usage, &rows);
	const struct kes_moment life =
		kes_moment_of_task(usage->task.pid, usage->from, usage->to - usage->from);
	const size_t first = heap->rows.count;
	for (size_t i = 0; i < rows.all.count; i++) {
		const struct kes_heap_row *row = &rows.all.at[i];
		// It may have been freed before the window.
		if (!row->figures.live_bytes && !row->figures.peak_bytes && !row->figures.allocated_bytes &&
		    !row->figures.allocations)
			continue;
		kes_line_uses_add(&uses, tree, row->stack, row->is_mapping, 1);
		heap->analysis.failed |=
			!KES_VEC_PUSH(&heap->rows, (struct process_row){ *row, usage->task, life, false });
	}
	for (size_t i = first; i < heap->rows.count; i++) {
		struct process_row *added = &heap->rows.at[i];
		added->shares_line =
			kes_line_uses_add(&uses, tree, added->row.stack, added->row.is_mapping, 0) > 1;
	}
	heap->analysis.failed |= uses.failed;
}

static int worst_first(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;
	const int order = kes_heap_rows_compare(&a->row, &b->row);
	return order ? order : KES_COMPARE(a->task.pid, b->task.pid);
}

static bool may_replace_older_blocks(const struct kes_heap_row *row)
{
	return row->rise_bytes_per_second > row->growth_bytes_per_second;
}

static void add_row(struct kes_table *table, const struct process_row *of)
{
	const struct kes_heap_row *row = &of->row;
	const struct kes_heap_figures *figures = &row->figures;
	const bool is_known = !row->is_remainder;
	// Two standard deviations: the truth lies within that 19 times out of 20.
	const uint64_t error_bytes = (uint64_t)(2 * sqrt(figures->live_variance));
	const double growth = row->growth_bytes_per_second;
	const bool is_unsure = may_replace_older_blocks(row);
	kes_table_add(table,
		      &(struct kes_row){
			      .moment = of->life,
			      .cells = {
				      { .is_set = is_known && (growth > 0 || !is_unsure),
					.is_minor = growth == 0,
					.real = growth },
				      { .is_set = is_unsure, .real = row->rise_bytes_per_second },
				      kes_number_cell(figures->live_bytes),
				      { .is_set = is_known, .is_minor = !error_bytes, .number = error_bytes },
				      kes_number_cell_if(is_known, figures->live_blocks),
				      kes_number_cell(figures->peak_bytes),
				      kes_number_cell_if(is_known, figures->allocated_bytes),
				      kes_number_cell_if(is_known, figures->allocations),
				      kes_number_cell(of->task.pid),
				      kes_task_cell(of->task.pid, of->task.time),
				      { .is_set = is_known,
					.is_minor = !row->is_mapping,
					.number = row->is_mapping },
				      kes_number_cell(row->stack),
				      { .is_set = true, .is_minor = !of->shares_line, .number = row->stack },
			      } });
}

static void mark_sampling(const struct kes_analysis *analysis)
{
	static const size_t bases[][2] = { { GROWTH, LIVE },
					   { LIVE, LIVE },
					   { PEAK, PEAK },
					   { ALLOCATED, ALLOCATED },
					   { ALLOCATIONS, ALLOCATED } };
	const Kestrace__HeapConfig *config = kes_facts_heap_config(kes_timeline_facts(analysis->timeline));
	for (size_t i = 0; config && i < KES_COUNT(bases); i++)
		kes_table_set_sampling(analysis->tables[0], bases[i][0],
				       (struct kes_column_sampling){ bases[i][1], config->interval_bytes });
}

static void finish(void *state)
{
	struct heap *heap = state;
	mark_sampling(&heap->analysis);
	KES_VEC_SORT(&heap->rows, worst_first);
	bool has_unsure_row = false;
	for (size_t i = 0; i < heap->rows.count; i++) {
		add_row(heap->analysis.tables[0], &heap->rows.at[i]);
		has_unsure_row |= may_replace_older_blocks(&heap->rows.at[i].row);
	}
	if (has_unsure_row)
		kes_notes_add(heap->analysis.notes,
			      "\"possible growth\" may only take the place of older heap, as a full cache's "
			      "does, so it is "
			      "not known to be a leak; record until the older heap has stopped falling");
}

static void free_state(void *state)
{
	KES_VEC_FREE(&((struct heap *)state)->rows);
}

static const struct kes_column columns[] = {
	[GROWTH] = { "growth_bytes_per_second", "growth", KES_COLUMN_BYTE_RATE, KES_ROLE_LEVEL },
	[POSSIBLE_GROWTH] = { "possible_growth_bytes_per_second", "possible growth", KES_COLUMN_BYTE_RATE,
			      KES_ROLE_BOUND },
	[LIVE] = { "live_bytes", "live", KES_COLUMN_BYTES, KES_ROLE_LEVEL },
	{ "live_error_bytes", "+/-", KES_COLUMN_BYTES, KES_ROLE_DETAIL },
	{ "live_blocks", "blocks", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	[PEAK] = { "peak_bytes", "at peak", KES_COLUMN_BYTES, KES_ROLE_LEVEL },
	[ALLOCATED] = { "allocated_bytes", "allocated", KES_COLUMN_BYTES, KES_ROLE_COST },
	[ALLOCATIONS] = { "allocations", NULL, KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ "pid", "pid", KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "comm", "process", KES_COLUMN_TASK_NAME, KES_ROLE_DETAIL },
	{ "mapping", "mmap", KES_COLUMN_FLAG, KES_ROLE_DETAIL },
	{ "stack", "at", KES_COLUMN_ALLOCATION, KES_ROLE_NAME },
	{ "caller", "called from", KES_COLUMN_CALLER, KES_ROLE_KEY },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_heap = {
	.layouts = { { "heap", "Heap", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct heap),
	.observer = { .on_heap = on_heap },
	.finish = finish,
	.free = free_state,
};
