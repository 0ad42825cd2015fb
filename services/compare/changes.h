/*
 * How each figure has changed, and whether that is more than noise. The intervals hold all at once with a
 * chance of 95%: each is widened, after Bonferroni, for the number of figures that are large enough to be
 * significant.
 */
#pragma once

#include "analysis/row_key.h"
#include "compare/figures.h"

#define KES_CONFIDENCE_PERCENT 95
/** A change of less than so many percent of its column's total is not significant. */
#define KES_LEAST_SHARE_PERCENT 1

struct kes_change {
	const struct kes_compared_table *table;
	const struct kes_compared_row *row;
	const struct kes_column *column;
	double means[KES_SIDES];
	double margin;  // the true difference lies within so much of that of the means
	double total;   // of the column, on the side where that is larger
	bool is_rate;   // the values are for each second
	bool is_cost;   // more is worse
	bool is_significant;
	bool is_over_limit;  // compare/gate.h sets this
};

static inline double kes_change_difference(const struct kes_change *change)
{
	return change->means[KES_NEW] - change->means[KES_OLD];
}

/** The ends of the difference's interval. Only a counter or a change of size can fall below zero. */
static inline double kes_change_low(const struct kes_change *change)
{
	const double low = kes_change_difference(change) - change->margin, to_zero = -change->means[KES_OLD];
	const enum kes_column_kind kind = change->column->kind;
	return kind == KES_COLUMN_MEASURE || kind == KES_COLUMN_BYTE_CHANGE || low > to_zero ? low : to_zero;
}

static inline double kes_change_high(const struct kes_change *change)
{
	return kes_change_difference(change) + change->margin;
}

/** @amount in percent of the old value, which is not 0. */
static inline double kes_change_percent(const struct kes_change *change, double amount)
{
	return 100 * amount / __builtin_fabs(change->means[KES_OLD]);
}

static inline const char *kes_compared_row_name(const struct kes_compared_row *row)
{
	return row->key_count ? row->keys[0].text : KES_ALL_ROWS;
}

struct kes_changes {
	KES_VEC(struct kes_change) all;  // the significant ones first, and among those what changed most
	size_t tested;                   // how many the intervals allow for
	struct kes_strings one_sided;    // the tables that only one side has, and that were not compared
};

struct kes_change_options {
	enum kes_basis basis;
	bool has_same_sources;  // so a table that one side lacks is empty there, and not unknown
};

/** @figures must outlive @out, which starts as zeros, and is to be freed after a failure too. */
int kes_changes_find(const struct kes_figures *figures, struct kes_change_options options,
		     struct kes_changes *out, struct kes_error *err);

void kes_changes_free(struct kes_changes *changes);
