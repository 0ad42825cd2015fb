/* Losses of every kind, cut into recordings whose truth is known. */
#include <cjson/cJSON.h>

#include "render/export/dat/dat.h"
#include "render/export/perfetto/perfetto.h"
#include "render/info.h"
#include "render/report/report.h"
#include "support/board_model.h"
#include "support/exported.h"
#include "support/summarized.h"

enum {
	SEEDS = 2,
};

/* The model's switches come a few nanoseconds after its ticks, and its truth counts whole ticks. */
#define ROUNDING_NS 1000

struct trial {
	uint32_t flaws;
	uint64_t seed;
	struct kes_test_recording recording;
	struct kes_model_truth truth;
	struct kes_capture *capture;
	cJSON *summary;
};

static cJSON *summary_of(struct kes_capture *capture)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = KES_FILTER_INIT;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_ok(kes_timeline_open_reader(capture, &filter, KES_READER_OPTIONS_INIT, &reader, &err));
	kes_test_write_summary(
		reader, (struct kes_summary_options){ .filter = &filter, .top = 1, .keeps_all_rows = true },
		false, &text);
	return cJSON_Parse(kes_buf_text(&text));
}

static void for_each_trial(void (*check)(const struct trial *))
{
	for (uint32_t i = 0; i < KES_MODEL_FLAW_SETS * SEEDS; i++) {
		struct kes_error err;
		struct trial trial = { .flaws = i % KES_MODEL_FLAW_SETS, .seed = i };
		trial.truth = kes_model_record(&trial.recording, trial.flaws, trial.seed);
		assert_ok(kes_test_open(kes_buf_str(&trial.recording.capture.bytes), &trial.capture, &err));
		trial.summary = summary_of(trial.capture);
		assert_non_null(trial.summary);
		check(&trial);
		cJSON_Delete(trial.summary);
		kes_auto_capture(&trial.capture);
		kes_auto_test_recording(&trial.recording);
	}
}

