/* A function's source as a table, with the weight of each line. */
#pragma once

#include "analysis/line_weights.h"
#include "analysis/table.h"
#include "symbols/source_files.h"

/** Its columns: for weights that are counted, for bytes and for nanoseconds. */
extern const struct kes_column kes_listing_count_columns[], kes_listing_size_columns[],
	kes_listing_duration_columns[];

enum kes_listing_column {
	KES_LISTING_SELF,
	KES_LISTING_SELF_PERCENT,
	KES_LISTING_TOTAL,
	KES_LISTING_TOTAL_PERCENT,
	KES_LISTING_LINE,
	KES_LISTING_TEXT,
};

/** Null if it is not found, or cannot be the file that was compiled. A note then says so. */
const struct kes_source_file *kes_listing_find_source(struct kes_source_files *files,
						      const struct kes_function_lines *function,
						      struct kes_notes *notes);

/**
 * Adds a row for each line that has weight, and for those around it that @source has. @source may be null.
 * For a terminal, tabs are expanded, and a row stands for each run of lines that is left out.
 */
int kes_listing_add_rows(struct kes_table *table, const struct kes_function_lines *function,
			 const struct kes_source_file *source, bool is_for_terminal, struct kes_error *err);
