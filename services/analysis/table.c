#include "analysis/table.h"

#include "base/cursor.h"

enum {
	// For KES_SCREEN_MORE.
	ROWS_PER_TOP = 6,
	// A terminal's table drops its hidden rows each time that it has so many more than it last kept.
	ROWS_BETWEEN_DROPS = 4096,
};

/* A row is packed as a byte for is_notable, and for each cell these bits and then its value; and then its
 * details. */
enum {
	CELL_IS_SET = 1,
	CELL_IS_MINOR = 2,
};

struct row_entry {
	uint64_t rank;
	uint32_t order, offset;
};

struct kes_table {
	const struct kes_table_layout *layout;
	size_t top;
	bool keeps_details;
	KES_VEC(struct row_entry) rows;
	struct kes_buf packed;
	size_t full_count, last_kept;
	uint64_t wholes[KES_COLUMNS_MAX];
	bool is_cleared[KES_COLUMNS_MAX];
	struct kes_column_sampling samplings[KES_COLUMNS_MAX];
};

struct kes_table *kes_table_new(const struct kes_table_layout *layout, size_t top)
{
	struct kes_table *table = malloc(sizeof(*table));
	if (table)
		*table = (struct kes_table){ .layout = layout, .top = top };
	return table;
}

void kes_table_free(struct kes_table *table)
{
	KES_VEC_FREE(&table->rows);
	kes_buf_free(&table->packed);
	free(table);
}

void kes_table_set_layout(struct kes_table *table, const struct kes_table_layout *layout)
{
	table->layout = layout;
}

void kes_table_keep_details(struct kes_table *table)
{
	table->keeps_details = true;
}

static void pack_task(struct kes_buf *out, struct kes_task_ref task)
{
	kes_buf_add_varint(out, task.pid);
	kes_buf_add_varint(out, task.priority == KES_NO_PRIORITY ? 0 : (uint64_t)(uint32_t)task.priority + 1);
	kes_buf_add_varint(out, task.time);
}

static struct kes_task_ref unpack_task(struct kes_cursor *in)
{
	const uint32_t pid = (uint32_t)kes_cursor_varint(in);
	const uint64_t priority = kes_cursor_varint(in);
	return (struct kes_task_ref){ pid, priority ? (int32_t)(priority - 1) : KES_NO_PRIORITY,
				      kes_cursor_varint(in) };
}

static bool holds_real(enum kes_column_kind kind)
{
	return kind == KES_COLUMN_REAL || kind == KES_COLUMN_MEASURE || kind == KES_COLUMN_BYTE_CHANGE ||
	       kind == KES_COLUMN_BYTE_RATE || kind == KES_COLUMN_PERCENT || kind == KES_COLUMN_BAR;
}

static bool holds_text(enum kes_column_kind kind)
{
	return kind == KES_COLUMN_TEXT || kind == KES_COLUMN_MEASURE || kind == KES_COLUMN_WORDS ||
	       kind == KES_COLUMN_WAKER || kind == KES_COLUMN_SHARES || kind == KES_COLUMN_ERRORS;
}

static bool holds_task(enum kes_column_kind kind)
{
	return kind == KES_COLUMN_TASK_NAME || kind == KES_COLUMN_PRIORITY || kind == KES_COLUMN_WAKER;
}

static void pack_value(struct kes_buf *out, enum kes_column_kind kind, const struct kes_cell *cell,
		       const struct kes_rivals *rivals)
{
	if (holds_text(kind)) {
		kes_buf_add_varint(out, cell->text.size);
		kes_buf_add_str(out, cell->text);
	}
	if (holds_task(kind)) {
		pack_task(out, cell->task);
	} else if (holds_real(kind)) {
		kes_buf_add(out, &cell->real, sizeof(cell->real));
	} else if (kind == KES_COLUMN_RIVALS) {
		kes_buf_add_varint(out, rivals->count);
		for (size_t i = 0; i < rivals->count; i++) {
			pack_task(out, rivals->at[i].task);
			kes_buf_add_varint(out, rivals->at[i].ns);
		}
	} else if (!holds_text(kind)) {
		kes_buf_add_varint(out, cell->number);
	}
}