static const cJSON *member(const cJSON *object, const char *key)
{
	return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* 0 if there is no such row, or the value is null. */
static double number(const cJSON *object, const char *key)
{
	assert_true(!object || member(object, key));
	return cJSON_IsNumber(member(object, key)) ? member(object, key)->valuedouble : 0;
}

static const cJSON *row_of_pid(const struct trial *trial, const char *table, uint32_t pid)
{
	const cJSON *row;
	cJSON_ArrayForEach(row, member(trial->summary, table))
	{
		if (number(row, "pid") == pid)
			return row;
	}
	return NULL;
}

static void expect(const struct trial *trial, const char *what, double value, double least, double most)
{
	if (!(value >= least && value <= most))
		fail_msg("flaws %u, seed %u: %s is %.3f, not from %.3f to %.3f", trial->flaws,
			 (uint32_t)trial->seed, what, value, least, most);
}

/* A time may lack what is not known, but may never have more than the truth. */
static void expect_time(const struct trial *trial, const char *what, double ns, uint64_t true_ns,
			double unknown_ns)
{
	expect(trial, what, ns, (double)true_ns - unknown_ns - ROUNDING_NS, (double)true_ns + ROUNDING_NS);
}

/* A mean of values from 0 to 100. */
static void expect_mean(const struct trial *trial, const char *what, double mean, double truth,
			double unknown_ns)
{
	const double slack = 100 * (unknown_ns + ROUNDING_NS) / (double)trial->truth.duration_ns + 0.001;
	expect(trial, what, mean, truth - slack, truth + slack);
}

static void check_cpus(const struct trial *trial)
{
	const cJSON *cpus = member(trial->summary, "cpus");
	assert_int_equal(cJSON_GetArraySize(cpus), KES_TEST_CPUS);
	for (int cpu = 0; cpu < (int)KES_TEST_CPUS; cpu++) {
		const cJSON *row = cJSON_GetArrayItem(cpus, cpu);
		const uint64_t busy_ns = trial->truth.busy_ns[cpu];
		const bool has_load = !cJSON_IsNull(member(row, "busy_percent"));
		assert_int_equal(has_load, !(trial->flaws & KES_MODEL_CHOSEN_TASKS) &&
						   (cpu || !(trial->flaws & KES_MODEL_CHOSEN_CPUS)));
		if (!has_load)
			continue;
		expect_time(trial, "a CPU's busy time", number(row, "busy_ns"), busy_ns,
			    number(row, "unknown_ns"));
		expect_mean(trial, "a CPU's load", number(row, "busy_percent"),
			    100 * (double)busy_ns / (double)trial->truth.duration_ns,
			    number(row, "unknown_ns"));
	}
}

static void check_thread(const struct trial *trial, uint32_t index)
{
	const cJSON *unknown = member(trial->summary, "unknown");
	const uint32_t pid = KES_MODEL_FIRST_PID + index;
	expect_time(trial, "a task's time", number(row_of_pid(trial, "tasks", pid), "cpu_ns"),
		    trial->truth.threads[index].cpu_ns, number(unknown, "cpu_ns"));
	for (size_t kind = 0; kind < 2 && !(trial->flaws & KES_MODEL_NO_SWITCHES); kind++) {
		const struct kes_model_durations *waits = &trial->truth.threads[index].waits[kind];
		const cJSON *row = row_of_pid(trial, kind ? "preemptions" : "wakeups", pid);
		if (!row)
			continue;
		// What a thread did while it was on no recorded CPU may lie outside its own span.
		const double unknown_ns =
			number(row, "unknown_ns") +
			(trial->flaws & KES_MODEL_CHOSEN_CPUS ? number(unknown, "cpu_ns") : 0);
		expect(trial, "a count of waits", number(row, "count"),
		       unknown_ns != 0 ? 1 : (double)waits->count, (double)waits->count);
		expect_time(trial, "the time of all waits", number(row, "total_ns"), waits->total_ns,
			    unknown_ns);
		expect_time(trial, "the worst wait", number(row, "worst_ns"), waits->longest_ns, unknown_ns);
	}
}

static void check_durations(const struct trial *trial, const char *table,
			    const struct kes_model_durations *truth, double unknown_ns)
{
	double total_ns = 0, longest_ns = 0;
	const cJSON *row;
	cJSON_ArrayForEach(row, member(trial->summary, table))
	{
		if (strcmp(cJSON_GetStringValue(member(row, "name")), "suspended") == 0)
			continue;
		total_ns += number(row, "total_ns");
		longest_ns = KES_MAX(longest_ns, number(row, "longest_ns"));
	}
	expect_time(trial, table, total_ns, truth->total_ns, unknown_ns);
	expect_time(trial, table, longest_ns, truth->longest_ns, unknown_ns);
}

static void check_figures(const struct trial *trial)
{
	const cJSON *unknown = member(trial->summary, "unknown");
	check_cpus(trial);
	for (uint32_t i = 0; i < KES_MODEL_THREADS; i++)
		check_thread(trial, i);
	if (!(trial->flaws & KES_MODEL_NO_SWITCHES)) {
		check_durations(trial, "interrupts", &trial->truth.interrupts, number(unknown, "cpu_ns"));
		check_durations(trial, "slices", &trial->truth.slices,
				number(unknown, "cpu_ns") + number(unknown, "slices_ns"));
	}
	const cJSON *row;
	assert_int_equal(cJSON_GetArraySize(member(trial->summary, "counters")), 2);
	cJSON_ArrayForEach(row, member(trial->summary, "counters"))
	{
		const bool is_load = strcmp(cJSON_GetStringValue(member(row, "name")), "load") == 0;
		expect_mean(trial, "a counter's mean", number(row, "mean"),
			    is_load ? trial->truth.load_percent : trial->truth.level,
			    number(row, "unknown_ns"));
	}
}

TEST(no_figure_is_further_from_the_truth_than_the_unknown_time_allows)
{
	for_each_trial(check_figures);
}

/* That format has samples, counters and plugins' slices only as text. */
static void check_figures_of_export(const struct trial *trial)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf file = { 0 };
	KES_AUTO(capture) struct kes_capture *exported = NULL;
	if (trial->flaws & KES_MODEL_NO_SWITCHES)
		return;
	kes_test_export(trial->capture, kes_export_dat, &file);
	assert_ok(kes_test_open(kes_buf_str(&file), &exported, &err));
	struct trial again = *trial;
	again.summary = summary_of(exported);
	check_cpus(&again);
	for (uint32_t i = 0; i < KES_MODEL_THREADS; i++)
		check_thread(&again, i);
	check_durations(&again, "interrupts", &trial->truth.interrupts,
			number(member(again.summary, "unknown"), "cpu_ns"));
	cJSON_Delete(again.summary);
}

