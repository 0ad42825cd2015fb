/* The statistics of `kestrace diff`, on made-up tables. */
#include <math.h>

#include "compare/changes.h"
#include "support/unit.h"

enum {
	ROWS = 200,
	SAMPLES = 50000,
	TRIALS = 200,
};

TEST(quantiles_are_those_of_the_printed_tables)
{
	// The chance in both tails, the degrees of freedom, and t.
	static const double known[][3] = { { 0.05, 1, 12.706 },       { 0.05, 4, 2.776 },
					   { 0.01, 8, 3.355 },        { 0.002, 2, 22.327 },
					   { 0.002, 30, 3.385 },      { 0.2, 100, 1.290 },
					   { 0.05, INFINITY, 1.960 }, { 0.002, INFINITY, 3.090 } };
	for (size_t i = 0; i < KES_COUNT(known); i++)
		assert_true(fabs(kes_student_quantile(known[i][0], known[i][1]) - known[i][2]) < 0.0006);
	// With one degree of freedom it is Cauchy's distribution.
	assert_true(fabs(kes_student_quantile(1e-6, 1) * tan(M_PI * 1e-6 / 2) - 1) < 1e-6);
}

/* A table that no analysis has: the comparison knows it only by its roles. */
static const struct kes_column columns[] = {
	{ "pid", NULL, KES_COLUMN_COUNT, KES_ROLE_DETAIL },
	{ "name", NULL, KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "samples", NULL, KES_COLUMN_COUNT, KES_ROLE_SAMPLES },
	{ "count", NULL, KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "total_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "median_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_TYPICAL },
	{ "worst_ns", NULL, KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "live_bytes", NULL, KES_COLUMN_BYTES, KES_ROLE_LEVEL },
	{ 0 },
};

static const struct kes_table_layout layout = { .key = "made_up", .columns = columns };

/* A measure of 0 has no value. */
struct made_row {
	const char *name;
	uint64_t samples, count, total_ns, median_ns, worst_ns, live_bytes;
};

struct scene {
	struct kes_figures figures;
	struct kes_changes changes;
	uint32_t runs;
};

static void kes_auto_scene(struct scene *scene)
{
	kes_changes_free(&scene->changes);
	kes_figures_free(&scene->figures);
}

static void add_run(struct scene *scene, enum kes_side side, uint64_t seconds, const struct made_row *rows,
		    size_t count)
{
	struct kes_error err;
	KES_AUTO(table) struct kes_table *table = kes_table_new(&layout, 0);
	for (const struct made_row *made = rows; made < rows + count; made++) {
		struct kes_row row = { .cells = { kes_number_cell(scene->runs), kes_text_cell(made->name) } };
		const uint64_t values[] = { made->samples,   made->count,    made->total_ns,
					    made->median_ns, made->worst_ns, made->live_bytes };
		for (size_t i = 0; i < KES_COUNT(values); i++)
			row.cells[2 + i] = kes_number_cell_if(values[i], values[i]);
		kes_table_add(table, &row);
	}
	assert_int_equal(kes_table_finish(table, &err), 0);
	const struct kes_run_facts run = { .side = side,
					   .number = ++scene->runs,
					   .duration_ns = seconds * 1000000000 };
	assert_int_equal(kes_figures_add_table(&scene->figures, &run, layout.key, table, &err), 0);
}

#define ADD_RUN(scene, side, seconds, ...)                                                                   \
	add_run(scene, side, seconds, (const struct made_row[]){ __VA_ARGS__ },                              \
		sizeof((const struct made_row[]){ __VA_ARGS__ }) / sizeof(struct made_row))

static void compare(struct scene *scene, enum kes_basis basis, bool has_same_sources)
{
	struct kes_error err;
	kes_changes_free(&scene->changes);
	scene->changes = (struct kes_changes){ 0 };
	assert_int_equal(kes_changes_find(&scene->figures,
					  (struct kes_change_options){ basis, has_same_sources },
					  &scene->changes, &err),
			 0);
}

/* Its column is null if there is none. */
static struct kes_change change_of(const struct scene *scene, const char *name, const char *column)
{
	for (const struct kes_change *change = scene->changes.all.at;
	     change < scene->changes.all.at + scene->changes.all.count; change++)
		if (strcmp(kes_compared_row_name(change->row), name) == 0 &&
		    strcmp(change->column->key, column) == 0)
			return *change;
	return (struct kes_change){ 0 };
}

static void assert_means(const struct scene *scene, const char *name, const char *column, double old,
			 double new)
{
	const struct kes_change change = change_of(scene, name, column);
	assert_non_null(change.column);
	assert_true(fabs(change.means[KES_OLD] - old) < 1e-6 && fabs(change.means[KES_NEW] - new) < 1e-6);
}

