/* What the viewer's tracks add up to, against the summary and the truth of a board with losses of every kind.
 */
#include "support/board_model.h"
#include "support/indexed.h"
#include "support/summarized.h"

/* The model's switches come a few nanoseconds after its ticks, and its truth counts whole ticks. */
#define ROUNDING_NS 1000

enum {
	NOT_KNOWN = 1,
	END_NOT_SEEN = 2,
};

struct trial {
	uint32_t flaws;
	struct kes_test_recording recording;
	struct kes_model_truth truth;
	struct kes_test_index test;
	cJSON *summary;
};

struct sum {
	double ns, count;
};

/* Of the items that have just those @flags, and that @name unless it is null. */
static struct sum sum_of(const struct trial *trial, const cJSON *track, const char *name, uint32_t flags)
{
	struct sum sum = { 0 };
	for (const cJSON *lane = NULL; (lane = kes_test_next_lane(&trial->test, track, lane));)
		for (int i = 0, size = kes_test_lane_size(lane); i < size; i++)
			if (kes_test_cell(lane, "flags", i) == flags &&
			    (!name || strcmp(kes_test_name_in(&trial->test, lane, "name", i), name) == 0)) {
				sum.ns += kes_test_cell(lane, "to", i) - kes_test_cell(lane, "from", i);
				sum.count += kes_test_cell(lane, "count", i);
			}
	return sum;
}

static const cJSON *track_of(const struct trial *trial, const char *kind, const char *key, uint32_t number)
{
	const cJSON *track = kes_test_member(trial->test.tracks, "tracks")->child;
	while (track && (strcmp(kes_test_text_of(track, "kind"), kind) != 0 || !kes_test_member(track, key) ||
			 kes_test_number_of(track, key) != number))
		track = track->next;
	return track;
}

static double in_summary(const struct trial *trial, const char *table, const char *key, uint32_t number,
			 const char *column)
{
	const cJSON *row = kes_test_member(trial->summary, table)->child;
	while (row && kes_test_number_of(row, key) != number)
		row = row->next;
	return kes_test_number_of(row, column);
}

static void expect(const struct trial *trial, const char *what, double value, double least, double most)
{
	if (value < least || value > most)
		fail_msg("flaws %u: %s is %.0f, not from %.0f to %.0f", trial->flaws, what, value, least,
			 most);
}

static void expect_equal(const struct trial *trial, const char *what, double value, double wanted)
{
	expect(trial, what, value, wanted, wanted);
}

static void check_cpu(const struct trial *trial, uint32_t cpu)
{
	const cJSON *track = track_of(trial, "cpu", "cpu", cpu);
	assert_non_null(track);
	const double busy_ns = sum_of(trial, track, NULL, 0).ns,
		     unknown_ns = sum_of(trial, track, NULL, NOT_KNOWN).ns;
	const double true_ns = (double)trial->truth.busy_ns[cpu];
	// All the time that it was busy is shown as busy or as not known, and so none as idle.
	if (!trial->test.filter.from)
		expect(trial, "a CPU's busy time", busy_ns, true_ns - unknown_ns - ROUNDING_NS,
		       true_ns + ROUNDING_NS);
	expect_equal(trial, "a CPU's busy_ns", kes_test_number_of(track, "busy_ns"), busy_ns);
	if (trial->flaws & KES_MODEL_CHOSEN_TASKS) {
		expect_equal(trial, "a CPU's time", busy_ns + unknown_ns,
			     kes_test_number_of(trial->test.state, "end"));
		return;
	}
	expect_equal(trial, "a CPU's busy time", busy_ns, in_summary(trial, "cpus", "cpu", cpu, "busy_ns"));
	expect_equal(trial, "a CPU's unknown time", unknown_ns,
		     in_summary(trial, "cpus", "cpu", cpu, "unknown_ns"));
}

static void check_thread(const struct trial *trial, uint32_t pid)
{
	const cJSON *track = track_of(trial, "thread", "pid", pid);
	expect_equal(trial, "running time", sum_of(trial, track, "Running", 0).ns,
		     in_summary(trial, "tasks", "pid", pid, "cpu_ns"));
	if (track)
		expect_equal(trial, "a thread's time",
			     sum_of(trial, track, NULL, 0).ns + sum_of(trial, track, NULL, NOT_KNOWN).ns,
			     kes_test_number_of(trial->test.state, "end"));
	// The summary of a span counts the whole of a wait that began before it.
	if (trial->test.filter.from)
		return;
	expect_equal(trial, "time after wake-ups", sum_of(trial, track, "Runnable", 0).ns,
		     in_summary(trial, "wakeups", "pid", pid, "total_ns"));
	expect_equal(trial, "preempted time", sum_of(trial, track, "Preempted", 0).ns,
		     in_summary(trial, "preemptions", "pid", pid, "total_ns"));
}