TEST(an_exported_trace_dat_claims_no_more_than_its_capture)
{
	for_each_trial(check_figures_of_export);
}

/* Or else calling everything unknown would pass. */
static void check_unknown_time(const struct trial *trial)
{
	const cJSON *unknown = member(trial->summary, "unknown");
	const bool has_switches = !(trial->flaws & KES_MODEL_NO_SWITCHES);
	const uint32_t hiding = KES_MODEL_CHOSEN_TASKS | KES_MODEL_CHOSEN_CPUS | KES_MODEL_SUSPEND;
	const double lost_ns = (double)(trial->truth.lost_samples * KES_MODEL_TICK_NS);
	if (!(trial->flaws & hiding))
		expect(trial, "the time not sampled", number(unknown, "samples_ns"), lost_ns, lost_ns);
	if (has_switches && !(trial->flaws & (hiding | KES_MODEL_LOST_EVENTS))) {
		expect(trial, "the unknown CPU time", number(unknown, "cpu_ns"), 0, 0);
		expect(trial, "the longest span left out", number(unknown, "longest_left_out_ns"), 0, 0);
	}
	if (has_switches && (trial->flaws & (hiding | KES_MODEL_LOST_EVENTS)) == KES_MODEL_CHOSEN_CPUS) {
		// The last thread never leaves the recorded CPU. Only a wait that had not ended is left out.
		const uint32_t last = KES_MODEL_THREADS - 1;
		const double count = (double)trial->truth.threads[last].waits[0].count;
		expect(trial, "the waits of a thread that stays",
		       number(row_of_pid(trial, "wakeups", KES_MODEL_FIRST_PID + last), "count"), count - 1,
		       count);
	}
}

TEST(what_no_loss_hides_is_known)
{
	for_each_trial(check_unknown_time);
}

static void expect_totals(const struct trial *trial, const char *view, struct kes_totals totals)
{
	const struct kes_model_truth *truth = &trial->truth;
	const uint64_t pairs[][2] = { { totals.duration_ns, truth->duration_ns },
				      { totals.events, truth->events },
				      { totals.lost, truth->lost },
				      { totals.samples, truth->samples },
				      { totals.lost_samples, truth->lost_samples },
				      { totals.missed_readings, truth->missed_readings } };
	for (size_t i = 0; i < KES_COUNT(pairs); i++)
		expect(trial, view, (double)pairs[i][0], (double)pairs[i][1], (double)pairs[i][1]);
}

static struct kes_totals totals_of_summary(const cJSON *summary)
{
	const cJSON *lost = member(summary, "lost");
	return (struct kes_totals){ .duration_ns = (uint64_t)number(summary, "duration_ns"),
				    .events = (uint64_t)number(summary, "events"),
				    .lost = (uint64_t)number(lost, "events"),
				    .samples = (uint64_t)number(summary, "samples"),
				    .lost_samples = (uint64_t)number(lost, "samples"),
				    .missed_readings = (uint64_t)number(lost, "readings") };
}

