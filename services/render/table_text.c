#include "render/table_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "render/markdown.h"
#include "render/stack_line.h"
#include "render/table_tree.h"
#include "render/words.h"

enum {
	// One long name must not push every row's figures off the screen.
	PADDED_WIDTH_MAX = 44,
	DEPTH_MAX = 16,
};

struct page {
	const struct kes_timeline *timeline;
	const struct kes_column *columns;
	bool has_blanks;
	size_t indented_column;          // of a tree
	uint32_t depth;                  // of the row at hand
	size_t widths[KES_COLUMNS_MAX];  // 0 for a column that is left out
	struct kes_buf cell;
};

/* The largest, with its part of them all. */
static void add_shares(struct kes_buf *out, const struct kes_timeline *timeline, struct kes_str list)
{
	struct kes_stack_share first = { 0 }, other;
	kes_list_take(&list, &first, sizeof(first));
	uint64_t all_ns = first.ns;
	while (kes_list_take(&list, &other, sizeof(other)))
		all_ns += other.ns;
	kes_add_own_line(out, kes_timeline_stacks(timeline), first.stack);
	if (all_ns > first.ns)
		kes_buf_printf(out, " (%d%%)", (int)(100 * (double)first.ns / (double)all_ns));
}

static void add_errors(struct kes_buf *out, struct kes_str list)
{
	const size_t start = out->size;
	for (struct kes_error_count error; kes_list_take(&list, &error, sizeof(error));)
		kes_buf_printf(out, "%s%" PRIu64 " %s", out->size > start ? ", " : "", error.count,
			       kes_error_words(error.number).text);
}

static void add_real(struct kes_buf *out, double real)
{
	kes_buf_printf(out, fabs(real) < 1e5 || fabs(real) > 1e15 ? "%.6g" : "%.0f", real);
}

static void add_number(struct kes_buf *out, enum kes_column_kind kind, const struct kes_cell *cell)
{
	switch (kind) {
	case KES_COLUMN_COUNT:
		kes_buf_add_decimal(out, cell->number, 1, ' ');
		break;
	case KES_COLUMN_DURATION:
		kes_add_duration(out, cell->number);
		break;
	case KES_COLUMN_MOMENT:
		kes_add_moment(out, cell->number);
		break;
	case KES_COLUMN_BYTES:
		kes_add_size(out, cell->number);
		break;
	case KES_COLUMN_ADDRESS:
		kes_buf_printf(out, "0x%" PRIx64, cell->number);
		break;
	case KES_COLUMN_BYTE_RATE:
		kes_add_byte_rate(out, cell->real);
		break;
	case KES_COLUMN_FLAG:
		kes_buf_add_text(out, cell->number ? "yes" : "no");
		break;
	case KES_COLUMN_REAL:
		add_real(out, cell->real);
		break;
	case KES_COLUMN_MEASURE:
		if (kes_unit_is_of_bytes(cell->text))
			kes_add_bytes(out, cell->real, cell->text);
		else
			add_real(out, cell->real);
		break;
	case KES_COLUMN_BYTE_CHANGE:
		kes_buf_add_text(out, cell->real > 0 ? "+" : "");
		kes_add_bytes(out, cell->real, kes_str_of("B"));
		break;
	case KES_COLUMN_PERCENT:
	case KES_COLUMN_BAR:
	case KES_COLUMN_SHARE:
		kes_buf_printf(out, "%.1f%%", cell->real);
		break;
	default:
		break;
	}
}

