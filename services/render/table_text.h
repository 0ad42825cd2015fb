/* Shows any table on a terminal. */
#pragma once

#include "analysis/table.h"
#include "timeline/timeline.h"

/**
 * Adds a blank line, the title and the rows that the table kept; or nothing, if it has none. A column in
 * which they have no value is left out. @timeline names the tasks and the stacks.
 */
void kes_table_add_text(const struct kes_table *table, const struct kes_timeline *timeline,
			struct kes_buf *out);

static inline bool kes_cell_is_shown(const struct kes_cell *cell)
{
	return cell->is_set && !cell->is_minor;
}

/** Adds one cell's value, escaped for a terminal. @rivals are its row's. */
void kes_cell_add_text(struct kes_buf *out, const struct kes_timeline *timeline, enum kes_column_kind kind,
		       const struct kes_cell *cell, const struct kes_rivals *rivals);

/** As kes_table_add_text(), as a table of Markdown. */
void kes_table_add_markdown(const struct kes_table *table, const struct kes_timeline *timeline,
			    struct kes_buf *out);
