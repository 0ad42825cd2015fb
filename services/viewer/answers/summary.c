#include "viewer/answers/summary.h"

#include "render/summary/page.h"
#include "render/summary/tables.h"
#include "render/table_text.h"
#include "render/table_tree.h"
#include "viewer/answers/weights.h"
#include "viewer/index/frames.h"

enum {
	TOP_MAX = 100000
};

struct writer {
	const struct kes_timeline *timeline;
	uint64_t origin;
	struct kes_json *json;
	struct kes_buf text;

	// Of the table at hand.
	const struct kes_column *columns;
	bool is_shown[KES_COLUMNS_MAX];
};

/* Adds the lines of the writer's text that are not empty, and clears that. */
static void add_lines(struct writer *writer, const char *key)
{
	kes_json_begin_array(writer->json, key);
	for (struct kes_str rest = kes_buf_str(&writer->text); rest.size;) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		if (line.size)
			kes_json_str(writer->json, NULL, line);
	}
	kes_json_end_array(writer->json);
	writer->text.size = 0;
}

/* As on a terminal, a column in which no row has a value is left out. */
static void choose_columns(struct writer *writer, const struct kes_table *table)
{
	writer->columns = kes_table_layout(table)->columns;
	memset(writer->is_shown, 0, sizeof(writer->is_shown));
	for (size_t index = 0; index < kes_table_row_count(table); index++) {
		struct kes_row row;
		kes_table_row(table, index, &row);
		for (size_t i = 0; writer->columns[i].key; i++)
			writer->is_shown[i] |= writer->columns[i].title && kes_cell_is_shown(&row.cells[i]);
	}
}

static void add_columns(const struct writer *writer)
{
	kes_json_begin_array(writer->json, "columns");
	for (size_t i = 0; writer->columns[i].key; i++) {
		const struct kes_column *column = &writer->columns[i];
		if (!writer->is_shown[i])
			continue;
		kes_json_begin_object(writer->json, NULL);
		kes_json_text(writer->json, "key", column->key);
		kes_json_text(writer->json, "title", column->title);
		kes_json_text(writer->json, "kind",
			      column->kind == KES_COLUMN_BAR || column->kind == KES_COLUMN_SHARE ? "bar"
			      : column->kind < KES_COLUMN_TEXT                                   ? "number"
												 : "text");
		kes_json_end_object(writer->json);
	}
	kes_json_end_array(writer->json);
}

static void add_cells(struct writer *writer, const struct kes_row *row)
{
	kes_json_begin_array(writer->json, "texts");
	for (size_t i = 0; writer->columns[i].key; i++) {
		if (!writer->is_shown[i])
			continue;
		if (kes_cell_is_shown(&row->cells[i]))
			kes_cell_add_text(&writer->text, writer->timeline, writer->columns[i].kind,
					  &row->cells[i], &row->rivals);
		else if (writer->columns[i].kind < KES_COLUMN_TEXT)
			kes_buf_add_char(&writer->text, '-');
		kes_json_str(writer->json, NULL, kes_buf_str(&writer->text));
		writer->text.size = 0;
	}
	kes_json_end_array(writer->json);
	kes_json_begin_array(writer->json, "values");
	for (size_t i = 0; writer->columns[i].key; i++) {
		const enum kes_column_kind kind = writer->columns[i].kind;
		if (writer->is_shown[i] && kind < KES_COLUMN_TEXT && row->cells[i].is_set)
			kes_json_real(writer->json, NULL, kes_cell_value(kind, &row->cells[i]));
		else if (writer->is_shown[i])
			kes_json_null(writer->json, NULL);
	}
	kes_json_end_array(writer->json);
}

static void add_moment(const struct writer *writer, struct kes_moment moment)
{
	if (!moment.to) {
		kes_json_null(writer->json, "moment");
		return;
	}
	kes_json_begin_object(writer->json, "moment");
	kes_json_page_time(writer->json, "from", writer->origin, moment.from);
	kes_json_page_time(writer->json, "to", writer->origin, moment.to);
	kes_json_unsigned_if(writer->json, "pid", moment.pid != 0, moment.pid);
	kes_json_unsigned_if(writer->json, "cpu", moment.cpu != KES_NO_CPU, moment.cpu);
	kes_json_end_object(writer->json);
}

