#include "render/table_json.h"

#include "render/stack_line.h"
#include "render/words.h"

void kes_task_members(struct kes_json *json, const struct kes_timeline *timeline, struct kes_task_ref task)
{
	kes_json_text(json, "comm", kes_timeline_task(timeline, task.pid, task.time)->name);
	kes_json_unsigned_if(json, "pid", task.pid != KES_UNKNOWN_PID, task.pid);
	const struct kes_words priority = kes_priority_words(task.priority);
	kes_json_text(json, "priority", task.pid && task.priority != KES_NO_PRIORITY ? priority.text : NULL);
}

void kes_rivals_json(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		     const struct kes_rivals *rivals)
{
	kes_json_begin_array(json, key);
	for (size_t i = 0; i < rivals->count; i++) {
		kes_json_begin_object(json, NULL);
		kes_task_members(json, timeline, rivals->at[i].task);
		kes_json_unsigned(json, "ns", rivals->at[i].ns);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

void kes_stack_names_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
			  uint32_t stack)
{
	kes_json_begin_array(json, key);
	for (; tree->nodes.at[stack].parent; stack = tree->nodes.at[stack].parent)
		if (kes_stack_function_at(tree, stack)->origin >= KES_ORIGIN_USER)
			kes_json_text(json, NULL, kes_stack_function_at(tree, stack)->name);
	kes_json_end_array(json);
}

void kes_arguments_json(struct kes_json *json, const char *key, struct kes_str arguments)
{
	if (!arguments.size) {
		kes_json_null(json, key);
		return;
	}
	kes_json_begin_array(json, key);
	while (arguments.size)
		kes_json_str(json, NULL, kes_str_cut(&arguments, 0));
	kes_json_end_array(json);
}

static void add_waker(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		      const struct kes_cell *cell)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_add_waker(&text, timeline, cell->text, cell->task);
	kes_json_str(json, key, kes_buf_str(&text));
	json->out->failed |= text.failed;
}

static void add_shares(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		       struct kes_str list)
{
	kes_json_begin_array(json, key);
	for (struct kes_stack_share share; kes_list_take(&list, &share, sizeof(share));) {
		kes_json_begin_object(json, NULL);
		kes_json_text(json, "comm",
			      kes_timeline_task(timeline, share.task.pid, share.task.time)->name);
		kes_json_unsigned_if(json, "pid", share.task.pid != KES_UNKNOWN_PID, share.task.pid);
		kes_json_unsigned(json, "wait_ns", share.ns);
		kes_json_unsigned(json, "count", share.count);
		kes_stack_members(json, "stack", timeline, share.stack);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

static void add_errors(struct kes_json *json, const char *key, struct kes_str list)
{
	kes_json_begin_object(json, key);
	for (struct kes_error_count error; kes_list_take(&list, &error, sizeof(error));)
		kes_json_unsigned(json, kes_error_words(error.number).text, error.count);
	kes_json_end_object(json);
}

/* A list that has no value is empty, and any other such cell is null. */
static void add_cell(struct kes_json *json, const struct kes_timeline *timeline,
		     const struct kes_column *column, const struct kes_cell *cell,
		     const struct kes_rivals *rivals)
{
	const char *key = column->key;
	if (!cell->is_set && column->kind < KES_COLUMN_STACK) {
		kes_json_null(json, key);
		return;
	}
	switch (column->kind) {
	case KES_COLUMN_COUNT:
	case KES_COLUMN_DURATION:
	case KES_COLUMN_MOMENT:
	case KES_COLUMN_BYTES:
		kes_json_unsigned(json, key, cell->number);
		break;
	case KES_COLUMN_FLAG:
		kes_json_bool(json, key, cell->number);
		break;
	case KES_COLUMN_REAL:
	case KES_COLUMN_BYTE_RATE:
	case KES_COLUMN_MEASURE:
	case KES_COLUMN_BYTE_CHANGE:
		kes_json_real(json, key, cell->real);
		break;
	case KES_COLUMN_PERCENT:
	case KES_COLUMN_BAR:
	case KES_COLUMN_SHARE:
		kes_json_percent(json, key, cell->real);
		break;
	case KES_COLUMN_TEXT:
		kes_json_str(json, key, cell->text);
		break;
	case KES_COLUMN_WORDS:
		kes_arguments_json(json, key, cell->text);
		break;
	case KES_COLUMN_TASK_NAME:
		kes_json_text(json, key, kes_timeline_task(timeline, cell->task.pid, cell->task.time)->name);
		break;
	case KES_COLUMN_PRIORITY:
		kes_json_text(json, key, kes_priority_words(cell->task.priority).text);
		break;
	case KES_COLUMN_WAKER:
		add_waker(json, key, timeline, cell);
		break;
	case KES_COLUMN_STACK:
		kes_stack_names_json(json, key, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		kes_own_line_json(json, "line", kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_ADDRESS:
		kes_json_address(json, key, cell->number);
		break;
	case KES_COLUMN_LINE:
		kes_stack_members(json, key, timeline, (uint32_t)cell->number);
		break;
	case KES_COLUMN_ALLOCATION:
		kes_allocation_members(json, timeline, (uint32_t)cell->number);
		break;
	case KES_COLUMN_CALLER:
		kes_allocation_caller_json(json, key, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_SHARES:
		add_shares(json, key, timeline, cell->text);
		break;
	case KES_COLUMN_ERRORS:
		add_errors(json, key, cell->text);
		break;
	case KES_COLUMN_RIVALS:
		kes_rivals_json(json, key, timeline, rivals);
		break;
	}
}

void kes_cell_json(struct kes_json *json, const struct kes_timeline *timeline,
		   const struct kes_table_layout *layout, const struct kes_row *row, size_t column)
{
	if (layout->columns[column].key[0])
		add_cell(json, timeline, &layout->columns[column], &row->cells[column], &row->rivals);
}

int kes_table_json(const struct kes_table *table, const struct kes_timeline *timeline, struct kes_json *json,
		   struct kes_output *output, struct kes_error *err)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	if (!layout->key)
		return 0;
	kes_json_begin_array(json, layout->key);
	for (size_t index = 0; index < kes_table_row_count(table); index++) {
		struct kes_row row;
		kes_table_row(table, index, &row);
		kes_json_begin_object(json, NULL);
		for (size_t i = 0; layout->columns[i].key; i++)
			kes_cell_json(json, timeline, layout, &row, i);
		kes_json_end_object(json);
		KES_TRY(kes_output_spill(output, err));
	}
	kes_json_end_array(json);
	return 0;
}
