/* The viewer's tracks, of small scenes whose every item is written out. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/protobuf.h"
#include "logs.pb-c.h"
#include "support/heap.h"
#include "support/indexed.h"
#include "support/system_calls.h"

/* Each scene's first record is at 0. */
#define AT(us) (UINT64_C(5000000000) + UINT64_C(1000) * (us))

static void add_item(struct kes_test_index *test, const cJSON *lane, int i)
{
	const char *waker = kes_test_name_in(test, lane, "waker_name", i);
	const double from = kes_test_cell(lane, "from", i), to = kes_test_cell(lane, "to", i);
	const uint32_t flags = (uint32_t)kes_test_cell(lane, "flags", i);
	kes_buf_printf(&test->text, "%s%g", i ? ", " : "", from / 1000);
	if (to > from)
		kes_buf_printf(&test->text, "-%g", to / 1000);
	if (kes_test_member(lane, "value"))
		kes_buf_printf(&test->text, " =%g", kes_test_cell(lane, "value", i));
	else
		kes_buf_printf(&test->text, " %s", kes_test_name_in(test, lane, "name", i));
	kes_buf_printf(&test->text, "%s%s%s", flags & 1 ? "?" : "", flags & 2 ? "..." : "",
		       flags & 4 ? "!" : "");
	if (waker)
		kes_buf_printf(&test->text, " by %s at %g", waker,
			       kes_test_cell(lane, "waker_time", i) / 1000);
}

/* In microseconds, with a bar between lanes. An item's flags follow its name: "?", "..." and "!". */
static const char *text_of(struct kes_test_index *test, const cJSON *track)
{
	assert_non_null(track);
	test->text.size = 0;
	for (const cJSON *lane = NULL; (lane = kes_test_next_lane(test, track, lane));) {
		kes_buf_add_text(&test->text, test->text.size ? " | " : "");
		for (int i = 0; i < kes_test_lane_size(lane); i++)
			add_item(test, lane, i);
	}
	return kes_buf_text(&test->text);
}

#define assert_track(test, name, wanted)                                                                     \
	assert_string_equal(text_of(test, kes_test_track(test, name)), wanted)

/* The functions of the stack that an item of the track's first lane has in @column. */
static const char *stack_of(struct kes_test_index *test, const char *track, const char *column, int row)
{
	char key[16];
	snprintf(key, sizeof(key), "%.0f",
		 kes_test_cell(kes_test_next_lane(test, kes_test_track(test, track), NULL), column, row));
	const cJSON *frames = kes_test_member(kes_test_member(test->stacks, "stacks"), key);
	test->text.size = 0;
	for (const cJSON *frame = frames ? frames->child : NULL; frame; frame = frame->next)
		kes_buf_printf(&test->text, "%s (%s) ", kes_test_text_of(frame, "function"),
			       kes_test_text_of(frame, "origin"));
	return kes_buf_text(&test->text);
}

static const char *listed(struct kes_test_index *test)
{
	test->text.size = 0;
	for (const cJSON *track = kes_test_member(test->tracks, "tracks")->child; track; track = track->next)
		kes_buf_printf(&test->text, "%s/%s (%s); ", kes_test_text_of(track, "group"),
			       kes_test_text_of(track, "name"), kes_test_text_of(track, "kind"));
	return kes_buf_text(&test->text);
}

static const char *first_warning(const struct kes_test_index *test)
{
	const cJSON *warnings = kes_test_member(test->state, "warnings");
	return warnings->child ? cJSON_GetStringValue(warnings->child) : "";
}

static void begin(struct kes_test_recording *recording)
{
	*recording =
		(struct kes_test_recording){ .has_exact_names = true, .functions = 100, .has_timers = true };
	kes_test_recording_begin(recording);
	kes_test_name(recording, 200, 0, "app");
	kes_test_name(recording, 201, 0, "db");
}

