/* The summaries of a live session's intervals, on made-up sessions that are fed frame by frame. */
#include <cjson/cJSON.h>
#include <signal.h>

#include "analysis/live/intervals.h"
#include "analysis/live/snapshot.h"
#include "support/board_model.h"
#include "support/summarized.h"

KES_DEFINE_AUTO(cjson, cJSON, cJSON_Delete)

/* Each summary that came, as JSON; and how many had come before the session's end. */
struct watched {
	cJSON *last, *all;
	int early;
};

static void kes_auto_watched(struct watched *watched)
{
	cJSON_Delete(watched->last);
	cJSON_Delete(watched->all);
}

static int write_json(void *context, struct kes_summary *summary, int fd, struct kes_error *err)
{
	(void)context;
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	return kes_summary_write_json(summary, &output, err);
}

static int keep(void *context, struct kes_str last, struct kes_str all, struct kes_error *err)
{
	(void)err;
	struct watched *watched = context;
	assert_true(!last.size ||
		    cJSON_AddItemToArray(watched->last, cJSON_ParseWithLength(last.at, last.size)));
	assert_true(cJSON_AddItemToArray(watched->all, cJSON_ParseWithLength(all.at, all.size)));
	return 0;
}

/* With @is_behind, nothing is read until every frame has come. */
static struct watched watch(const struct kes_test_recording *recording, uint64_t interval_ns, bool is_behind)
{
	struct kes_error err;
	struct watched watched = { cJSON_CreateArray(), cJSON_CreateArray(), 0 };
	KES_AUTO(test_opened) struct kes_test_opened live = { 0 };
	KES_AUTO(intervals) struct kes_intervals *intervals = NULL;
	assert_ok(kes_capture_new(&live.capture, &err));
	assert_ok(kes_timeline_open_reader(live.capture, &KES_FILTER_INIT, KES_READER_OPTIONS_INIT,
					   &live.reader, &err));
	const struct kes_intervals_options options = { interval_ns, 5,        true,       true, true,
						       is_behind,   &watched, write_json, keep };
	assert_ok(kes_intervals_new(live.reader, &options, &intervals, &err));
	const struct kes_buf *bytes = &recording->capture.bytes;
	struct kes_frame frame;
	for (size_t at = KES_CAPTURE_HEADER_SIZE; at < bytes->size;
	     at += KES_FRAME_HEADER_SIZE + frame.body_size) {
		assert_true(kes_frame_header_parse(bytes->data + at, &frame));
		frame.body = bytes->data + at + KES_FRAME_HEADER_SIZE;
		assert_ok(kes_reader_feed(live.reader, &frame, &err));
		assert_ok(is_behind ? 0 : kes_intervals_advance(intervals, &err));
	}
	watched.early = cJSON_GetArraySize(watched.last);
	assert_ok(kes_reader_end_feed(live.reader, &err));
	assert_ok(kes_intervals_advance(intervals, &err));
	return watched;
}

static uint64_t number_of(const cJSON *object, const char *key)
{
	const cJSON *item = cJSON_GetObjectItem(object, key);
	assert_true(cJSON_IsNumber(item));
	return (uint64_t)item->valuedouble;
}

/* Of the row whose @key is @value; 0 if there is none. */
static uint64_t figure(const cJSON *summary, const char *table, const char *key, uint64_t value,
		       const char *column)
{
	const cJSON *row;
	cJSON_ArrayForEach(row, cJSON_GetObjectItem(summary, table)) if (number_of(row, key) ==
									 value) return number_of(row, column);
	return 0;
}

static uint64_t cpu_ns(const cJSON *summaries, int index, uint32_t pid)
{
	return figure(cJSON_GetArrayItem(summaries, index), "tasks", "pid", pid, "cpu_ns");
}

static void flush_each_100(struct kes_test_recording *recording, uint64_t from, uint64_t to)
{
	for (uint64_t time = from; time <= to; time += 100)
		kes_test_recording_flush(recording, time);
}

