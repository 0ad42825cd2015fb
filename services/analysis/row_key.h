/*
 * What identifies a table's row across runs, builds and devices: the columns whose role is a name or a key,
 * as text. A stack stands for its function of the user's own code, without a line, since lines move. Several
 * rows of a run may have the same texts, such as two threads of one name.
 */
#pragma once

#include "analysis/table.h"
#include "timeline/timeline.h"

/** The columns that identify one row, with its name first. */
struct kes_key_columns {
	size_t count;
	size_t at[KES_COLUMNS_MAX];
};

/** Those without a value are left out. */
struct kes_key_columns kes_row_key_columns(const struct kes_table_layout *layout, const struct kes_row *row);

/** Adds the text of one of those cells. It is not escaped. @timeline names tasks and stacks. */
void kes_key_cell_add_text(struct kes_buf *out, const struct kes_timeline *timeline,
			   const struct kes_column *column, const struct kes_cell *cell);

/** In the text of a stack that has none of the user's own code, this stands between its function and its
 * task. */
#define KES_IN_TASK " in "

/** A task's name as a key. Which of the kernel's workers takes a job is chance, so they all have one. */
struct kes_str kes_task_key(struct kes_str name);

/** The name of a row that has no such column. */
#define KES_ALL_ROWS "all"

/** Adds the text of the first of those columns. */
void kes_row_add_name(struct kes_buf *out, const struct kes_timeline *timeline,
		      const struct kes_table_layout *layout, const struct kes_row *row);

/** Each word that starts with a digit, or is a hex number, becomes a "#". */
void kes_add_without_numbers(struct kes_buf *key, struct kes_str text);