static void end_and_index(struct kes_test_recording *recording, struct kes_test_index *test)
{
	kes_test_recording_end(recording);
	kes_test_index_open(test, kes_buf_str(&recording->capture.bytes));
	kes_test_index_run(test);
}

static void add_stack(struct kes_test_recording *recording, uint32_t cpu, uint64_t time, uint32_t function)
{
	kes_test_event(recording, cpu, time, KES_TEST_STACK,
		       (uint32_t[KES_TEST_WORDS]){ 1, (uint32_t)KES_TEST_FUNCTION(function) + 8 });
}

/* app sleeps from 10 to 30, when db wakes it from the other CPU. It runs again from 40. */
static void add_sleep(struct kes_test_recording *recording)
{
	kes_test_switch(recording, 0, AT(0), KES_TEST_RUNNABLE, 200);
	kes_test_switch(recording, 1, AT(0), KES_TEST_RUNNABLE, 0);
	kes_test_switch(recording, 1, AT(5), KES_TEST_RUNNABLE, 201);
	kes_test_switch(recording, 0, AT(10), KES_TEST_ASLEEP, 0);
	recording->cpus[0].running = 200;
	add_stack(recording, 0, AT(10), 7);
	recording->cpus[0].running = 0;
}

static void add_wake_up(struct kes_test_recording *recording)
{
	kes_test_wake(recording, 1, AT(30), 200);
	add_stack(recording, 1, AT(30), 9);
	kes_test_switch(recording, 0, AT(40), KES_TEST_RUNNABLE, 200);
	kes_test_switch(recording, 1, AT(60), KES_TEST_RUNNABLE, 0);
	kes_test_switch(recording, 0, AT(70), KES_TEST_DEAD, 0);
	kes_test_switch(recording, 1, AT(90), KES_TEST_RUNNABLE, 201);
}

static void assert_whole_sleep(struct kes_test_index *test)
{
	assert_string_equal(listed(test), "CPUs/CPU 0 (cpu); CPUs/CPU 1 (cpu); db 201/db 201 (thread); "
					  "app 200/app 200 (thread); ");
	assert_track(test, "CPU 0", "0-10 app, 40-70 app");
	assert_track(test, "CPU 1", "5-60 db");
	assert_track(test, "app 200",
		     "0-10 Running, 10-30 Sleeping by db at 30, 30-40 Runnable by db at 30, 40-70 Running");
	assert_track(test, "db 201", "0-5 not known?, 5-60 Running, 60-90 Preempted");
	assert_string_equal(stack_of(test, "app 200", "stack", 1), "f7 (kernel) app (task) ");
	assert_string_equal(stack_of(test, "app 200", "waker_stack", 1), "f9 (kernel) db (task) ");
	assert_string_equal(kes_test_text_of(test->state, "origin_ns"), "5000000000");
	assert_true(cJSON_IsTrue(kes_test_member(test->state, "is_indexed")));
}

#define SCENE(recording, test)                                                                               \
	KES_AUTO(test_recording) struct kes_test_recording recording;                                        \
	KES_AUTO(test_index) struct kes_test_index test = KES_TEST_INDEX_INIT;                               \
	begin(&(recording))

TEST(a_sleep_has_its_stack_and_its_waker)
{
	SCENE(recording, test);
	add_sleep(&recording);
	add_wake_up(&recording);
	end_and_index(&recording, &test);
	assert_whole_sleep(&test);
}

TEST(wake_ups_have_a_track_only_where_no_switch_was_recorded)
{
	for (int has_switch = 0; has_switch < 2; has_switch++) {
		SCENE(recording, test);
		kes_test_wake(&recording, 0, AT(0), 200);
		if (has_switch)
			kes_test_switch(&recording, 0, AT(5), KES_TEST_RUNNABLE, 200);
		end_and_index(&recording, &test);
		assert_string_equal(listed(&test), has_switch ? "CPUs/CPU 0 (cpu); app 200/app 200 (thread); "
							      : "CPUs/CPU 0 wake-ups (events); ");
	}
}