TEST(a_run_and_a_wait_are_shared_out_among_intervals_that_have_no_event)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { .started_ns = 1000, .end_ns = 5500 };
	kes_test_recording_begin(&recording);
	kes_test_switch(&recording, 0, 1000, KES_TEST_RUNNABLE, 19);
	kes_test_switch(&recording, 0, 1100, KES_TEST_ASLEEP, 9);
	kes_test_wake(&recording, 0, 1500, 19);
	flush_each_100(&recording, 1500, 4200);
	kes_test_switch(&recording, 0, 4203, KES_TEST_ASLEEP, 19);
	flush_each_100(&recording, 4300, 5400);
	kes_test_recording_end(&recording);

	// The intervals are 1000 to 2000, 2001 to 3001, 3002 to 4002, 4003 to 5003, and the rest.
	// A wait is shown with its length so far.
	KES_AUTO(watched) struct watched watched = watch(&recording, 1000, false);
	assert_int_equal(watched.early, 4);
	assert_int_equal(cJSON_GetArraySize(watched.last), 5);
	static const uint64_t of_9[] = { 900, 1000, 1000, 200, 0 }, of_19[] = { 100, 0, 0, 800, 496 },
			      waited[] = { 500, 1501, 2502, 2703, 0 },
			      all_of_9[] = { 900, 1901, 2902, 3103, 3103 };
	for (int i = 0; i < 5; i++) {
		const cJSON *last = cJSON_GetArrayItem(watched.last, i);
		assert_int_equal(number_of(last, "duration_ns"), i < 4 ? 1000 : 496);
		assert_int_equal(cpu_ns(watched.last, i, 9), of_9[i]);
		assert_int_equal(cpu_ns(watched.last, i, 19), of_19[i]);
		assert_int_equal(figure(last, "wakeups", "pid", 19, "worst_ns"), waited[i]);
		assert_int_equal(figure(last, "cpus", "cpu", 0, "unknown_ns"), 0);
		assert_int_equal(cpu_ns(watched.all, i, 9), all_of_9[i]);
	}
	const cJSON *whole = cJSON_GetArrayItem(watched.all, 4);
	assert_int_equal(figure(whole, "wakeups", "pid", 19, "worst_ns"), 4203 - 1500);
	assert_int_equal(figure(whole, "wakeups", "pid", 19, "count"), 1);
}

TEST(a_gap_that_ends_after_an_interval_is_not_known_within_it)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { .started_ns = 1000, .end_ns = 3500 };
	kes_test_recording_begin(&recording);
	kes_test_switch(&recording, 0, 1000, KES_TEST_RUNNABLE, 9);
	kes_test_wake(&recording, 0, 1300, 19);
	kes_test_recording_flush(&recording, 1400);
	kes_test_lose(&recording, 0, 7);
	kes_test_switch(&recording, 0, 2500, KES_TEST_ASLEEP, 19);
	// The watermark lags behind the pages, as a device's does.
	flush_each_100(&recording, 2100, 3400);
	kes_test_recording_end(&recording);

	KES_AUTO(watched) struct watched watched = watch(&recording, 1000, false);
	assert_int_equal(cpu_ns(watched.last, 0, 9), 300);
	assert_int_equal(cpu_ns(watched.all, 0, 9), 300);
	assert_int_equal(figure(cJSON_GetArrayItem(watched.last, 0), "cpus", "cpu", 0, "unknown_ns"), 700);
	assert_int_equal(number_of(cJSON_GetObjectItem(cJSON_GetArrayItem(watched.all, 2), "lost"), "events"),
			 7);
}

TEST(the_intervals_of_a_modelled_board_add_up_to_the_truth)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
	const struct kes_model_truth truth = kes_model_record(&recording, 0, 1);
	KES_AUTO(watched) struct watched watched = watch(&recording, truth.duration_ns / 7, false);
	const int count = cJSON_GetArraySize(watched.last);
	assert_int_equal(count, 7);
	for (uint32_t thread = 0; thread < KES_MODEL_THREADS; thread++) {
		uint64_t sum_ns = 0;
		for (int i = 0; i < count; i++)
			sum_ns += cpu_ns(watched.last, i, KES_MODEL_FIRST_PID + thread);
		const uint64_t all_ns = cpu_ns(watched.all, count - 1, KES_MODEL_FIRST_PID + thread);
		// A nanosecond lies between two intervals. The truth counts whole ticks, of which a switch
		// takes a few.
		assert_in_range(all_ns - sum_ns, 0, count - 1);
		assert_int_equal((all_ns + 500) / 1000, truth.threads[thread].cpu_ns / 1000);
	}
	uint64_t events = 0, samples = 0;
	for (int i = 0; i < count; i++) {
		events += number_of(cJSON_GetArrayItem(watched.last, i), "events");
		samples += number_of(cJSON_GetArrayItem(watched.last, i), "samples");
	}
	assert_int_equal(events, truth.events);
	assert_int_equal(samples, truth.samples);
}

