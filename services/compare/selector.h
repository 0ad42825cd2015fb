/* Names a part of the tables, as --fail-over and --fail-if take it: TABLE[.COLUMN][:ROW]. */
#pragma once

#include "analysis/table.h"

/** Its texts are empty for any. All zeros selects everything. */
struct kes_selector {
	char table[32], column[48];
	char row[512];  // a name or a glob
};

/** It checks only the form. */
int kes_selector_parse(struct kes_str text, struct kes_selector *out, struct kes_error *err);

/** Whether the selector's row takes in a row that has this among its names. */
bool kes_selector_has_name(const struct kes_selector *selector, const char *name);

/** Gives the layout of the selector's table: one of the summary's, or @extra. It fails with the nearest key.
 */
int kes_selector_find_table(const struct kes_selector *selector, const struct kes_table_layout *extra,
			    const struct kes_table_layout **out, struct kes_error *err);

/** Gives the selector's column, among those of @layout that @may_judge takes. It fails with a list of those.
 */
int kes_selector_find_column(const struct kes_selector *selector, const struct kes_table_layout *layout,
			     bool (*may_judge)(const struct kes_column *column),
			     const struct kes_column **out, struct kes_error *err);