TEST(merged_items_say_how_many_they_are_and_what_they_cover)
{
	SCENE(recording, test);
	add_sleep(&recording);
	add_wake_up(&recording);
	end_and_index(&recording, &test);
	kes_test_index_ask(&test, 100000);
	assert_track(&test, "app 200", "0-70 Running");
	assert_track(&test, "db 201", "0-90 Running?");
	const cJSON *lane = kes_test_next_lane(&test, kes_test_track(&test, "app 200"), NULL);
	assert_true(kes_test_cell(lane, "count", 0) == 4 && kes_test_cell(lane, "load", 0) == 0.571);
}

TEST(a_span_starts_the_tracks_at_its_own_start)
{
	SCENE(recording, test);
	add_sleep(&recording);
	add_wake_up(&recording);
	test.filter.from = AT(20);
	test.filter.to = AT(50);
	end_and_index(&recording, &test);
	assert_string_equal(kes_test_text_of(test.state, "origin_ns"), "5000020000");
	assert_track(&test, "app 200",
		     "0-10 Sleeping by db at 10, 10-20 Runnable by db at 10, 20-30 Running");
	assert_track(&test, "CPU 1", "0-30 db");
}

/* Gives the live reader the frames from *@fed on. */
static void feed(struct kes_test_index *test, const struct kes_test_recording *recording, size_t *fed)
{
	struct kes_error err;
	const struct kes_buf *bytes = &recording->capture.bytes;
	for (*fed = KES_MAX(*fed, KES_CAPTURE_HEADER_SIZE); *fed < bytes->size;) {
		struct kes_frame frame;
		assert_true(kes_frame_header_parse(bytes->data + *fed, &frame));
		frame.body = bytes->data + *fed + KES_FRAME_HEADER_SIZE;
		*fed += KES_FRAME_HEADER_SIZE + frame.body_size;
		kes_index_lock(test->index);
		assert_ok(kes_reader_feed(test->reader, &frame, &err));
		kes_index_unlock(test->index);
	}
	kes_test_index_run(test);
}

TEST(a_live_session_shows_what_is_under_way_and_ends_as_its_file_does)
{
	struct kes_error err;
	size_t fed = 0;
	SCENE(recording, test);
	kes_test_index_open(&test, kes_str_of(""));
	kes_test_index_run(&test);
	assert_string_equal(listed(&test), "");
	add_sleep(&recording);
	kes_test_recording_flush(&recording, AT(20));
	feed(&test, &recording, &fed);
	assert_track(&test, "app 200", "0-10 Running, 10-20 Sleeping...");
	assert_track(&test, "db 201", "0-5 not known?, 5-20 Running...");
	assert_track(&test, "CPU 0", "0-10 app");
	assert_track(&test, "CPU 1", "5-20 db...");
	assert_string_equal(stack_of(&test, "app 200", "stack", 1), "f7 (kernel) app (task) ");
	kes_test_recording_flush(&recording, AT(25));
	feed(&test, &recording, &fed);
	assert_track(&test, "app 200", "0-10 Running, 10-25 Sleeping...");
	assert_true(kes_test_number_of(test.state, "end") == 25000);
	assert_true(cJSON_IsFalse(kes_test_member(test.state, "is_indexed")));
	add_wake_up(&recording);
	kes_test_recording_end(&recording);
	feed(&test, &recording, &fed);
	assert_ok(kes_reader_end_feed(test.reader, &err));
	kes_test_index_run(&test);
	assert_whole_sleep(&test);
}

