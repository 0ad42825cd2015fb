#include "compare/figures.h"

#include <math.h>

#include "analysis/heap/allocation_line.h"
#include "analysis/row_key.h"

enum {
	// Fewer events than this say nothing of how much they vary.
	EVENTS_MIN = 5
};

/* One table of one run. */
struct addition {
	struct kes_figures *figures;
	const struct kes_run_facts *run;
	const struct kes_table *table;
	const struct kes_column *columns;
	struct kes_compared_table *compared;
	size_t measure_of[KES_COLUMNS_MAX];
};

static struct kes_compared_table *table_of(struct kes_figures *figures, const char *key)
{
	for (size_t i = 0; i < figures->tables.count; i++)
		if (strcmp(figures->tables.at[i].key, key) == 0)
			return &figures->tables.at[i];
	return KES_VEC_PUSH(&figures->tables, (struct kes_compared_table){ .key = key })
		       ? &figures->tables.at[figures->tables.count - 1]
		       : NULL;
}

static bool find_measures(struct addition *addition)
{
	struct kes_compared_table *table = addition->compared;
	for (size_t i = 0; addition->columns[i].key; i++) {
		const struct kes_column *column = &addition->columns[i];
		size_t at = 0;
		while (at < table->measures.count &&
		       strcmp(table->measures.at[at].column->key, column->key) != 0)
			at++;
		addition->measure_of[i] = at;
		if (kes_role_is_measure(column->role) && at == table->measures.count &&
		    !KES_VEC_PUSH(&table->measures, (struct kes_measure){ .column = column }))
			return false;
	}
	return true;
}

/* The text lives as long as the figures. */
static const char *key_text(const struct addition *addition, size_t column, const struct kes_row *row)
{
	struct kes_figures *figures = addition->figures;
	figures->text.size = 0;
	kes_key_cell_add_text(&figures->text, addition->run->timeline, &addition->columns[column],
			      &row->cells[column]);
	figures->pool.failed |= figures->text.failed;
	struct kes_str text = kes_buf_str(&figures->text);
	const char *file = kes_file_names_take(&addition->run->files, &text);
	struct kes_str task = text;
	const bool has_task = strcmp(addition->columns[column].key, "comm") == 0 ||
			      (addition->columns[column].kind >= KES_COLUMN_CALLER &&
			       kes_str_find(text, KES_IN_TASK, &task));
	if (!has_task && !file[0])
		return kes_pool_text(&figures->pool, text);
	return kes_pool_printf(&figures->pool, "%s%.*s%.*s", file, (int)(text.size - task.size), text.at,
			       KES_STR_ARG(has_task ? kes_run_task_name(addition->run, task) : task));
}

static const char *source_of(const struct addition *addition, const struct kes_row *row)
{
	for (size_t i = 0; addition->columns[i].key; i++) {
		const enum kes_column_kind kind = addition->columns[i].kind;
		if (!row->cells[i].is_set || (kind != KES_COLUMN_LINE && kind != KES_COLUMN_ALLOCATION))
			continue;
		const struct kes_stack_tree *tree = kes_timeline_stacks(addition->run->timeline);
		const uint32_t stack = (uint32_t)row->cells[i].number;
		const struct kes_own_line own = kind == KES_COLUMN_LINE
							? kes_own_line_of(tree, stack)
							: kes_allocation_line_of(tree, stack).own;
		const char *slash = strrchr(own.line->file, '/');
		return kes_own_line_is_known(tree, own)
			       ? kes_pool_printf(&addition->figures->pool, "%s:%u",
						 slash ? slash + 1 : own.line->file, own.line->line)
			       : NULL;
	}
	return NULL;
}

/* Gives the number of the compared row that @row belongs to. False when memory is out. */
static bool find_row(const struct addition *addition, const struct kes_row *row, size_t *index)
{
	struct kes_figures *figures = addition->figures;
	const struct kes_key_columns columns = kes_row_key_columns(kes_table_layout(addition->table), row);
	struct kes_key_text keys[KES_COLUMNS_MAX];
	size_t count = 0;
	figures->key.size = 0;
	for (size_t i = 0; i < columns.count; i++) {
		keys[count] = (struct kes_key_text){ addition->columns[columns.at[i]].key,
						     key_text(addition, columns.at[i], row) };
		if (i && !keys[count].text[0])
			continue;
		// Equal texts from the pool are equal pointers.
		kes_buf_add_str(&figures->key, KES_KEY_OF(columns.at[i], (uintptr_t)keys[count].text));
		count++;
	}
	struct kes_compared_table *table = addition->compared;
	struct kes_compared_row *compared = KES_INTERN_ITEM(
		&table->index, &table->rows, kes_buf_str(&figures->key),
		(struct kes_compared_row){
			.keys = count ? kes_pool_copy(&figures->pool, keys, count * sizeof(*keys)) : NULL,
			.key_count = count });
	if (!compared || figures->key.failed)
		return false;
	*index = (size_t)(compared - table->rows.at);
	if (compared->last_run == addition->run->number)
		return true;
	compared->last_run = addition->run->number;
	compared->source = source_of(addition, row);
	return KES_VEC_PUSH(&figures->run_rows, *index);
}

/* The largest of the row's values that have that role and kind; or 0. */
static double largest_of(const struct kes_column *columns, const struct kes_row *row,
			 enum kes_column_role role, enum kes_column_kind kind)
{
	double largest = 0;
	for (size_t i = 0; columns[i].key; i++)
		if (columns[i].role == role && columns[i].kind == kind && row->cells[i].is_set)
			largest = fmax(largest, kes_cell_value(kind, &row->cells[i]));
	return largest;
}