static void unpack_value(struct kes_cursor *in, enum kes_column_kind kind, struct kes_cell *cell,
			 struct kes_rivals *rivals)
{
	if (holds_text(kind))
		cell->text = kes_cursor_str(in, kes_cursor_varint(in));
	if (holds_task(kind)) {
		cell->task = unpack_task(in);
	} else if (holds_real(kind)) {
		const struct kes_str bytes = kes_cursor_str(in, sizeof(cell->real));
		memcpy(&cell->real, bytes.at, bytes.size);
	} else if (kind == KES_COLUMN_RIVALS) {
		rivals->count = (size_t)kes_cursor_varint(in);
		for (size_t i = 0; i < rivals->count; i++) {
			rivals->at[i].task = unpack_task(in);
			rivals->at[i].ns = kes_cursor_varint(in);
		}
	} else if (!holds_text(kind)) {
		cell->number = kes_cursor_varint(in);
	}
}

static void pack_details(struct kes_buf *out, const struct kes_row *row)
{
	kes_buf_add_varint(out, row->moment.from);
	kes_buf_add_varint(out, row->moment.to);
	kes_buf_add_varint(out, row->moment.pid);
	kes_buf_add_varint(out, row->moment.cpu);
	kes_buf_add_char(out, (char)(row->durations != NULL));
	if (!row->durations)
		return;
	const struct kes_histogram histogram = kes_distribution_histogram(row->durations);
	for (size_t i = 0; i < KES_HISTOGRAM_BINS; i++)
		kes_buf_add_varint(out, histogram.counts[i]);
}

static void unpack_details(struct kes_cursor *in, struct kes_moment *moment, struct kes_histogram *histogram)
{
	moment->from = kes_cursor_varint(in);
	moment->to = kes_cursor_varint(in);
	moment->pid = (uint32_t)kes_cursor_varint(in);
	moment->cpu = (uint32_t)kes_cursor_varint(in);
	const bool has_histogram = kes_cursor_u8(in);
	for (size_t i = 0; has_histogram && i < KES_HISTOGRAM_BINS; i++) {
		const uint64_t count = kes_cursor_varint(in);
		if (histogram)
			histogram->counts[i] = count;
	}
}

/* Returns the row's packed bytes. @histogram may be null. */
static struct kes_str unpack(const struct kes_table *table, const struct row_entry *entry,
			     struct kes_row *out, struct kes_histogram *histogram)
{
	const uint8_t *start = table->packed.data + entry->offset;
	struct kes_cursor in = { .at = start, .left = table->packed.size - entry->offset };
	*out = (struct kes_row){ .rank = entry->rank,
				 .order = entry->order,
				 .is_notable = kes_cursor_u8(&in) };
	for (size_t i = 0; table->layout->columns[i].key; i++) {
		const uint8_t bits = kes_cursor_u8(&in);
		out->cells[i].is_set = bits & CELL_IS_SET;
		out->cells[i].is_minor = bits & CELL_IS_MINOR;
		if (bits & CELL_IS_SET)
			unpack_value(&in, table->layout->columns[i].kind, &out->cells[i], &out->rivals);
	}
	if (table->keeps_details)
		unpack_details(&in, &out->moment, histogram);
	return kes_str_bytes(start, (size_t)(in.at - start));
}

static int by_rank(const void *left, const void *right)
{
	const struct row_entry *a = left, *b = right;
	return a->rank != b->rank ? KES_COMPARE(b->rank, a->rank) : KES_COMPARE(a->order, b->order);
}

/*
 * The rows are sorted. One that is hidden now stays hidden, because rows that come later can only push it
 * down.
 */
static void drop_hidden_rows(struct kes_table *table)
{
	const enum kes_screen_rows rule = table->layout->screen_rows;
	const size_t first = rule >= KES_SCREEN_ALL                               ? SIZE_MAX
			     : rule == KES_SCREEN_MORE || rule == KES_SCREEN_TREE ? table->top * ROWS_PER_TOP
										  : table->top;
	size_t kept = 0, notable = rule > KES_SCREEN_NOTABLE ? 0 : table->top;
	struct kes_buf packed = { .failed = table->packed.failed };
	for (size_t i = 0; i < table->rows.count && !packed.failed && (i < first || notable); i++) {
		struct kes_row row;
		const struct kes_str bytes = unpack(table, &table->rows.at[i], &row, NULL);
		if (i >= first && !row.is_notable)
			continue;
		notable -= i >= first;
		table->rows.at[kept++] = (struct row_entry){ row.rank, row.order, (uint32_t)packed.size };
		kes_buf_add_str(&packed, bytes);
	}
	kes_buf_free(&table->packed);
	table->packed = packed;
	table->rows.count = table->last_kept = kept;
}