TEST(a_live_session_shows_open_slices_and_no_sleep_across_a_loss)
{
	size_t fed = 0;
	SCENE(recording, test);
	kes_test_index_open(&test, kes_str_of(""));
	add_sleep(&recording);
	kes_test_marker(&recording, 1, AT(12), "B|201|query");
	kes_test_event(&recording, 1, AT(14), KES_TEST_IRQ_ENTRY, (uint32_t[KES_TEST_WORDS]){ 3, 'a' });
	kes_test_event(&recording, 1, AT(15), KES_TEST_IRQ_EXIT, (uint32_t[KES_TEST_WORDS]){ 3, 1 });
	kes_test_event(&recording, 1, AT(18), KES_TEST_IRQ_ENTRY, (uint32_t[KES_TEST_WORDS]){ 3, 'a' });
	kes_test_recording_flush(&recording, AT(20));
	feed(&test, &recording, &fed);
	assert_track(&test, "db 201 slices", "12-20 query...");
	assert_track(&test, "CPU 1 interrupts", "14-15 irq a, 18-20 irq a...");
	kes_test_lose(&recording, 1, 12);
	kes_test_marker(&recording, 1, AT(50), "E|201");
	kes_test_recording_flush(&recording, AT(60));
	feed(&test, &recording, &fed);
	assert_track(&test, "app 200", "0-10 Running, 10-60 not known?");
	assert_track(&test, "CPU 1", "5-18 db, 18-50 not known?, 50-60 db...");
	assert_track(&test, "LOST on CPU 1", "18-50 12 events lost?");
	assert_track(&test, "CPU 1 interrupts", "18-50 not known? | 14-15 irq a, 18 irq a...");
	assert_track(&test, "db 201 slices", "12 query...");
	assert_track(&test, "db 201 lost slices", "12-50 not known?");
}

TEST(slices_nest_or_take_free_lanes_and_other_markers_are_instants_or_values)
{
	static const char *const markers[] = { "B|200|frame",  "B|200|draw",    "S|200|load|1",
					       "S|200|load|2", "E|200",         "F|200|load|1",
					       "C|200|fps|60", "E|200",         "S|200|load|3",
					       "F|200|load|2", "C|200|fps|0.5", "<b>hello" };
	SCENE(recording, test);
	kes_test_switch(&recording, 0, AT(0), KES_TEST_RUNNABLE, 200);
	for (uint32_t i = 0; i < KES_COUNT(markers); i++)
		kes_test_marker(&recording, 0, AT(i + 1), markers[i]);
	kes_test_event(&recording, 0, AT(13), KES_TEST_TIMER_CANCEL, (uint32_t[KES_TEST_WORDS]){ 1 });
	add_stack(&recording, 0, AT(13), 4);
	kes_test_event(&recording, 0, AT(14), KES_TEST_TIMER_CANCEL, (uint32_t[KES_TEST_WORDS]){ 1 });
	kes_test_switch(&recording, 0, AT(15), KES_TEST_ASLEEP, 0);
	add_stack(&recording, 0, AT(15), 5);
	end_and_index(&recording, &test);
	assert_track(&test, "app 200 slices", "1-8 frame | 2-5 draw");
	assert_track(&test, "load", "3-6 load, 9-15 load... | 4-10 load");
	assert_track(&test, "fps", "7 =60, 11 =0.5");
	assert_track(&test, "app 200 events", "12 <b>hello, 13 hrtimer_cancel, 14 hrtimer_cancel");
	assert_string_equal(stack_of(&test, "app 200 events", "stack", 1),
			    "hrtimer_cancel (note) f4 (kernel) app (task) ");
	assert_string_equal(stack_of(&test, "app 200 events", "stack", 2), "");
	assert_string_equal(kes_test_text_of(kes_test_track(&test, "fps"), "group"), "app 200");
}

TEST(calls_that_lie_too_deep_are_left_out_and_counted)
{
	SCENE(recording, test);
	kes_test_switch(&recording, 0, AT(0), KES_TEST_RUNNABLE, 200);
	for (uint32_t i = 0; i < 200; i++) {
		const uint32_t depth = i < 100 ? i : 199 - i;
		kes_test_event(&recording, 0, AT(i + 1), i < 100 ? KES_TEST_CALL : KES_TEST_RETURN,
			       (uint32_t[KES_TEST_WORDS]){ (uint32_t)KES_TEST_FUNCTION(depth), depth });
	}
	end_and_index(&recording, &test);
	const cJSON *track = kes_test_track(&test, "app 200 calls");
	assert_true(kes_test_number_of(track, "lanes") == 64);
	assert_has(text_of(&test, track), "1-200 f0 | 2-199 f1 | ");
	assert_has(text_of(&test, track), " | 64-137 f63");
	assert_has(first_warning(&test), "leaves out 36 items that would lie more than 64 deep");
}

