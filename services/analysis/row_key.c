#include "analysis/row_key.h"

#include "analysis/heap/allocation_line.h"

enum {
	// A line that has less than one part in so many of the largest share does not name the row.
	SHARE_ONE_IN = 10
};

void kes_add_without_numbers(struct kes_buf *key, struct kes_str text)
{
	for (size_t i = 0; i < text.size;) {
		size_t end = i;
		bool is_hex = true, has_digit = false;
		for (; end < text.size && kes_is_word(text.at[end]); end++) {
			is_hex &= kes_digit_value(text.at[end]) < 16;
			has_digit |= kes_is_digit(text.at[end]);
		}
		end += end == i;
		if (has_digit && (is_hex || kes_is_digit(text.at[i])))
			kes_buf_add_char(key, '#');
		else
			kes_buf_add(key, text.at + i, end - i);
		i = end;
	}
}

struct kes_key_columns kes_row_key_columns(const struct kes_table_layout *layout, const struct kes_row *row)
{
	struct kes_key_columns keys = { 0 };
	for (size_t i = 0; layout->columns[i].key && !keys.count; i++)
		if (row->cells[i].is_set && (layout->columns[i].role == KES_ROLE_NAME ||
					     layout->columns[i].role == KES_ROLE_NAME_PATTERN))
			keys.at[keys.count++] = i;
	for (size_t i = 0; layout->columns[i].key; i++)
		if (row->cells[i].is_set && layout->columns[i].role == KES_ROLE_KEY)
			keys.at[keys.count++] = i;
	return keys;
}

struct kes_str kes_task_key(struct kes_str name)
{
	return kes_str_starts(name, "kworker/") ? kes_str_of("kworker") : name;
}

/* Code that any task may run, such as the kernel's, says little without its task. */
static void add_own_function(struct kes_buf *out, const struct kes_stack_tree *tree, struct kes_own_line own)
{
	const struct kes_stack_function *function = &tree->functions.at[own.line->function];
	const uint32_t task = kes_stack_find(tree, own.node, KES_ORIGIN_TASK);
	kes_buf_add_text(out, own.node ? function->name : KES_NOT_TAKEN);
	if (!task || task == own.node || (function->origin == KES_ORIGIN_USER && !own.is_library))
		return;
	kes_buf_add_text(out, KES_IN_TASK);
	kes_buf_add_str(out, kes_task_key(kes_str_of(kes_stack_function_at(tree, task)->name)));
}

/* Which of two lines has the larger share may be chance too, so the order of their names decides. */
static void add_shares(struct kes_buf *out, const struct kes_stack_tree *tree, struct kes_str list)
{
	struct kes_own_line best = kes_own_line_of(tree, 0);
	uint64_t most_ns = 0;
	for (struct kes_stack_share share;
	     kes_list_take(&list, &share, sizeof(share)) && share.ns >= most_ns / SHARE_ONE_IN;) {
		const struct kes_own_line own = kes_own_line_of(tree, share.stack);
		if (!best.node || (own.node && strcmp(tree->functions.at[own.line->function].name,
						      tree->functions.at[best.line->function].name) < 0))
			best = own;
		most_ns = KES_MAX(most_ns, share.ns);
	}
	add_own_function(out, tree, best);
}

static void add_stack(struct kes_buf *out, const struct kes_stack_tree *tree, enum kes_column_kind kind,
		      uint32_t stack)
{
	if (kind == KES_COLUMN_LINE || kind == KES_COLUMN_STACK) {
		add_own_function(out, tree, kes_own_line_of(tree, stack));
		return;
	}
	const struct kes_allocation_line line = kes_allocation_line_of(tree, stack);
	if (kind == KES_COLUMN_ALLOCATION || line.caller.node)
		add_own_function(out, tree, kind == KES_COLUMN_ALLOCATION ? line.own : line.caller);
}

void kes_key_cell_add_text(struct kes_buf *out, const struct kes_timeline *timeline,
			   const struct kes_column *column, const struct kes_cell *cell)
{
	switch (column->kind) {
	case KES_COLUMN_TASK_NAME:
		kes_buf_add_str(out,
				kes_task_key(kes_str_of(
					kes_timeline_task(timeline, cell->task.pid, cell->task.time)->name)));
		break;
	case KES_COLUMN_STACK:
	case KES_COLUMN_LINE:
	case KES_COLUMN_ALLOCATION:
	case KES_COLUMN_CALLER:
		add_stack(out, kes_timeline_stacks(timeline), column->kind, (uint32_t)cell->number);
		break;
	case KES_COLUMN_SHARES:
		add_shares(out, kes_timeline_stacks(timeline), cell->text);
		break;
	case KES_COLUMN_TEXT:
	case KES_COLUMN_WORDS:
		if (column->role == KES_ROLE_NAME_PATTERN)
			kes_add_without_numbers(out, cell->text);
		else
			kes_buf_add_str(out, kes_task_key(cell->text));
		break;
	default:
		kes_buf_printf(out, "%.15g", kes_cell_value(column->kind, cell));
	}
}

void kes_row_add_name(struct kes_buf *out, const struct kes_timeline *timeline,
		      const struct kes_table_layout *layout, const struct kes_row *row)
{
	const struct kes_key_columns keys = kes_row_key_columns(layout, row);
	if (keys.count)
		kes_key_cell_add_text(out, timeline, &layout->columns[keys.at[0]], &row->cells[keys.at[0]]);
	else
		kes_buf_add_text(out, KES_ALL_ROWS);
}
