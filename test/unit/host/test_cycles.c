/* `summary --task` of a loop that a timer drives. */
#include "support/recording.h"
#include "support/summarized.h"

enum {
	LOOP = 19,
	OTHER = 150,
	TIMER = 0x500,
	// The timers' clock is so far ahead of the events'.
	AHEAD = 700000000,
	PERIOD = 100000,
	WORK = 1000,
	LATE_CYCLE = 3,
	LATE = 50000,
};

enum variant {
	PLAIN,
	NO_TIMERS,
	NO_EXITS,
	CANCELS_FIRST,
	WRITES_MARKERS,
	LOSES_EVENTS,
	WOKEN_AFTER_THE_TIMER,
};

static void add_timer_event(struct kes_test_recording *recording, uint32_t time, enum kes_test_event id,
			    uint32_t second, uint32_t third)
{
	if (recording->has_timers)
		kes_test_event(recording, 0, time, id, (uint32_t[KES_TEST_WORDS]){ TIMER, second, third });
}

/* The loop runs at @time. It goes to sleep, and is woken at @fired. Returns when it has done its work. */
static uint32_t add_cycle(struct kes_test_recording *recording, enum variant variant, uint32_t time,
			  uint32_t due, uint32_t fired)
{
	add_timer_event(recording, time, KES_TEST_TIMER_START, 0, due + AHEAD);
	kes_test_switch(recording, 0, time, KES_TEST_ASLEEP, OTHER);
	if (variant == LOSES_EVENTS && fired > due)
		kes_test_lose(recording, 0, 5);
	if (variant == CANCELS_FIRST)
		add_timer_event(recording, fired, KES_TEST_TIMER_CANCEL, 0, 0);
	add_timer_event(recording, fired, KES_TEST_TIMER_ENTRY, fired + AHEAD, 0);
	if (variant == WOKEN_AFTER_THE_TIMER)
		add_timer_event(recording, fired, KES_TEST_TIMER_EXIT, 0, 0);
	kes_test_wake(recording, 0, fired, LOOP);
	if (variant != WOKEN_AFTER_THE_TIMER && variant != NO_EXITS)
		add_timer_event(recording, fired, KES_TEST_TIMER_EXIT, 0, 0);
	kes_test_switch(recording, 0, fired, KES_TEST_RUNNABLE, LOOP);
	if (variant == WRITES_MARKERS) {
		kes_test_marker(recording, 0, fired + 10, "B|19|step");
		kes_test_marker(recording, 0, fired + WORK, "E|19");
	}
	return fired + WORK;
}

/* One of its six cycles is woken late. */
static const char *summary_of_loop(enum variant variant, uint64_t from, uint64_t to, struct kes_buf *out)
{
	struct kes_error err;
	KES_AUTO(test_recording) struct kes_test_recording recording = { .has_timers = variant != NO_TIMERS };
	kes_test_recording_begin(&recording);
	uint32_t time = 1000;
	kes_test_switch(&recording, 0, time, KES_TEST_RUNNABLE, LOOP);
	for (uint32_t cycle = 1; cycle <= 6; cycle++)
		time = add_cycle(&recording, variant, time, cycle * PERIOD,
				 cycle * PERIOD + (cycle == LATE_CYCLE ? LATE : 0));
	kes_test_recording_end(&recording);

	KES_AUTO(filter) struct kes_filter filter = { .from = from, .to = to };
	assert_true(KES_VEC_PUSH(&filter.pids, (uint32_t)LOOP));
	KES_AUTO(test_opened) struct kes_test_opened opened = { 0 };
	assert_ok(kes_test_open(kes_buf_str(&recording.capture.bytes), &opened.capture, &err));
	assert_ok(kes_timeline_open_reader(opened.capture, &filter, KES_READER_OPTIONS_INIT, &opened.reader,
					   &err));
	return kes_test_summarize(
		opened.reader,
		(struct kes_summary_options){ .filter = &filter, .top = 1, .keeps_all_rows = true }, true,
		out);
}

TEST(a_cycle_starts_when_its_timer_was_due)
{
	static const enum variant variants[] = { PLAIN, CANCELS_FIRST, WRITES_MARKERS };
	for (size_t i = 0; i < KES_COUNT(variants); i++) {
		KES_AUTO(buf) struct kes_buf buffer = { 0 };
		const char *text = summary_of_loop(variants[i], 0, UINT64_MAX, &buffer);
		assert_has(text, "'worst':[{'from_ns':300000,'ns':51000,");
		assert_has(text, "'timer':{'late_ns':50000,'comm':'<...>','pid':150,");
		assert_null(strstr(text, "a timer that fired late"));
	}
}

TEST(a_cycle_that_reaches_into_the_chosen_times_is_shown_whole)
{
	KES_AUTO(buf) struct kes_buf buffer = { 0 };
	assert_has(summary_of_loop(PLAIN, 320000, 360000, &buffer), "'worst':[{'from_ns':300000,'ns':51000,");
}

TEST(a_wake_up_outside_the_timers_function_is_not_the_timers)
{
	KES_AUTO(buf) struct kes_buf buffer = { 0 };
	assert_has(summary_of_loop(WOKEN_AFTER_THE_TIMER, 0, UINT64_MAX, &buffer),
		   "'worst':[{'from_ns':100000,'ns':1000,");
}

TEST(a_sleep_that_spans_a_loss_is_unknown_time_and_no_lateness)
{
	KES_AUTO(buf) struct kes_buf buffer = { 0 };
	const char *text = summary_of_loop(LOSES_EVENTS, 0, UINT64_MAX, &buffer);
	// From the end of the second cycle's work until the late wake-up.
	assert_has(text, "'unknown_ns':149000,");
	assert_null(strstr(text, "late_ns"));
}

TEST(without_all_the_timers_events_a_note_says_what_cannot_be_seen)
{
	for (enum variant variant = NO_TIMERS; variant <= NO_EXITS; variant++) {
		KES_AUTO(buf) struct kes_buf buffer = { 0 };
		const char *text = summary_of_loop(variant, 0, UINT64_MAX, &buffer);
		assert_has(text, "a timer that fired late");
		assert_null(strstr(text, "late_ns"));
	}
}

RUN_TESTS(T(a_cycle_starts_when_its_timer_was_due),
	  T(a_cycle_that_reaches_into_the_chosen_times_is_shown_whole),
	  T(a_wake_up_outside_the_timers_function_is_not_the_timers),
	  T(a_sleep_that_spans_a_loss_is_unknown_time_and_no_lateness),
	  T(without_all_the_timers_events_a_note_says_what_cannot_be_seen))
