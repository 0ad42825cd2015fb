#include "compare/limit.h"

#include <math.h>

#include "analysis/row_key.h"
#include "analysis/task_summary.h"
#include "base/units.h"
#include "compare/empty_table.h"

#define LATE_TABLE "late"

static const struct kes_column late_columns[] = {
	{ "comm", "task", KES_COLUMN_TASK_NAME, KES_ROLE_NAME },
	{ "median_ns", "median", KES_COLUMN_DURATION, KES_ROLE_TYPICAL },
	{ "p99_ns", "99%", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_ns", "worst", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "overruns", "overruns", KES_COLUMN_COUNT, KES_ROLE_COST },
	{ 0 },
};

static const struct kes_table_layout late_layout = { .key = LATE_TABLE, .columns = late_columns };

static bool is_number(const struct kes_column *column)
{
	return column->kind < KES_COLUMN_TEXT && column->kind != KES_COLUMN_MOMENT;
}

/* A time or a size needs its unit, since a bare number could be in any. */
static int parse_value(const char *text, const struct kes_column *column, double *out, struct kes_error *err)
{
	const enum kes_column_kind kind = column->kind;
	const bool is_time = kind == KES_COLUMN_DURATION;
	const bool is_size =
		kind == KES_COLUMN_BYTES || kind == KES_COLUMN_BYTE_CHANGE || kind == KES_COLUMN_BYTE_RATE;
	const bool is_percent = kind >= KES_COLUMN_PERCENT;
	char *end, size[64];
	*out = strtod(text, &end);
	const struct kes_str unit = kes_str_trim(kes_str_of(end));
	if (end != text && isfinite(*out) &&
	    (unit.size ? (is_percent || kind == KES_COLUMN_MEASURE) && kes_str_is(unit, "%")
		       : *out == 0 || !(is_time || is_size)))
		return 0;
	struct kes_str bytes = kes_str_of(text);
	bytes.size -= kes_str_ends(bytes, "/s") ? strlen("/s") : 0;
	kes_str_copy(size, sizeof(size), bytes);
	uint64_t number;
	if (!unit.size ||
	    !(is_time ? kes_units_parse_ns(text, &number)
		      : (is_size || kind == KES_COLUMN_MEASURE) && kes_units_parse_bytes(size, &number)))
		return kes_fail(err, -EINVAL, "%s takes %s", column->key,
				is_time   ? "a time with its unit, such as 500us"
				: is_size ? "a size with its unit, such as 4MiB"
					  : "a number");
	*out = (double)number;
	return 0;
}

int kes_limit_parse(const char *text, struct kes_limit *out, struct kes_error *err)
{
	size_t at = strlen(text);
	while (at && text[at] != '>' && text[at] != '<')
		at--;
	if (!at)
		return kes_fail(err, -EINVAL, "write TABLE.COLUMN[:ROW]>VALUE or late:TASK>TIME, in quotes");
	*out = (struct kes_limit){ .text = text, .is_floor = text[at] == '<' };
	struct kes_selector *selector = &out->selector;
	const struct kes_table_layout *layout;
	KES_TRY(kes_selector_parse((struct kes_str){ text, at }, selector, err));
	KES_TRY(kes_selector_find_table(selector, &late_layout, &layout, err));
	if (layout == &late_layout && !selector->row[0])
		return kes_fail(err, -EINVAL, "name the task, as in late:TASK>500us");
	if (layout == &late_layout && !selector->column[0])
		strcpy(selector->column, "worst_ns");
	KES_TRY(kes_selector_find_column(selector, layout, is_number, &out->column, err));
	return parse_value(text + at + 1, out->column, &out->value, err);
}

bool kes_limit_needs_summary(const struct kes_limit *limit)
{
	return strcmp(limit->selector.table, LATE_TABLE) != 0;
}

/* A row answers to its keys, and to its other texts and tasks as the summary shows them. */
static bool has_row(const struct kes_selector *selector, const struct kes_column *columns,
		    const struct kes_row *row, const struct kes_timeline *timeline)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t i = 0; columns[i].key; i++) {
		const struct kes_cell *cell = &row->cells[i];
		if (!cell->is_set || kes_role_is_measure(columns[i].role))
			continue;
		if (columns[i].kind == KES_COLUMN_TASK_NAME &&
		    kes_task_is_called(kes_timeline_task(timeline, cell->task.pid, cell->task.time),
				       selector->row))
			return true;
		text.size = 0;
		if (columns[i].kind == KES_COLUMN_TEXT)
			kes_buf_add_str(&text, cell->text);
		else if (columns[i].role >= KES_ROLE_NAME || strcmp(columns[i].key, "cpu") == 0)
			kes_key_cell_add_text(&text, timeline, &columns[i], cell);
		if (text.size && kes_selector_has_name(selector, kes_buf_text(&text)))
			return true;
	}
	return false;
}

static void take_row(struct kes_limit *limit, const struct kes_table_layout *layout,
		     const struct kes_row *row, const struct kes_timeline *timeline, double value)
{
	limit->broken += limit->is_floor ? value < limit->value : value > limit->value;
	if (limit->rows++ && (limit->is_floor ? value >= limit->worst : value <= limit->worst))
		return;
	KES_AUTO(buf) struct kes_buf name = { 0 };
	kes_row_add_name(&name, timeline, layout, row);
	limit->worst = value;
	kes_str_copy(limit->worst_row, sizeof(limit->worst_row), kes_buf_str(&name));
}