TEST(a_system_call_says_whether_it_failed_or_never_returned)
{
	KES_AUTO(test_calls) struct kes_test_calls calls = { .io = true };
	KES_AUTO(test_index) struct kes_test_index test = KES_TEST_INDEX_INIT;
	kes_test_calls_begin(&calls);
	kes_test_name(&calls.recording, 200, 0, "app");
	kes_test_run(&calls, 200);
	kes_test_call(&calls, KES_TEST_WRITE, 5, 1);
	kes_test_call(&calls, KES_TEST_CLOSE, -EBADF, 9);
	kes_test_enter(&calls, KES_TEST_READ, (uint32_t[6]){ 0 });
	kes_test_sleep(&calls, 0);
	end_and_index(&calls.recording, &test);
	assert_track(&test, "app 200 system calls", "1-2 write, 3-4 close!, 5-6 read...");
	assert_null(kes_test_track(&test, "app 200 events"));
}

static void add_log_line(struct kes_test_recording *recording, uint64_t time, uint32_t level,
			 const char *message)
{
	Kestrace__LogLines__Line line = KESTRACE__LOG_LINES__LINE__INIT, *lines[] = { &line };
	KES_SET(&line, time_ns, time);
	KES_SET(&line, level, level);
	KES_SET(&line, origin, kes_message_bytes(kes_str_of("syslog")));
	KES_SET(&line, message, kes_message_bytes(kes_str_of(message)));
	Kestrace__LogLines packet = KESTRACE__LOG_LINES__INIT;
	packet.n_lines = 1;
	packet.lines = lines;
	kes_test_data(recording, time, KES_PACKET(LOG_LINES, log_lines, &packet));
}

TEST(samples_counters_heaps_logs_and_the_trigger_have_tracks)
{
	SCENE(recording, test);
	recording.started_ns = AT(0);
	recording.end_ns = AT(100);
	add_log_line(&recording, AT(0) - 1000000, KES_LEVEL_INFO, "before the session");
	add_log_line(&recording, AT(1), KES_LEVEL_INFO, "up\x1b[2J");
	add_log_line(&recording, AT(2), KES_LEVEL_ERR, "down");
	kes_test_samples(&recording,
			 (struct kes_test_sample[]){ { AT(10), 0, 200, 2, (uint32_t[]){ 1, 2 } },
						     { AT(20), 0, 0, 1, (uint32_t[]){ 3 } } },
			 2);
	kes_test_sample_gap(&recording, 0, AT(30), 4);
	kes_test_samples(&recording, &(struct kes_test_sample){ AT(40), 0, 201, 1, (uint32_t[]){ 5 } }, 1);
	kes_test_sample_gap(&recording, 1, AT(45), 0);
	kes_test_counter(&recording, AT(50), "load", "%", 12.5);
	struct kes_test_heap heap = { &recording, .number = 1, .pid = 200, .since_ns = AT(0) };
	kes_test_allocate(&heap, 1, 4096, 0);
	kes_test_heap_send(&heap, AT(60), KES_TEST_CHANGED);
	kes_test_heap_send(&heap, AT(70), KES_TEST_ENDED);
	Kestrace__Trigger trigger = KESTRACE__TRIGGER__INIT;
	KES_SET(&trigger, time_ns, AT(80));
	trigger.cause = kes_message_text("late");
	kes_test_state(&recording, KES_PACKET(TRIGGER, trigger, &trigger));
	end_and_index(&recording, &test);
	assert_track(&test, "syslog", "1 up\\x1b[2J, 2 down!");
	assert_track(&test, "CPU 0 samples", "10 f2, 20-40 not known?, 40 f5");
	assert_string_equal(stack_of(&test, "app 200 samples", "stack", 0),
			    "f2 (kernel) f1 (kernel) app (task) ");
	assert_track(&test, "LOST on CPU 0", "30 4 samples lost?");
	assert_track(&test, "Sampling pauses, CPU 1", "45 sampling paused");
	assert_string_equal(kes_test_text_of(kes_test_track(&test, "Sampling pauses, CPU 1"), "kind"),
			    "events");
	assert_track(&test, "load", "50 =12.5");
	assert_string_equal(kes_test_text_of(kes_test_track(&test, "load"), "unit"), "%");
	assert_track(&test, "app 200 live heap", "60 =4096, 70 =4096, 70 =0");
	assert_track(&test, "Trigger", "80 late");
	assert_null(kes_test_track(&test, "CPU 0"));
}