static cJSON *summary_of_file(const struct kes_test_recording *recording, uint64_t from, uint64_t to)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = { .from = from, .to = to };
	KES_AUTO(test_opened) struct kes_test_opened file = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_ok(kes_test_open(kes_buf_str(&recording->capture.bytes), &file.capture, &err));
	assert_ok(
		kes_timeline_open_reader(file.capture, &filter, KES_READER_OPTIONS_INIT, &file.reader, &err));
	kes_test_write_summary(
		file.reader,
		(struct kes_summary_options){ .filter = &filter, .top = 5, .keeps_all_rows = true }, false,
		&text);
	return cJSON_Parse(kes_buf_text(&text));
}

static void assert_same_member(const cJSON *got, const cJSON *wanted, const char *key)
{
	KES_AUTO(free) char *got_text = cJSON_PrintUnformatted(cJSON_GetObjectItem(got, key));
	KES_AUTO(free) char *wanted_text = cJSON_PrintUnformatted(cJSON_GetObjectItem(wanted, key));
	assert_non_null(wanted_text);
	assert_string_equal(got_text, wanted_text);
}

TEST(each_interval_is_what_the_file_gives_for_its_times)
{
	static const uint32_t flaws[] = { 0,
					  KES_MODEL_LOST_EVENTS,
					  KES_MODEL_LOST_SAMPLES | KES_MODEL_NO_SWITCHES,
					  KES_MODEL_CHOSEN_TASKS,
					  KES_MODEL_CHOSEN_CPUS,
					  KES_MODEL_SUSPEND };
	static const char *const keys[] = { "duration_ns", "events",     "samples",       "cpus",
					    "tasks",       "interrupts", "hot_functions", "counters" };
	for (size_t i = 0; i < KES_COUNT(flaws); i++) {
		KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
		const struct kes_model_truth truth = kes_model_record(&recording, flaws[i], 2 + i);
		KES_AUTO(watched) struct watched watched = watch(&recording, truth.duration_ns / 5, false);
		assert_in_range(cJSON_GetArraySize(watched.last), 4, 5);
		for (int at = 1; at < cJSON_GetArraySize(watched.last); at++) {
			const cJSON *live = cJSON_GetArrayItem(watched.last, at);
			KES_AUTO(cjson)
			cJSON *file = summary_of_file(&recording, number_of(live, "from_ns"),
						      number_of(live, "to_ns"));
			for (size_t key = 0; key < KES_COUNT(keys); key++)
				assert_same_member(live, file, keys[key]);
		}
	}
}

TEST(a_screen_that_is_behind_gets_only_the_newest_intervals)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
	const struct kes_model_truth truth = kes_model_record(&recording, 0, 1);
	KES_AUTO(watched) struct watched watched = watch(&recording, truth.duration_ns / 20, true);
	assert_in_range(cJSON_GetArraySize(watched.all), 1, 2);
	assert_int_equal(
		number_of(cJSON_GetArrayItem(watched.all, cJSON_GetArraySize(watched.all) - 1), "events"),
		truth.events);
}

static int fail_in_snapshot(void *context, int fd, struct kes_error *err)
{
	kes_fd_write_all(fd, "half", 4);
	if (context)
		raise(SIGKILL);
	return kes_fail(err, -ERANGE, "the reason");
}

TEST(a_snapshot_that_fails_or_dies_says_why)
{
	struct kes_error err;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	assert_int_equal(kes_snapshot(fail_in_snapshot, NULL, &text, &err), -ERANGE);
	assert_string_equal(err.text, "the reason");
	assert_int_equal(kes_snapshot(fail_in_snapshot, &text, &text, &err), -ECHILD);
	assert_has(err.text, "Killed");
}

RUN_TESTS(T(a_run_and_a_wait_are_shared_out_among_intervals_that_have_no_event),
	  T(a_gap_that_ends_after_an_interval_is_not_known_within_it),
	  T(the_intervals_of_a_modelled_board_add_up_to_the_truth),
	  T(each_interval_is_what_the_file_gives_for_its_times),
	  T(a_screen_that_is_behind_gets_only_the_newest_intervals),
	  T(a_snapshot_that_fails_or_dies_says_why))