void kes_cell_add_text(struct kes_buf *out, const struct kes_timeline *timeline, enum kes_column_kind kind,
		       const struct kes_cell *cell, const struct kes_rivals *rivals)
{
	switch (kind) {
	case KES_COLUMN_COUNT:
	case KES_COLUMN_DURATION:
	case KES_COLUMN_MOMENT:
	case KES_COLUMN_BYTES:
	case KES_COLUMN_ADDRESS:
	case KES_COLUMN_BYTE_RATE:
	case KES_COLUMN_FLAG:
	case KES_COLUMN_REAL:
	case KES_COLUMN_MEASURE:
	case KES_COLUMN_BYTE_CHANGE:
	case KES_COLUMN_PERCENT:
	case KES_COLUMN_BAR:
	case KES_COLUMN_SHARE:
		add_number(out, kind, cell);
		break;
	case KES_COLUMN_LINE:
		kes_add_own_line(out, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_ALLOCATION:
		kes_add_allocation_line(out, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_CALLER:
		kes_add_allocation_caller(out, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_SHARES:
		add_shares(out, timeline, cell->text);
		break;
	case KES_COLUMN_ERRORS:
		add_errors(out, cell->text);
		break;
	case KES_COLUMN_TEXT:
		kes_escape_terminal(out, cell->text);
		break;
	case KES_COLUMN_WORDS:
		kes_add_arguments(out, cell->text);
		break;
	case KES_COLUMN_TASK_NAME:
		kes_escape_terminal(
			out, kes_str_of(kes_timeline_task(timeline, cell->task.pid, cell->task.time)->name));
		break;
	case KES_COLUMN_PRIORITY:
		kes_buf_add_text(out, kes_priority_words(cell->task.priority).text);
		break;
	case KES_COLUMN_WAKER:
		kes_add_waker(out, timeline, cell->text, cell->task);
		break;
	case KES_COLUMN_STACK:
		kes_add_stack(out, kes_timeline_stacks(timeline), (uint32_t)cell->number);
		break;
	case KES_COLUMN_RIVALS:
		kes_add_rivals(out, timeline, rivals, 1);
		break;
	}
}

/* Puts a cell's text into the page, or the column's title if @row is null. Returns its width. */
static size_t spell_cell(struct page *page, const struct kes_row *row, size_t column)
{
	const enum kes_column_kind kind = page->columns[column].kind;
	page->cell.size = 0;
	kes_buf_fill(&page->cell, ' ',
		     column == page->indented_column ? 2 * KES_MIN(page->depth, (uint32_t)DEPTH_MAX) : 0);
	if (!row)
		kes_buf_add_text(&page->cell, page->columns[column].title);
	else if (kes_cell_is_shown(&row->cells[column]))
		kes_cell_add_text(&page->cell, page->timeline, kind, &row->cells[column], &row->rivals);
	else if (kind < KES_COLUMN_TEXT && !page->has_blanks)
		kes_buf_add_char(&page->cell, '-');
	size_t width = 0;
	for (size_t i = 0; i < page->cell.size; i++)
		width += (page->cell.data[i] & 0xc0) != 0x80;
	return width;
}

static void widen_for(struct page *page, const struct kes_row *row)
{
	for (size_t i = 0; page->columns[i].key; i++) {
		if (!page->columns[i].title || !kes_cell_is_shown(&row->cells[i]))
			continue;
		const size_t width = spell_cell(page, row, i);
		page->widths[i] = KES_MAX(page->widths[i], KES_MIN(width, (size_t)PADDED_WIDTH_MAX));
		page->widths[i] = KES_MAX(page->widths[i], strlen(page->columns[i].title));
	}
}

/* @row is null for the titles. */
static void add_line(struct page *page, const struct kes_row *row, struct kes_buf *out)
{
	for (size_t i = 0; page->columns[i].key; i++) {
		if (!page->widths[i])
			continue;
		const enum kes_column_kind kind = page->columns[i].kind;
		const bool is_left = kind >= KES_COLUMN_TEXT,
			   has_bar = kind == KES_COLUMN_BAR || kind == KES_COLUMN_SHARE;
		const size_t width = spell_cell(page, row, i),
			     padding = page->widths[i] - KES_MIN(page->widths[i], width);
		kes_buf_fill(out, ' ', 2 + (is_left ? 0 : padding));
		kes_buf_add_str(out, kes_buf_str(&page->cell));
		kes_buf_fill(out, ' ', is_left ? padding : has_bar);
		if (has_bar)
			kes_add_bar(out, row ? row->cells[i].real : 0);
	}
	kes_end_line(out);
}

static struct page page_of(const struct kes_table *table, const struct kes_timeline *timeline)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	struct page page = { .timeline = timeline,
			     .columns = layout->columns,
			     .has_blanks = layout->screen_rows == KES_SCREEN_LISTING };
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		widen_for(&page, &row);
	}
	return page;
}

static void add_title(const struct kes_table *table, struct kes_buf *out)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	kes_buf_add_text(out, layout->title);
	if (kes_table_row_count(table) < kes_table_full_count(table) &&
	    layout->screen_rows != KES_SCREEN_ONLY_TOP)
		kes_buf_printf(out, " (%zu of %zu)", kes_table_row_count(table), kes_table_full_count(table));
}

void kes_table_add_text(const struct kes_table *table, const struct kes_timeline *timeline,
			struct kes_buf *out)
{
	const struct kes_table_layout *layout = kes_table_layout(table);
	const size_t shown = kes_table_row_count(table);
	if (!shown)
		return;
	struct page page = page_of(table, timeline);
	struct kes_row row;
	kes_buf_add_char(out, '\n');
	add_title(table, out);
	kes_buf_add_char(out, '\n');
	add_line(&page, NULL, out);
	for (size_t i = 0; page.columns[i].key; i++)
		page.indented_column = page.widths[i] ? i : page.indented_column;
	KES_AUTO(free)
	struct kes_tree_row *tree = layout->screen_rows == KES_SCREEN_TREE ? kes_table_tree(table) : NULL;
	out->failed |= layout->screen_rows == KES_SCREEN_TREE && !tree;
	for (size_t i = 0; i < shown; i++) {
		kes_table_row(table, tree ? tree[i].index : i, &row);
		page.depth = tree ? tree[i].depth : 0;
		add_line(&page, &row, out);
	}
	out->failed |= page.cell.failed;
	kes_buf_free(&page.cell);
}

/* @row is null for the titles. */
static void add_markdown_line(struct page *page, const struct kes_row *row, struct kes_buf *out)
{
	for (size_t i = 0; page->columns[i].key; i++) {
		if (!page->widths[i])
			continue;
		spell_cell(page, row, i);
		kes_buf_add_text(out, "| ");
		kes_escape_markdown(out, kes_str_trim(kes_buf_str(&page->cell)), true);
		kes_buf_add_char(out, ' ');
	}
	kes_buf_add_text(out, "|\n");
}

void kes_table_add_markdown(const struct kes_table *table, const struct kes_timeline *timeline,
			    struct kes_buf *out)
{
	if (!kes_table_row_count(table))
		return;
	struct page page = page_of(table, timeline);
	kes_buf_add_text(out, "\n**");
	add_title(table, out);
	kes_buf_add_text(out, "**\n\n");
	add_markdown_line(&page, NULL, out);
	for (size_t i = 0; page.columns[i].key; i++)
		if (page.widths[i])
			kes_buf_add_text(out, page.columns[i].kind < KES_COLUMN_TEXT ? "|--:" : "|---");
	kes_buf_add_text(out, "|\n");
	for (size_t i = 0; i < kes_table_row_count(table); i++) {
		struct kes_row row;
		kes_table_row(table, i, &row);
		add_markdown_line(&page, &row, out);
	}
	out->failed |= page.cell.failed;
	kes_buf_free(&page.cell);
}