static struct kes_estimate estimate_of(const struct addition *addition, const struct kes_row *row,
				       size_t index, double events)
{
	const struct kes_column *column = &addition->columns[index];
	const double value = kes_cell_value(column->kind, &row->cells[index]);
	const struct kes_column_sampling sampling = kes_table_sampling(addition->table, index);
	if (sampling.per_sample) {
		const double samples =
			kes_cell_value(addition->columns[sampling.basis].kind, &row->cells[sampling.basis]) /
			(double)sampling.per_sample;
		return (struct kes_estimate){ value, value * value / fmax(samples, 1), 0 };
	}
	if (column->kind == KES_COLUMN_COUNT)
		return (struct kes_estimate){ value, value, 0 };
	if (column->role == KES_ROLE_WORST)
		return (struct kes_estimate){ value, 0, value * value };
	// The events are taken to vary as exponential ones do. The median of those has twice the variance of
	// their mean.
	if (column->role == KES_ROLE_TYPICAL)
		return (struct kes_estimate){ value, 0, 2 * value * value / events };
	// If the longest is known, they can vary no more than this (Bhatia and Davis).
	const double longest = largest_of(addition->columns, row, KES_ROLE_WORST, column->kind);
	return (struct kes_estimate){ value, 0,
				      longest > 0 && events >= (double)EVENTS_MIN
					      ? value * fmax(longest - value / events, 0)
					      : value * value / events };
}

/* Joins a row's estimate with those of the run's other rows of the same key. */
static void join(struct kes_figure *figure, enum kes_column_role role, struct kes_estimate more,
		 double events)
{
	const double share = events / (figure->events + events);
	// The weights of the two.
	double kept = 1, added = 1;
	if (role == KES_ROLE_TYPICAL || role == KES_ROLE_WORST) {
		added = role == KES_ROLE_TYPICAL ? share
						 : !figure->has_value || more.value > figure->sum.value;
		kept = 1 - added;
	}
	figure->sum = (struct kes_estimate){
		kept * figure->sum.value + added * more.value,
		kept * kept * figure->sum.sampling_variance + added * added * more.sampling_variance,
		kept * kept * figure->sum.event_variance + added * added * more.event_variance
	};
	figure->events += events;
	figure->has_value = true;
}

static bool add_row(const struct addition *addition, const struct kes_row *row)
{
	size_t index;
	if (!find_row(addition, row, &index))
		return false;
	const double events = fmax(largest_of(addition->columns, row, KES_ROLE_EVENTS, KES_COLUMN_COUNT), 1);
	for (size_t i = 0; addition->columns[i].key; i++) {
		if (!kes_role_is_measure(addition->columns[i].role))
			continue;
		struct kes_figure *figure = KES_VEC_AT_GROWN(
			&addition->compared->measures.at[addition->measure_of[i]].figures, index);
		if (!figure)
			return false;
		const struct kes_estimate estimate = estimate_of(addition, row, i, events);
		// A counter may have any value, and its square must be a number.
		if (row->cells[i].is_set && fabs(estimate.value) < 1e100)
			join(figure, addition->columns[i].role, estimate, events);
	}
	return true;
}

static void end_run(const struct kes_run_facts *run, struct kes_measure *measure, struct kes_figure *figure)
{
	struct kes_figure_side *side = &figure->sides[run->side];
	const bool has_rate = kes_role_grows_with_time(measure->column->role) && run->duration_ns;
	side->unknown_runs += !figure->has_value;
	measure->has_values[run->side] |= figure->has_value;
	for (enum kes_basis basis = 0; basis < KES_BASES && figure->has_value; basis++) {
		const double scale = basis == KES_RATES && has_rate ? 1e9 / (double)run->duration_ns : 1;
		kes_moments_add(&side->values[basis], scale * figure->sum.value, 1);
		side->sampling_variances[basis] += scale * scale * figure->sum.sampling_variance;
		side->event_variances[basis] += scale * scale * figure->sum.event_variance;
	}
	figure->sum = (struct kes_estimate){ 0 };
	figure->events = 0;
	figure->has_value = false;
}

int kes_figures_add_table(struct kes_figures *figures, const struct kes_run_facts *run, const char *key,
			  const struct kes_table *table, struct kes_error *err)
{
	struct addition addition = {
		figures, run, table, kes_table_layout(table)->columns, table_of(figures, key), { 0 }
	};
	struct kes_compared_table *compared = addition.compared;
	if (!compared || !find_measures(&addition))
		return kes_fail_memory(err);
	compared->title = kes_table_layout(table)->title;
	compared->runs[run->side]++;
	figures->run_rows.count = 0;
	for (size_t i = 0; compared->measures.count && i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		compared->has_rows[run->side] = true;
		if (!add_row(&addition, &row) || figures->pool.failed)
			return kes_fail_memory(err);
	}
	for (size_t i = 0; i < compared->measures.count; i++) {
		struct kes_measure *measure = &compared->measures.at[i];
		for (size_t j = 0; j < figures->run_rows.count; j++)
			if (figures->run_rows.at[j] < measure->figures.count)
				end_run(run, measure, &measure->figures.at[figures->run_rows.at[j]]);
	}
	return 0;
}

void kes_figures_free(struct kes_figures *figures)
{
	for (size_t i = 0; i < figures->tables.count; i++) {
		struct kes_compared_table *table = &figures->tables.at[i];
		for (size_t j = 0; j < table->measures.count; j++)
			KES_VEC_FREE(&table->measures.at[j].figures);
		KES_VEC_FREE(&table->measures);
		KES_VEC_FREE(&table->rows);
		kes_intern_free(&table->index);
	}
	KES_VEC_FREE(&figures->tables);
	KES_VEC_FREE(&figures->run_rows);
	kes_pool_free(&figures->pool);
	kes_buf_free(&figures->key);
	kes_buf_free(&figures->text);
}
