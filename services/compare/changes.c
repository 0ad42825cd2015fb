#include "compare/changes.h"

#include <math.h>

enum {
	// With fewer runs on a side, values that agree may do so by chance.
	RUNS_FOR_SPREAD = 3
};

static bool is_known_on(const struct kes_compared_table *table, const struct kes_measure *measure,
			enum kes_side side, struct kes_change_options options)
{
	return measure->has_values[side] ||
	       (options.has_same_sources && table->runs[side] && !table->has_rows[side]);
}

static bool is_comparable(const struct kes_compared_table *table, const struct kes_measure *measure,
			  struct kes_change_options options)
{
	return (measure->has_values[KES_OLD] || measure->has_values[KES_NEW]) &&
	       is_known_on(table, measure, KES_OLD, options) && is_known_on(table, measure, KES_NEW, options);
}

/* The first that has that role and can be compared; or null. */
static const struct kes_measure *measure_with(const struct kes_compared_table *table,
					      enum kes_column_role role, struct kes_change_options options)
{
	for (size_t i = 0; i < table->measures.count; i++)
		if (table->measures.at[i].column->role == role &&
		    is_comparable(table, &table->measures.at[i], options))
			return &table->measures.at[i];
	return NULL;
}

/* A run that lacks the row has none of what adds up. Its worst or its median is not known. */
static struct kes_moments values_of(const struct kes_compared_table *table, const struct kes_measure *measure,
				    size_t row, enum kes_side side, enum kes_basis basis)
{
	const struct kes_figure_side *figure = &measure->figures.at[row].sides[side];
	struct kes_moments values = figure->values[basis];
	if (measure->column->role < KES_ROLE_TYPICAL)
		kes_moments_add(&values, 0, table->runs[side] - figure->unknown_runs - values.count);
	return values;
}

/*
 * The relative variance that a measured sum has from the number of its events. That is Poisson's, unless the
 * two sides' numbers agree more closely, as they do where a program fixes them.
 */
static double variance_of_events(const struct kes_compared_table *table, size_t row,
				 struct kes_change_options options)
{
	const struct kes_measure *events = measure_with(table, KES_ROLE_EVENTS, options);
	if (!events || row >= events->figures.count)
		return 0;
	double means[KES_SIDES], count = 1;
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		means[side] = values_of(table, events, row, side, options.basis).mean;
		count = fmax(count, values_of(table, events, row, side, KES_TOTALS).mean);
	}
	const double most = fmax(means[KES_OLD], means[KES_NEW]);
	return most > 0 ? fmin(1 / count, pow((means[KES_NEW] - means[KES_OLD]) / most, 2)) : 0;
}

/* False if a side has no value. */
static bool sample_figure(const struct kes_compared_table *table, const struct kes_measure *measure,
			  size_t row, struct kes_change_options options,
			  struct kes_sample_of_runs out[KES_SIDES])
{
	for (enum kes_side side = 0; side < KES_SIDES; side++)
		out[side].values = values_of(table, measure, row, side, options.basis);
	const double fewest = fmin(out[KES_OLD].values.count, out[KES_NEW].values.count),
		     most = fmax(out[KES_OLD].values.count, out[KES_NEW].values.count);
	for (enum kes_side side = 0; side < KES_SIDES && fewest > 0; side++) {
		const struct kes_figure_side *figure = &measure->figures.at[row].sides[side];
		const struct kes_moments *values = &out[side].values;
		double variance = figure->sampling_variances[options.basis] / values->count;
		if (most < (double)RUNS_FOR_SPREAD && variance == 0) {
			variance = figure->event_variances[options.basis] / values->count;
			if (kes_role_grows_with_time(measure->column->role))
				variance +=
					values->mean * values->mean * variance_of_events(table, row, options);
		}
		out[side].least_variance = variance;
	}
	return fewest > 0 && (out[KES_OLD].values.mean != 0 || out[KES_NEW].values.mean != 0);
}

/* A change whose margin is still to be found. */
struct pending {
	struct kes_sample_of_runs sides[KES_SIDES];
};

struct search {
	struct kes_change_options options;
	struct kes_changes *changes;
	KES_VEC(struct pending) pending;  // by change
};

static bool is_large(const struct kes_change *change, double amount)
{
	return 100 * fabs(amount) >= KES_LEAST_SHARE_PERCENT * change->total;
}

/* What recording costs is no regression of the program. */
static bool is_of_recorder(const struct kes_compared_row *row)
{
	for (size_t i = 0; i < row->key_count; i++)
		if (strcmp(row->keys[i].text, KES_AGENT_COMM) == 0 ||
		    kes_str_ends(kes_str_of(row->keys[i].text), KES_IN_TASK KES_AGENT_COMM))
			return true;
	return false;
}