static struct sum sum_of_kind(const struct trial *trial, const char *kind, const char *key, uint32_t flags)
{
	struct sum all = { 0 };
	for (const cJSON *track = kes_test_member(trial->test.tracks, "tracks")->child; track;
	     track = track->next) {
		if (strcmp(kes_test_text_of(track, "kind"), kind) != 0 || !kes_test_member(track, key))
			continue;
		const struct sum sum = sum_of(trial, track, NULL, flags);
		all = (struct sum){ all.ns + sum.ns, all.count + sum.count };
	}
	return all;
}

static double total_of(const struct trial *trial, const char *table, const char *column)
{
	double total = 0;
	for (const cJSON *row = kes_test_member(trial->summary, table)->child; row; row = row->next)
		total += kes_test_number_of(row, column);
	return total;
}

static void check_others(const struct trial *trial)
{
	const struct sum interrupts = sum_of_kind(trial, "interrupts", "cpu", 0);
	const struct sum slices = sum_of_kind(trial, "slices", "id", 0);
	expect_equal(trial, "interrupts' time", interrupts.ns, total_of(trial, "interrupts", "total_ns"));
	expect_equal(trial, "slices' time", slices.ns + sum_of_kind(trial, "slices", "id", END_NOT_SEEN).ns,
		     total_of(trial, "slices", "total_ns"));
	expect_equal(trial, "CPUs' samples", sum_of_kind(trial, "samples", "cpu", 0).count,
		     total_of(trial, "tasks", "samples"));
	expect_equal(trial, "threads' samples", sum_of_kind(trial, "samples", "pid", 0).count,
		     total_of(trial, "tasks", "samples"));
	expect_equal(trial, "the end", kes_test_number_of(trial->test.state, "end"),
		     kes_test_number_of(trial->summary, "duration_ns"));
	expect_equal(trial, "events", kes_test_number_of(trial->test.state, "events"),
		     kes_test_number_of(trial->summary, "events"));
	if (trial->flaws || trial->test.filter.from)
		return;
	expect_equal(trial, "interrupts", interrupts.count, (double)trial->truth.interrupts.count);
	expect_equal(trial, "slices", slices.count, (double)trial->truth.slices.count);
}

static void summarize(struct trial *trial)
{
	struct kes_error err;
	struct kes_filter *filter = &trial->test.filter;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_ok(kes_timeline_open_reader(trial->test.capture, filter, KES_READER_OPTIONS_INIT, &reader,
					   &err));
	kes_test_write_summary(
		reader, (struct kes_summary_options){ .filter = filter, .top = 1, .keeps_all_rows = true },
		false, &text);
	trial->summary = cJSON_Parse(kes_buf_text(&text));
}

static void check(uint32_t flaws, bool is_of_span)
{
	struct trial trial = { .flaws = flaws, .test = KES_TEST_INDEX_INIT };
	trial.truth = kes_model_record(&trial.recording, flaws, flaws);
	if (is_of_span) {
		trial.test.filter.from = trial.recording.started_ns + trial.truth.duration_ns / 3;
		trial.test.filter.to = trial.test.filter.from + trial.truth.duration_ns / 3;
	}
	kes_test_index_open(&trial.test, kes_buf_str(&trial.recording.capture.bytes));
	kes_test_index_run(&trial.test);
	summarize(&trial);
	check_others(&trial);
	for (uint32_t cpu = 0; !(flaws & KES_MODEL_NO_SWITCHES) && cpu < KES_TEST_CPUS; cpu++)
		check_cpu(&trial, cpu);
	for (uint32_t i = 0; !(flaws & KES_MODEL_NO_SWITCHES) && i < KES_MODEL_THREADS; i++)
		check_thread(&trial, KES_MODEL_FIRST_PID + i);
	cJSON_Delete(trial.summary);
	kes_auto_test_index(&trial.test);
	kes_auto_test_recording(&trial.recording);
}

TEST(the_tracks_add_up_to_the_summary_and_hide_no_busy_time)
{
	for (uint32_t flaws = 0; flaws < KES_MODEL_FLAW_SETS; flaws++)
		check(flaws, false);
}

TEST(so_do_those_of_a_span)
{
	for (uint32_t flaws = 0; flaws < KES_MODEL_FLAW_SETS; flaws += 5)
		check(flaws, true);
}

RUN_TESTS(T(the_tracks_add_up_to_the_summary_and_hide_no_busy_time), T(so_do_those_of_a_span))