TEST(rows_of_one_name_are_joined_by_their_columns_roles)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	ADD_RUN(&scene, KES_OLD, 2, { "a", 0, 30, 600, 10, 70, 1000 }, { "a", 0, 10, 200, 50, 90, 24 });
	ADD_RUN(&scene, KES_NEW, 4, { "a", 0, 80, 1600, 21, 99, 2048 });
	compare(&scene, KES_TOTALS, true);
	assert_means(&scene, "a", "total_ns", 800, 1600);
	assert_means(&scene, "a", "median_ns", 20, 21);
	assert_means(&scene, "a", "worst_ns", 90, 99);
	assert_null(change_of(&scene, "a", "pid").column);
	compare(&scene, KES_RATES, true);
	assert_means(&scene, "a", "total_ns", 400, 400);
	assert_means(&scene, "a", "count", 20, 20);
	assert_means(&scene, "a", "worst_ns", 90, 99);
	assert_means(&scene, "a", "live_bytes", 1024, 2048);
}

TEST(a_missing_row_is_zero_but_a_missing_value_is_not)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	ADD_RUN(&scene, KES_OLD, 1, { .name = "rare", .total_ns = 100, .worst_ns = 60 },
		{ .name = "unknown", .total_ns = 100 });
	ADD_RUN(&scene, KES_OLD, 1, { .name = "unknown" });
	ADD_RUN(&scene, KES_NEW, 1, { .name = "rare", .total_ns = 10, .worst_ns = 6 },
		{ .name = "new", .total_ns = 7, .worst_ns = 7 }, { .name = "unknown", .total_ns = 100 });
	compare(&scene, KES_TOTALS, true);
	assert_means(&scene, "rare", "total_ns", 50, 10);
	assert_means(&scene, "rare", "worst_ns", 60, 6);
	assert_means(&scene, "unknown", "total_ns", 100, 100);
	assert_means(&scene, "new", "total_ns", 0, 7);
	assert_null(change_of(&scene, "new", "worst_ns").column);
}

TEST(an_empty_table_is_zero_only_if_it_was_recorded)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	add_run(&scene, KES_OLD, 1, &(struct made_row){ 0 }, 0);
	ADD_RUN(&scene, KES_NEW, 1, { .name = "a", .total_ns = 5 });
	compare(&scene, KES_TOTALS, true);
	assert_means(&scene, "a", "total_ns", 0, 5);
	compare(&scene, KES_TOTALS, false);
	assert_int_equal(scene.changes.all.count, 0);
	assert_true(kes_strings_has(&scene.changes.one_sided, "made_up"));
}

TEST(the_interval_is_welchs)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	for (uint64_t i = 0; i < 5; i++) {
		ADD_RUN(&scene, KES_OLD, 1, { .name = "a", .total_ns = 100 + i });
		ADD_RUN(&scene, KES_NEW, 1, { .name = "a", .total_ns = 103 + i });
	}
	compare(&scene, KES_TOTALS, true);
	// Each side has the variance 2.5, so the standard error is 1, with 8 degrees of freedom.
	assert_true(fabs(change_of(&scene, "a", "total_ns").margin - 2.306) < 0.001);
	assert_true(change_of(&scene, "a", "total_ns").is_significant);
}

TEST(the_same_change_among_many_rows_is_not_significant)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	for (uint64_t i = 0; i < 5; i++) {
		ADD_RUN(&scene, KES_OLD, 1, { .name = "a", .total_ns = 100 + i },
			{ .name = "b", .total_ns = 9 }, { .name = "c", .total_ns = 9 },
			{ .name = "d", .total_ns = 9 }, { .name = "e", .total_ns = 9 });
		ADD_RUN(&scene, KES_NEW, 1, { .name = "a", .total_ns = 103 + i },
			{ .name = "b", .total_ns = 9 }, { .name = "c", .total_ns = 9 },
			{ .name = "d", .total_ns = 9 }, { .name = "e", .total_ns = 9 });
	}
	compare(&scene, KES_TOTALS, true);
	assert_true(fabs(change_of(&scene, "a", "total_ns").margin - 3.355) < 0.001);
	assert_false(change_of(&scene, "a", "total_ns").is_significant);
}

TEST(runs_that_agree_still_have_the_noise_of_sampling)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	for (uint32_t i = 0; i < 5; i++) {
		ADD_RUN(&scene, KES_OLD, 1, { .name = "a", .samples = 40 });
		ADD_RUN(&scene, KES_NEW, 1, { .name = "a", .samples = 45 });
	}
	compare(&scene, KES_TOTALS, true);
	assert_true(change_of(&scene, "a", "samples").margin > 2.306 * sqrt(85 / 5.0));
	assert_false(change_of(&scene, "a", "samples").is_significant);
}