static bool add_measure(struct search *search, const struct kes_compared_table *table,
			const struct kes_measure *measure)
{
	const struct kes_column *column = measure->column;
	const bool is_of_rates = search->options.basis == KES_RATES;
	// The longest of such waits says no more than their sum.
	const bool is_of_waits =
		column->role == KES_ROLE_WAIT ||
		(column->role == KES_ROLE_WORST && measure_with(table, KES_ROLE_WAIT, search->options));
	const bool is_cost = is_of_waits
				     ? !is_of_rates
				     : column->role >= KES_ROLE_COST && column->kind != KES_COLUMN_MEASURE;
	const size_t first = search->changes->all.count;
	double totals[KES_SIDES] = { 0 };
	for (size_t row = 0; row < measure->figures.count; row++) {
		struct pending pending;
		if (!sample_figure(table, measure, row, search->options, pending.sides))
			continue;
		const struct kes_change change = {
			.table = table,
			.row = &table->rows.at[row],
			.column = column,
			.means = { pending.sides[KES_OLD].values.mean, pending.sides[KES_NEW].values.mean },
			.is_rate = is_of_rates && kes_role_grows_with_time(column->role),
			.is_cost = is_cost && !is_of_recorder(&table->rows.at[row])
		};
		if (!KES_VEC_PUSH(&search->changes->all, change) || !KES_VEC_PUSH(&search->pending, pending))
			return false;
		for (enum kes_side side = 0; side < KES_SIDES; side++)
			totals[side] += fabs(change.means[side]);
	}
	for (size_t i = first; i < search->changes->all.count; i++) {
		struct kes_change *change = &search->changes->all.at[i];
		const double larger = fmax(fabs(change->means[KES_OLD]), fabs(change->means[KES_NEW]));
		// Each counter has a unit of its own.
		change->total =
			column->kind == KES_COLUMN_MEASURE ? larger : fmax(totals[KES_OLD], totals[KES_NEW]);
		search->changes->tested += is_large(change, larger);
	}
	return true;
}

static bool add_table(struct search *search, const struct kes_compared_table *table)
{
	bool is_compared = false;
	for (size_t i = 0; i < table->measures.count; i++) {
		const struct kes_measure *measure = &table->measures.at[i];
		if (!is_comparable(table, measure, search->options) ||
		    (measure->column->role == KES_ROLE_SAMPLES &&
		     measure_with(table, KES_ROLE_COST, search->options)))
			continue;
		is_compared = true;
		if (!add_measure(search, table, measure))
			return false;
	}
	return is_compared || !(table->has_rows[KES_OLD] || table->has_rows[KES_NEW]) ||
	       kes_strings_add(&search->changes->one_sided, table->key);
}

/* Its part of its table, times its part of its row. So a function comes before the task that it slowed as
 * much. */
static double size_of(const struct kes_change *change)
{
	const double difference = kes_change_difference(change);
	return difference / change->total * difference /
	       fmax(fabs(change->means[KES_OLD]), fabs(change->means[KES_NEW]));
}

/* Sums of costs say more than counts and extremes do. */
static int class_of(const struct kes_change *change)
{
	return 2 * change->is_significant + (change->is_cost && change->column->role <= KES_ROLE_LEVEL);
}

static int largest_first(const void *left, const void *right)
{
	const struct kes_change *a = left, *b = right;
	const int orders[] = { KES_COMPARE(class_of(b), class_of(a)), KES_COMPARE(size_of(b), size_of(a)),
			       KES_COMPARE(a->table, b->table) };
	for (size_t i = 0; i < KES_COUNT(orders); i++)
		if (orders[i])
			return orders[i];
	return a->row != b->row ? KES_COMPARE(a->row, b->row) : strcmp(a->column->key, b->column->key);
}

int kes_changes_find(const struct kes_figures *figures, struct kes_change_options options,
		     struct kes_changes *out, struct kes_error *err)
{
	struct search search = { .options = options, .changes = out };
	bool ok = true;
	for (size_t i = 0; ok && i < figures->tables.count; i++)
		ok = add_table(&search, &figures->tables.at[i]);
	KES_AUTO(intervals_of_change)
	struct kes_intervals_of_change intervals = { .alpha = (1 - KES_CONFIDENCE_PERCENT / 100.0) /
							      fmax((double)out->tested, 1) };
	for (size_t i = 0; ok && i < search.pending.count; i++) {
		struct kes_change *change = &out->all.at[i];
		const struct kes_sample_of_runs *sides = search.pending.at[i].sides;
		const double difference = kes_change_difference(change);
		change->margin = kes_change_margin(&intervals, &sides[KES_OLD], &sides[KES_NEW]);
		change->is_significant = fabs(difference) > change->margin && is_large(change, difference);
	}
	KES_VEC_FREE(&search.pending);
	if (!ok)
		return kes_fail_memory(err);
	KES_VEC_SORT(&out->all, largest_first);
	return 0;
}

void kes_changes_free(struct kes_changes *changes)
{
	KES_VEC_FREE(&changes->all);
	kes_strings_free(&changes->one_sided);
}