static int check_table(struct kes_limit *limit, const struct kes_table *table,
		       const struct kes_timeline *timeline, bool takes_all, struct kes_error *err)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	const struct kes_column *column;
	KES_TRY(kes_selector_find_column(&limit->selector, layout, is_number, &column, err));
	size_t selected = 0;
	bool may_be_broken = false;
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		if (!takes_all && !has_row(&limit->selector, layout->columns, &row, timeline))
			continue;
		selected++;
		const struct kes_cell *cell = &row.cells[column - layout->columns];
		if (cell->is_set)
			take_row(limit, layout, &row, timeline, kes_cell_value(column->kind, cell));
		may_be_broken |= !limit->is_floor && column[1].role == KES_ROLE_BOUND && cell[1].is_set &&
				 kes_cell_value(column[1].kind, &cell[1]) > limit->value;
	}
	if (may_be_broken && !limit->broken)
		return kes_fail(err, -ENODATA,
				"this capture cannot tell: a row's %s is beyond that; record for longer",
				column[1].key);
	if (selected && !limit->rows)
		return kes_fail(err, -ENODATA, "this capture does not tell %s there", column->key);
	return selected || takes_all ? 0
				     : kes_fail(err, -ENODATA,
						"no row of %s has that name; --json lists them", layout->key);
}

static void add_late_row(struct kes_table *table, const struct kes_thread_summary *thread)
{
	const struct kes_spread *lateness = &thread->deadlines.of[KES_LATENESS];
	kes_table_add(table, &(struct kes_row){
				     .cells = { kes_task_cell(thread->cycles->pid, thread->cycles->all.to),
						kes_number_cell_if(lateness->count, lateness->median_ns),
						kes_number_cell_if(lateness->count, lateness->p99_ns),
						kes_number_cell_if(lateness->count, lateness->worst_ns),
						kes_number_cell_if(thread->deadlines.period_ns,
								   thread->deadlines.overruns) } });
}

/* The figures are those of `summary --task`. */
static int check_lateness(struct kes_limit *limit, struct kes_capture *capture,
			  const struct kes_filter *times, struct kes_error *err)
{
	KES_AUTO(filter) struct kes_filter filter = { .from = times->from, .to = times->to };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(task_summary) struct kes_task_summary tasks = { 0 };
	KES_AUTO(table) struct kes_table *table = kes_table_new(&late_layout, 0);
	uint64_t pid;
	const bool is_pid = kes_str_to_u64(kes_str_of(limit->selector.row), 10, &pid) && pid <= UINT32_MAX;
	if (!table || !(is_pid ? KES_VEC_PUSH(&filter.pids, (uint32_t)pid)
			       : kes_strings_add(&filter.comms, limit->selector.row)))
		return kes_fail_memory(err);
	KES_TRY(kes_timeline_open_reader(capture, &filter, KES_READER_OPTIONS_INIT, &reader, err));
	KES_TRY(kes_summarize_tasks(
		reader, &(struct kes_summary_options){ .filter = &filter, .top = 1, .keeps_all_rows = true },
		&tasks, err));
	for (size_t i = 0; i < tasks.shown; i++)
		add_late_row(table, &tasks.threads.at[i]);
	KES_TRY(kes_table_finish(table, err));
	return check_table(limit, table, tasks.timeline, true, err);
}

/* Null if there is none of that key. */
static const struct kes_table *table_of(const struct kes_summary *summary, const char *key)
{
	for (size_t i = 0; i < summary->tables.count; i++)
		if (kes_str_is(kes_str_of(kes_table_layout(summary->tables.at[i])->key), key))
			return summary->tables.at[i];
	return NULL;
}

static int check_empty(const struct kes_limit *limit, const struct kes_capture *capture,
		       const struct kes_filter *filter, const struct kes_summary *summary,
		       struct kes_error *err)
{
	const char *key = limit->selector.table;
	const struct kes_table *tasks = table_of(summary, "tasks");
	if ((filter->comms.count || filter->pids.count) && !(tasks && kes_table_row_count(tasks)))
		return kes_fail(err, -ENODATA,
				"%s has no rows to judge, and no task that --comm or --pid names is known to "
				"have run",
				key);
	if (!kes_empty_table_means_none(key, capture))
		return kes_fail(err, -ENODATA, "%s has no rows to judge; record what that table needs", key);
	return limit->is_floor ? kes_fail(err, -ENODATA, "%s has no rows, so none reaches that value", key)
			       : 0;
}

int kes_limit_check(struct kes_limit *limit, struct kes_capture *capture, const struct kes_filter *filter,
		    const struct kes_summary *summary, struct kes_error *err)
{
	if (!kes_limit_needs_summary(limit))
		return check_lateness(limit, capture, filter, err);
	const struct kes_table *table = table_of(summary, limit->selector.table);
	if (table)
		KES_TRY(check_table(limit, table, summary->timeline, !limit->selector.row[0], err));
	return limit->rows ? 0 : check_empty(limit, capture, filter, summary, err);
}