static struct kes_totals totals_of_info(struct kes_capture *capture)
{
	struct kes_error err;
	KES_AUTO(fd) int fd = memfd_create("info", 0);
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_ok(kes_reader_open(capture, NULL, &reader, &err));
	assert_ok(kes_view_info(reader, true, &output, &err));
	kes_test_read_back(fd, &text);
	cJSON *info = cJSON_Parse(kes_buf_text(&text));
	assert_non_null(info);
	const struct kes_totals totals = { .duration_ns = (uint64_t)number(info, "duration_ns"),
					   .events = (uint64_t)number(info, "events"),
					   .lost = (uint64_t)number(info, "lost"),
					   .samples = (uint64_t)number(info, "samples"),
					   .lost_samples = (uint64_t)number(info, "lost_samples"),
					   .missed_readings = (uint64_t)number(info, "missed_readings") };
	cJSON_Delete(info);
	return totals;
}

static void count_line(const cJSON *line, struct kes_totals *totals)
{
	const char *event = cJSON_GetStringValue(member(line, "event"));
	if (!event)
		totals->lost += (uint64_t)number(line, "lost");
	else if (strcmp(event, "sample") == 0)
		totals->samples++;
	else if (strcmp(event, "sample_gap") == 0)
		totals->lost_samples += (uint64_t)number(member(line, "fields"), "lost");
	else if (strcmp(event, "reading_gap") == 0)
		totals->missed_readings += (uint64_t)number(member(line, "fields"), "lost");
	else
		totals->events++;
}

/* By counting its lines. It states no duration. */
static struct kes_totals totals_of_report(const struct trial *trial)
{
	struct kes_error err;
	KES_AUTO(output) struct kes_output output = { .fd = -1 };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(report) struct kes_report *report = NULL;
	assert_ok(kes_reader_open(trial->capture, NULL, &reader, &err));
	assert_ok(kes_report_new(reader, &(struct kes_report_options){ &output, NULL, true }, &report, &err));
	while (kes_report_gather(report, &err) > 0)
		;
	struct kes_totals totals = { .duration_ns = trial->truth.duration_ns };
	for (struct kes_str rest = kes_buf_str(&output.text); rest.size;) {
		const struct kes_str text = kes_str_cut(&rest, '\n');
		cJSON *line = cJSON_ParseWithLength(text.at, text.size);
		assert_non_null(line);
		count_line(line, &totals);
		cJSON_Delete(line);
	}
	return totals;
}

static void check_counts(const struct trial *trial)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf file = { 0 };
	KES_AUTO(capture) struct kes_capture *exported = NULL;
	expect_totals(trial, "a total of summary", totals_of_summary(trial->summary));
	expect_totals(trial, "a total of info", totals_of_info(trial->capture));
	expect_totals(trial, "a total of report", totals_of_report(trial));
	expect_totals(trial, "a total of the Perfetto export",
		      kes_test_export(trial->capture, kes_export_perfetto, &file));
	expect_totals(trial, "a total of the trace.dat export",
		      kes_test_export(trial->capture, kes_export_dat, &file));
	assert_ok(kes_test_open(kes_buf_str(&file), &exported, &err));
	expect_totals(trial, "a total of that file's info", totals_of_info(exported));
	cJSON *summary = summary_of(exported);
	expect_totals(trial, "a total of that file's summary", totals_of_summary(summary));
	cJSON_Delete(summary);
}

TEST(every_view_has_the_true_duration_and_counts)
{
	for_each_trial(check_counts);
}

RUN_TESTS(T(no_figure_is_further_from_the_truth_than_the_unknown_time_allows),
	  T(an_exported_trace_dat_claims_no_more_than_its_capture), T(what_no_loss_hides_is_known),
	  T(every_view_has_the_true_duration_and_counts))