TEST(a_change_under_a_hundredth_of_its_table_is_not_significant)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	for (uint32_t i = 0; i < 3; i++) {
		ADD_RUN(&scene, KES_OLD, 1, { .name = "a", .total_ns = 9000 },
			{ .name = "under", .total_ns = 400 }, { .name = "over", .total_ns = 400 });
		ADD_RUN(&scene, KES_NEW, 1, { .name = "a", .total_ns = 9000 },
			{ .name = "under", .total_ns = 499 }, { .name = "over", .total_ns = 501 });
	}
	compare(&scene, KES_TOTALS, true);
	assert_false(change_of(&scene, "under", "total_ns").is_significant);
	assert_true(change_of(&scene, "over", "total_ns").is_significant);
}

TEST(more_is_worse_for_a_cost_but_not_for_a_count_or_the_recorder)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	for (enum kes_side side = 0; side < KES_SIDES; side++)
		ADD_RUN(&scene, side, 1, { .name = "app", .count = 1, .total_ns = 5 },
			{ .name = "kestraced", .total_ns = 5 });
	compare(&scene, KES_TOTALS, true);
	assert_true(change_of(&scene, "app", "total_ns").is_cost);
	assert_false(change_of(&scene, "app", "count").is_cost);
	assert_means(&scene, "kestraced", "total_ns", 5, 5);
	assert_false(change_of(&scene, "kestraced", "total_ns").is_cost);
}

TEST(a_single_run_is_judged_by_its_events)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	ADD_RUN(&scene, KES_OLD, 1, { "steady", 0, 100, 100000, 0, 1010, 0 },
		{ "uneven", 0, 100, 100000, 0, 30000, 0 }, { "once", 0, 1, 100000, 0, 100000, 0 });
	ADD_RUN(&scene, KES_NEW, 1, { "steady", 0, 100, 120000, 0, 1210, 0 },
		{ "uneven", 0, 100, 120000, 0, 50000, 0 }, { "once", 0, 1, 900000, 0, 900000, 0 });
	compare(&scene, KES_TOTALS, true);
	assert_true(change_of(&scene, "steady", "total_ns").is_significant);
	assert_false(change_of(&scene, "uneven", "total_ns").is_significant);
	assert_false(change_of(&scene, "once", "total_ns").is_significant);
}

/* splitmix64. It gives neither 0 nor 1. */
static double uniform(uint64_t *seed)
{
	uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return ((double)((bits ^ bits >> 31) >> 12) + 0.5) / 0x1p52;
}

static double normal(uint64_t *seed)
{
	const double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

/* The first function has a fifth of the time. The rest share theirs by Zipf's law, or equally. */
struct program {
	bool is_zipf;
	bool has_shared_noise;  // a run is slower as a whole, and not each function by itself
	double slowdown;        // of the first function, on the new side
};

/* Each row has over 30 samples, so a normal variable serves for Poisson's. */
static void add_sampled_run(struct scene *scene, enum kes_side side, struct program program, uint64_t *seed)
{
	char names[ROWS][8];
	struct made_row rows[ROWS];
	double others = 0;
	for (uint32_t i = 1; i < ROWS; i++)
		others += program.is_zipf ? 1.0 / i : 1;
	const double shared = normal(seed);
	for (uint32_t i = 0; i < ROWS; i++) {
		const double share = i ? 0.8 * (program.is_zipf ? 1.0 / i : 1) / others
				       : 0.2 * (1 + (side == KES_NEW) * program.slowdown);
		const double mean = (double)SAMPLES * share *
				    (1 + 0.01 * (program.has_shared_noise ? shared : normal(seed)));
		snprintf(names[i], sizeof(names[i]), "f%u", i);
		rows[i] = (struct made_row){
			.name = names[i], .samples = (uint64_t)fmax(mean + sqrt(mean) * normal(seed) + 0.5, 1)
		};
	}
	add_run(scene, side, 1, rows, ROWS);
}

struct outcomes {
	uint32_t alarms;  // comparisons in which a function that had not changed was significant
	uint32_t found;   // those in which the slowdown was
	uint32_t missed;  // those in which its interval did not hold the truth
};

static struct outcomes try_program(struct program program, uint32_t runs, uint64_t seed)
{
	struct outcomes outcomes = { 0 };
	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		KES_AUTO(scene) struct scene scene = { 0 };
		for (uint32_t run = 0; run < 2 * runs; run++)
			add_sampled_run(&scene, run < runs ? KES_OLD : KES_NEW, program, &seed);
		compare(&scene, KES_TOTALS, true);
		const struct kes_change first = change_of(&scene, "f0", "samples");
		const size_t significant =
			KES_VEC_COUNT_LEADING(&scene.changes.all, i, scene.changes.all.at[i].is_significant);
		const bool is_found = program.slowdown > 0 && first.is_significant &&
				      kes_change_percent(&first, kes_change_difference(&first)) > 5;
		outcomes.found += is_found;
		outcomes.alarms += significant > (program.slowdown > 0 && first.is_significant);
		outcomes.missed += fabs(kes_change_difference(&first) -
					0.2 * (double)SAMPLES * program.slowdown) > first.margin;
	}
	print_message("%s, %s noise, %u runs a side, %.0f%% slower: of %d, %u alarms, %u found, %u intervals "
		      "missed\n",
		      program.is_zipf ? "Zipf" : "flat", program.has_shared_noise ? "shared" : "own", runs,
		      100 * program.slowdown, TRIALS, outcomes.alarms, outcomes.found, outcomes.missed);
	return outcomes;
}

