/* `summary --fail-if`: a plain budget for one column of one run's table. */
#pragma once

#include "analysis/summary.h"
#include "compare/selector.h"

struct kes_limit {
	const char *text;
	struct kes_selector selector;
	const struct kes_column *column;
	bool is_floor;  // it is broken by a value below it
	double value;

	// The result.
	size_t rows, broken;  // of those that it selects, and that have a value
	double worst;
	char worst_row[128];  // not escaped
};

/** Reads "TABLE.COLUMN[:ROW]>VALUE", or the same with "<"; or "late:TASK>TIME". @text must outlive @out. */
int kes_limit_parse(const char *text, struct kes_limit *out, struct kes_error *err);

/** Whether it is of one of the summary's tables. The lateness of a task's cycles takes a reading of its own.
 */
bool kes_limit_needs_summary(const struct kes_limit *limit);

/**
 * @summary has all its rows, and may be null unless the limit needs it. It fails if the limit names a row and
 * none has that name, if the column is not known, or if the table may not have been recorded: such a limit
 * would pass for ever.
 */
int kes_limit_check(struct kes_limit *limit, struct kes_capture *capture, const struct kes_filter *filter,
		    const struct kes_summary *summary, struct kes_error *err);