/* It is forked at @from, runs for @ns under @name, and dies. */
static void add_process(struct kes_test_recording *recording, uint32_t pid, const char *name, uint64_t from,
			uint64_t ns)
{
	kes_test_name(recording, pid, from, NULL);
	kes_test_switch(recording, 0, from, KES_TEST_RUNNABLE, pid);
	kes_test_name(recording, pid, from + 1, name);
	kes_test_switch(recording, 0, from + ns, KES_TEST_DEAD, 0);
}

TEST(a_pid_that_is_used_again_gets_a_track_of_its_own)
{
	SCENE(recording, test);
	add_process(&recording, 300, "sed", AT(0), 10000);
	add_process(&recording, 300, "grep", AT(20), 5000);
	end_and_index(&recording, &test);
	assert_track(&test, "sed 300", "0-10 Running");
	assert_track(&test, "grep 300", "20-25 Running");
	assert_track(&test, "CPU 0", "0-10 sed, 20-25 grep");
}

TEST(of_very_many_threads_the_busiest_are_listed_and_the_cpu_has_all)
{
	enum {
		THREADS = 20000
	};
	SCENE(recording, test);
	for (uint32_t i = 0; i < THREADS; i++) {
		add_process(&recording, 1000 + i, "sed", AT(UINT64_C(10) * i),
			    i % 5 == 3 ? 9000 : 2000 + i % 7);
		if (i % 1000 == 999)
			kes_test_recording_flush(&recording, AT(10 * i + 9));
	}
	end_and_index(&recording, &test);
	int threads = 0;
	for (const cJSON *track = kes_test_member(test.tracks, "tracks")->child; track; track = track->next) {
		if (!kes_test_member(track, "pid"))
			continue;
		threads++;
		assert_true(kes_test_number_of(track, "busy_ns") == 9000);
	}
	assert_int_equal(threads, THREADS / 5);
	assert_track(&test, "sed 1003", "30-39 Running");
	assert_int_equal(kes_test_lane_size(kes_test_next_lane(&test, kes_test_track(&test, "CPU 0"), NULL)),
			 THREADS);
	assert_has(first_warning(&test),
		   "of the threads' 20000 tracks, the timeline has the 4000 of the busiest");

	// A page may still ask for one that is no longer listed.
	struct kes_error err;
	struct kes_json json = { .out = &test.text };
	struct kes_index_window window = { .to = UINT64_MAX, .tracks = (uint32_t[]){ 1 }, .track_count = 1 };
	test.text.size = 0;
	assert_ok(kes_index_items_json(test.index, &window, &json, NULL, &err));
	assert_has(kes_buf_text(&test.text), "\"lanes\":[]");
	window.tracks = (uint32_t[]){ 2 * THREADS };
	assert_refused(kes_index_items_json(test.index, &window, &json, NULL, &err),
		       "there is no track 40000");
	assert_refused(kes_index_stacks_json(test.index, (uint32_t[]){ 7 }, 1, &json, NULL, &err),
		       "there is no stack 7");
}

enum {
	TURNS = 100000
};