/* From the first bin that has any values to the last. */
static void add_histogram(struct kes_json *json, const struct kes_histogram *histogram)
{
	size_t first = 0, end = KES_HISTOGRAM_BINS;
	while (end && !histogram->counts[end - 1])
		end--;
	while (first < end && !histogram->counts[first])
		first++;
	if (!end)
		return;
	kes_json_begin_array(json, "histogram");
	for (size_t i = first; i < end; i++) {
		kes_json_begin_object(json, NULL);
		kes_json_unsigned(json, "from_ns", kes_histogram_edge_ns(i));
		kes_json_unsigned(json, "to_ns", kes_histogram_edge_ns(i + 1));
		kes_json_unsigned(json, "count", histogram->counts[i]);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

/* That of the row's first cell which has one; or 0. */
static uint32_t stack_of(const struct kes_column *columns, const struct kes_row *row)
{
	for (size_t i = 0; columns[i].key; i++) {
		const enum kes_column_kind kind = columns[i].kind;
		struct kes_str list = row->cells[i].text;
		struct kes_stack_share largest;
		if (kind == KES_COLUMN_SHARES && kes_list_take(&list, &largest, sizeof(largest)))
			return largest.stack;
		if ((kind == KES_COLUMN_STACK || kind == KES_COLUMN_LINE || kind == KES_COLUMN_ALLOCATION) &&
		    row->cells[i].number)
			return (uint32_t)row->cells[i].number;
	}
	return 0;
}

static void add_row_members(struct writer *writer, const struct kes_table *table, size_t index)
{
	struct kes_row row;
	struct kes_histogram histogram;
	kes_table_row(table, index, &row);
	add_cells(writer, &row);
	add_moment(writer, row.moment);
	kes_table_histogram(table, index, &histogram);
	add_histogram(writer->json, &histogram);
	const uint32_t stack = stack_of(writer->columns, &row);
	if (stack)
		kes_frames_json(writer->json, "stack", kes_timeline_stacks(writer->timeline), stack);
}

static void add_table(struct writer *writer, const struct kes_table *table, const char *key)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	struct kes_json *json = writer->json;
	choose_columns(writer, table);
	kes_json_begin_object(json, key);
	kes_json_text(json, "key", layout->key);
	kes_json_text(json, "title", layout->title);
	kes_json_unsigned(json, "row_count", kes_table_full_count(table));
	add_columns(writer);
	KES_AUTO(free)
	struct kes_tree_row *tree = layout->screen_rows == KES_SCREEN_TREE ? kes_table_tree(table) : NULL;
	json->out->failed |= layout->screen_rows == KES_SCREEN_TREE && !tree;
	kes_json_begin_array(json, "rows");
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		kes_json_begin_object(json, NULL);
		add_row_members(writer, table, tree ? tree[i].index : i);
		if (tree)
			kes_json_unsigned(json, "depth", tree[i].depth);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
	kes_json_end_object(json);
}

void kes_page_table_json(const struct kes_timeline *timeline, const struct kes_table *table, uint64_t origin,
			 struct kes_json *json, const char *key)
{
	struct writer writer = { .timeline = timeline, .origin = origin, .json = json };
	add_table(&writer, table, key);
	json->out->failed |= writer.text.failed;
	kes_buf_free(&writer.text);
}

void kes_page_summary_json(const struct kes_summary *summary, uint64_t origin, struct kes_json *json,
			   const char *key)
{
	struct writer writer = { .timeline = summary->timeline, .origin = origin, .json = json };
	kes_json_begin_object(json, key);
	kes_summary_begin_text(summary->timeline, &writer.text);
	add_lines(&writer, "heading");
	kes_json_begin_array(json, "tables");
	for (size_t i = 0; i < summary->tables.count; i++)
		if (kes_table_row_count(summary->tables.at[i]))
			add_table(&writer, summary->tables.at[i], NULL);
	kes_json_end_array(json);
	kes_summary_add_recorder(summary, &writer.text);
	kes_summary_end_text(summary->timeline, &summary->notes, &writer.text);
	add_lines(&writer, "notes");
	kes_page_weights_json(summary->profile, json, "weights");
	kes_json_end_object(json);
	json->out->failed |= writer.text.failed;
	kes_buf_free(&writer.text);
}

int kes_answer_summary(const struct kes_question *question, struct kes_readings *readings,
		       struct kes_json *json, struct kes_error *err)
{
	uint64_t top = 0;
	KES_TRY(kes_query_number(question->query, "top", &top, err));
	KES_TRY(kes_readings_summarize(readings, question->file, question->from, question->to,
				       (size_t)KES_MIN(top, (uint64_t)TOP_MAX), err));
	kes_page_summary_json(&readings->summary, question->origin, json, NULL);
	return 0;
}