TEST(equal_programs_raise_an_alarm_once_in_twenty_at_most)
{
	for (uint32_t shape = 0; shape < 4; shape++) {
		const struct program program = { shape & 1, shape & 2, 0 };
		assert_in_range(try_program(program, 5, 100 + shape).alarms, 0, TRIALS / 20);
		assert_in_range(try_program(program, 1, 200 + shape).alarms, 0, TRIALS / 20);
	}
}

TEST(a_tenth_more_of_a_fifth_of_the_time_is_found_nine_times_in_ten)
{
	for (uint32_t shape = 0; shape < 4; shape++) {
		const struct outcomes outcomes =
			try_program((struct program){ shape & 1, shape & 2, 0.1 }, 5, 300 + shape);
		assert_in_range(outcomes.found, TRIALS * 9 / 10, TRIALS);
		assert_in_range(outcomes.alarms, 0, TRIALS / 20);
		assert_in_range(outcomes.missed, 0, TRIALS / 20);
	}
}

static void add_all(struct kes_strings *list, const char *words)
{
	for (struct kes_str rest = kes_str_of(words), word; (word = kes_str_word(&rest)).size;)
		assert_true(kes_strings_add_n(list, word.at, word.size));
}

static void assert_compared_as(const struct kes_file_names *names, const char *file, const char *wanted)
{
	struct kes_str text = kes_str_of(file);
	assert_string_equal(kes_file_names_take(names, &text), wanted);
}

TEST(another_builds_file_is_paired_only_with_one_that_it_has_replaced)
{
	KES_AUTO(strings) struct kes_strings first = { 0 }, later = { 0 };
	KES_AUTO(file_names) struct kes_file_names names = { 0 };
	add_all(&first, "[libssl.so.1] [app-old] [libfoo.so.1.4] [libz.so.1] [gzip]");
	add_all(&later,
		"[libssl.so.1] [libssl.so.3] [libfoo.so.2.0] [a-new-build-of-the-app] [xz] [libbar.so.1]");
	assert_true(kes_file_names_pair((struct kes_run_files){ &later, "a-new-build-of-" },
					(struct kes_run_files){ &first, "app-old" }, &names));
	assert_int_equal(names.own.count, 2);
	assert_compared_as(&names, "[a-new-build-of-the-app] in worker", "[app-old]");
	assert_compared_as(&names, "[libfoo.so.2.0]", "[libfoo.so.1.4]");
	assert_compared_as(&names, "[libssl.so.3]", "");
}

RUN_TESTS(T(another_builds_file_is_paired_only_with_one_that_it_has_replaced),
	  T(quantiles_are_those_of_the_printed_tables), T(rows_of_one_name_are_joined_by_their_columns_roles),
	  T(a_missing_row_is_zero_but_a_missing_value_is_not),
	  T(an_empty_table_is_zero_only_if_it_was_recorded), T(the_interval_is_welchs),
	  T(the_same_change_among_many_rows_is_not_significant),
	  T(runs_that_agree_still_have_the_noise_of_sampling),
	  T(a_change_under_a_hundredth_of_its_table_is_not_significant),
	  T(more_is_worse_for_a_cost_but_not_for_a_count_or_the_recorder),
	  T(a_single_run_is_judged_by_its_events), T(equal_programs_raise_an_alarm_once_in_twenty_at_most),
	  T(a_tenth_more_of_a_fifth_of_the_time_is_found_nine_times_in_ten))
