/*
 * The tables of many runs, put together. A figure is one measure of one row, and has a mean and a variance
 * for each side. Memory grows with the distinct rows, and not with the runs. It knows tables only by their
 * columns' roles.
 */
#pragma once

#include "analysis/table.h"
#include "base/pool.h"
#include "compare/file_names.h"
#include "compare/statistics.h"
#include "timeline/timeline.h"

enum kes_side {
	KES_OLD,
	KES_NEW,
	KES_SIDES,
};

/** Which of them is compared is known only after the last run. */
enum kes_basis {
	KES_TOTALS,
	KES_RATES,  // what grows with time is taken for each second
	KES_BASES,
};

/** A figure in one run. */
struct kes_estimate {
	double value;
	double sampling_variance;  // of counting, or of estimating from samples
	double event_variance;     // what the events within the run suggest, of a value that was measured
};

struct kes_figure_side {
	struct kes_moments values[KES_BASES];                              // of the runs that have it
	double sampling_variances[KES_BASES], event_variances[KES_BASES];  // summed over those
	uint32_t unknown_runs;  // that have the row, but no value in this column
};

struct kes_figure {
	struct kes_figure_side sides[KES_SIDES];
	// In the run at hand.
	struct kes_estimate sum;
	double events;
	bool has_value;
};

struct kes_measure {
	const struct kes_column *column;
	KES_VEC(struct kes_figure) figures;  // by row; it may end early
	bool has_values[KES_SIDES];
};

/** Texts are not escaped. */
struct kes_key_text {
	const char *column, *text;
};

struct kes_compared_row {
	const struct kes_key_text *keys;  // its name first; there may be none
	size_t key_count;
	const char *source;  // "db.c:42", in the last run that has the row; or null
	uint32_t last_run;
};

struct kes_compared_table {
	const char *key, *title;
	uint32_t runs[KES_SIDES];  // that have the table, if only with no rows
	bool has_rows[KES_SIDES];
	struct kes_intern index;
	KES_VEC(struct kes_compared_row) rows;
	KES_VEC(struct kes_measure) measures;
};

/** All zeros has no runs. */
struct kes_figures {
	KES_VEC(struct kes_compared_table) tables;
	struct kes_pool pool;  // if it has failed, so has all this
	struct kes_buf key, text;
	KES_VEC(size_t) run_rows;  // those of the table at hand that the run has
};

struct kes_run_facts {
	enum kes_side side;
	uint32_t number;                      // from 1, among the runs of both sides
	uint64_t duration_ns;                 // 0 if it is not known
	const struct kes_timeline *timeline;  // names tasks and stacks
	// A task of the first name is taken for one of the second, since two builds may have different names.
	// Or null.
	const char *command, *first_command;
	struct kes_file_names files;
};

/** The name under which a task of that run is compared. */
static inline struct kes_str kes_run_task_name(const struct kes_run_facts *run, struct kes_str name)
{
	return run->command && kes_str_is(name, run->command) ? kes_str_of(run->first_command) : name;
}

/** @table has all its rows. @key and the layout must outlive @figures. */
int kes_figures_add_table(struct kes_figures *figures, const struct kes_run_facts *run, const char *key,
			  const struct kes_table *table, struct kes_error *err);

void kes_figures_free(struct kes_figures *figures);