/* app and db take turns of 10 us on CPU 0. The index of that is too large for memory alone. */
static void open_turns(struct kes_test_recording *recording, struct kes_test_index *test)
{
	for (uint32_t i = 0; i <= TURNS; i++) {
		kes_test_switch(recording, 0, AT(UINT64_C(10) * i), KES_TEST_RUNNABLE, 200 + i % 2);
		if (i % 1000 == 999)
			kes_test_recording_flush(recording, AT(UINT64_C(10) * i));
	}
	kes_test_recording_end(recording);
	kes_test_index_open(test, kes_buf_str(&recording->capture.bytes));
}

static void *advance_to_end(void *index)
{
	struct kes_error err;
	while (kes_index_advance(index, &err) > 0)
		;
	return NULL;
}

/* The CPU is never idle, so its items cover all that has been indexed. */
static void assert_cpu_is_full(struct kes_test_index *test)
{
	const cJSON *lane = kes_test_next_lane(test, kes_test_track(test, "CPU 0"), NULL);
	double until = 0;
	for (int i = 0; i < kes_test_lane_size(lane); i++) {
		assert_true(kes_test_cell(lane, "from", i) == until && kes_test_cell(lane, "load", i) == 1);
		until = kes_test_cell(lane, "to", i);
	}
	assert_true(until > 0 && until >= kes_test_number_of(test->state, "indexed_to"));
	assert_true(kes_test_number_of(test->state, "end") == (double)TURNS * 10000);
}

TEST(it_has_the_whole_axis_at_once_and_answers_while_it_grows)
{
	SCENE(recording, test);
	open_turns(&recording, &test);
	kes_test_index_ask(&test, 10000000);
	assert_true(kes_test_number_of(test.state, "indexed_to") < (double)TURNS * 1000);
	assert_cpu_is_full(&test);
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, advance_to_end, test.index), 0);
	while (cJSON_IsFalse(kes_test_member(test.state, "is_indexed"))) {
		kes_test_index_ask(&test, 10000000);
		assert_cpu_is_full(&test);
	}
	assert_int_equal(pthread_join(thread, NULL), 0);
}

TEST(a_file_that_cannot_grow_ends_the_indexing_with_the_cure)
{
	struct kes_error err;
	SCENE(recording, test);
	open_turns(&recording, &test);
	struct rlimit before;
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, before.rlim_max }), 0);
	advance_to_end(test.index);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_refused(kes_index_advance(test.index, &err), "TMPDIR chooses the folder");
	struct kes_json json = { .out = &test.text };
	kes_index_state_members(test.index, &json);
	assert_has(kes_buf_text(&test.text), "\"error\":\"write a temporary file (TMPDIR");
	assert_refused(
		kes_index_items_json(test.index, &(struct kes_index_window){ .to = 1000 }, &json, NULL, &err),
		"TMPDIR");
}

RUN_TESTS(T(a_sleep_has_its_stack_and_its_waker), T(wake_ups_have_a_track_only_where_no_switch_was_recorded),
	  T(merged_items_say_how_many_they_are_and_what_they_cover),
	  T(a_span_starts_the_tracks_at_its_own_start),
	  T(a_live_session_shows_what_is_under_way_and_ends_as_its_file_does),
	  T(a_live_session_shows_open_slices_and_no_sleep_across_a_loss),
	  T(slices_nest_or_take_free_lanes_and_other_markers_are_instants_or_values),
	  T(calls_that_lie_too_deep_are_left_out_and_counted),
	  T(a_system_call_says_whether_it_failed_or_never_returned),
	  T(samples_counters_heaps_logs_and_the_trigger_have_tracks),
	  T(a_pid_that_is_used_again_gets_a_track_of_its_own),
	  T(of_very_many_threads_the_busiest_are_listed_and_the_cpu_has_all),
	  T(it_has_the_whole_axis_at_once_and_answers_while_it_grows),
	  T(a_file_that_cannot_grow_ends_the_indexing_with_the_cure))