static void sort_rows(struct kes_table *table)
{
	KES_VEC_SORT(&table->rows, by_rank);
	if (table->top)
		drop_hidden_rows(table);
}

static bool shows_only_notable_rows(const struct kes_table *table)
{
	const enum kes_screen_rows rule = table->layout->screen_rows;
	return table->top && rule >= KES_SCREEN_NOTABLE && rule <= KES_SCREEN_TREE;
}

void kes_table_add(struct kes_table *table, const struct kes_row *row)
{
	struct kes_buf *out = &table->packed;
	if (shows_only_notable_rows(table) && !row->is_notable)
		return;
	table->full_count++;
	const struct row_entry entry = { row->rank, row->order ? row->order : (uint32_t)table->full_count,
					 (uint32_t)out->size };
	out->failed |= out->size > UINT32_MAX || !KES_VEC_PUSH(&table->rows, entry);
	kes_buf_add_char(out, (char)row->is_notable);
	for (size_t i = 0; table->layout->columns[i].key; i++) {
		const struct kes_cell *cell = &row->cells[i];
		kes_buf_add_char(
			out, (char)((cell->is_set ? CELL_IS_SET : 0) | (cell->is_minor ? CELL_IS_MINOR : 0)));
		if (cell->is_set)
			pack_value(out, table->layout->columns[i].kind, cell, &row->rivals);
	}
	if (table->keeps_details)
		pack_details(out, row);
	if (table->top && table->rows.count >= 2 * table->last_kept + ROWS_BETWEEN_DROPS)
		sort_rows(table);
}

void kes_table_set_whole(struct kes_table *table, size_t column, uint64_t whole)
{
	table->wholes[column] = whole;
}

void kes_table_clear_column(struct kes_table *table, size_t column)
{
	table->is_cleared[column] = true;
}

int kes_table_finish(struct kes_table *table, struct kes_error *err)
{
	sort_rows(table);
	return kes_buf_check(&table->packed, err);
}

void kes_table_set_sampling(struct kes_table *table, size_t column, struct kes_column_sampling sampling)
{
	table->samplings[column] = sampling;
}

struct kes_column_sampling kes_table_sampling(const struct kes_table *table, size_t column)
{
	return table->samplings[column];
}

int kes_table_keep_top(struct kes_table *table, size_t top, struct kes_error *err)
{
	table->top = top;
	size_t kept = 0;
	for (size_t i = 0; i < table->rows.count; i++)
		if (!shows_only_notable_rows(table) || table->packed.data[table->rows.at[i].offset])
			table->rows.at[kept++] = table->rows.at[i];
	table->rows.count = table->full_count = kept;
	return kes_table_finish(table, err);
}

double kes_cell_value(enum kes_column_kind kind, const struct kes_cell *cell)
{
	return holds_real(kind) || kind == KES_COLUMN_SHARE ? cell->real : (double)cell->number;
}

int kes_table_shorten(struct kes_table *table, size_t top, struct kes_error *err)
{
	table->top = top;
	return kes_table_finish(table, err);
}

const struct kes_table_layout *kes_table_layout(const struct kes_table *table)
{
	return table->layout;
}

size_t kes_table_row_count(const struct kes_table *table)
{
	return table->rows.count;
}

size_t kes_table_full_count(const struct kes_table *table)
{
	return table->full_count;
}

void kes_table_row(const struct kes_table *table, size_t index, struct kes_row *out)
{
	unpack(table, &table->rows.at[index], out, NULL);
	for (size_t i = 0; table->layout->columns[i].key; i++) {
		struct kes_cell *cell = &out->cells[i];
		if (table->is_cleared[i])
			*cell = (struct kes_cell){ 0 };
		else if (table->layout->columns[i].kind == KES_COLUMN_SHARE && cell->is_set)
			*cell = kes_percent_cell(cell->number, table->wholes[i]);
	}
}

void kes_table_histogram(const struct kes_table *table, size_t index, struct kes_histogram *out)
{
	struct kes_row row;
	*out = (struct kes_histogram){ 0 };
	unpack(table, &table->rows.at[index], &row, out);
}
