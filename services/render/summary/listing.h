/* A function's source as a table, with the weight of each line. */
#pragma once

#include "analysis/line_weights.h"
#include "analysis/table.h"
#include "symbols/source_files.h"

/** Its columns: for weights that are counted, for bytes and for nanoseconds. */
extern const struct kes_column kes_listing_count_columns[], kes_listing_size_columns[],
	kes_listing_duration_columns[];

/**
 * Adds a row for each line that has weight, and for those around it that @source has. @source may be null.
 * For a terminal, tabs are expanded, and a row stands for each run of lines that is left out.
 */
int kes_listing_add_rows(struct kes_table *table, const struct kes_function_lines *function,
			 const struct kes_source_file *source, bool is_for_terminal, struct kes_error *err);
