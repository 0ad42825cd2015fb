/*
 * A reader that seeks must give what one that reads everything gives, and readers must not affect each other.
 */
#include "base/clock.h"
#include "render/report/report.h"
#include "support/recording.h"
#include "support/summarized.h"

#define START_NS (10 * KES_NS_PER_S)
#define STEP_NS (5 * KES_NS_PER_MS)

enum {
	STEPS = 2000,
	STEPS_PER_FLUSH = 20,
	WINDOWS = 6,
	LONG_SLEEPER = 19,
};

enum trait {
	PACKED = 1,
	LOSSY = 2,
	INEXACT_NAMES = 4,
	LATENCY_PROBE = 8,
	DAMAGED = 16,
	TRAIT_SETS = 32,
};

static void add_step(struct kes_test_recording *recording, uint32_t traits, uint64_t time, uint64_t *seed)
{
	const uint32_t cpu = kes_test_random(seed, KES_TEST_CPUS),
		       pid = 200 + 10 * cpu + kes_test_random(seed, 4);
	const uint32_t name = 'a' + (uint32_t)((time - START_NS) / KES_NS_PER_S);
	if (traits & LOSSY && !kes_test_random(seed, 300))
		kes_test_lose(recording, cpu, kes_test_random(seed, 9));
	// Only a few wake-ups show a name, so where names are not exact an old one matters.
	kes_test_event(recording, cpu, time, KES_TEST_WAKING,
		       (uint32_t[KES_TEST_WORDS]){ pid, 120, cpu, kes_test_random(seed, 200) ? 0 : name });
	kes_test_switch(recording, cpu, time + 100, kes_test_random(seed, 2), pid);
	kes_test_event(recording, cpu, time + 200, KES_TEST_CALL,
		       (uint32_t[KES_TEST_WORDS]){ KES_TEST_FUNCTION(1), 0 });
	kes_test_event(recording, cpu, time + 300, KES_TEST_RETURN,
		       (uint32_t[KES_TEST_WORDS]){ KES_TEST_FUNCTION(1), 0 });
	if (traits & LATENCY_PROBE && !kes_test_random(seed, 50))
		kes_test_event(recording, cpu, time + 400,
			       kes_test_random(seed, 2) ? KES_TEST_PROBE_ENTRY : KES_TEST_PROBE_RETURN,
			       (uint32_t[KES_TEST_WORDS]){ 0, name, 0x900 });
	if (!kes_test_random(seed, 4))
		kes_test_samples(recording, &(struct kes_test_sample){ time + 500, cpu, pid, 1, &cpu }, 1);
	if (traits & LOSSY && !kes_test_random(seed, 400))
		kes_test_sample_gap(recording, cpu, time + 600, 3);
}

/* One task sleeps from the start to the end. */
static void record(struct kes_test_recording *recording, uint32_t traits)
{
	*recording = (struct kes_test_recording){ .packs = traits & PACKED,
						  .has_exact_names = !(traits & INEXACT_NAMES),
						  .has_latency_probe = traits & LATENCY_PROBE,
						  .sampling_hz = 100,
						  .functions = 4 };
	kes_test_recording_begin(recording);
	kes_test_switch(recording, 0, START_NS - 2, KES_TEST_RUNNABLE, LONG_SLEEPER);
	kes_test_switch(recording, 0, START_NS - 1, KES_TEST_ASLEEP, 0);
	uint64_t seed = traits;
	size_t early_frame_end = 0;
	for (uint32_t step = 0; step < STEPS; step++) {
		add_step(recording, traits, START_NS + step * STEP_NS, &seed);
		if (step % STEPS_PER_FLUSH)
			continue;
		kes_test_counter(recording, START_NS + step * STEP_NS, "step", "", step);
		early_frame_end = step == STEPS_PER_FLUSH ? recording->capture.bytes.size : early_frame_end;
		kes_test_recording_flush(recording, START_NS + step * STEP_NS);
	}
	kes_test_wake(recording, 0, START_NS + STEPS * STEP_NS, LONG_SLEEPER);
	// No page reports these.
	recording->cpus[1].lost += traits & LOSSY ? 100 : 0;
	kes_test_recording_end(recording);
	// The last byte of the first frame of events after that point.
	for (size_t at = early_frame_end; traits & DAMAGED;) {
		struct kes_frame frame;
		assert_true(kes_frame_header_parse(recording->capture.bytes.data + at, &frame));
		at += KES_FRAME_HEADER_SIZE + frame.body_size;
		if (frame.frame_class == KES_FRAME_DATA) {
			recording->capture.bytes.data[at - 1] ^= 1;
			break;
		}
	}
}

static void choose_times(struct kes_filter *filter, size_t window, uint64_t *seed)
{
	filter->from =
		START_NS + (uint64_t)kes_test_random(seed, STEPS - 20) * STEP_NS + kes_test_random(seed, 700);
	filter->to = window % 2 ? UINT64_MAX
				: filter->from + (uint64_t)(2 + kes_test_random(seed, 100)) * STEP_NS +
					  kes_test_random(seed, 700);
}

/* Replaces @out with the report, the problems and the losses. Returns how many events were decoded. */
static uint64_t report(struct kes_capture *capture, struct kes_filter times, bool seeks, struct kes_buf *out)
{
	struct kes_error err;
	const struct kes_reader_options options = { .from = seeks ? times.from : 0,
						    .to = seeks ? times.to : UINT64_MAX };
	KES_AUTO(filter) struct kes_filter filter = times;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	KES_AUTO(output) struct kes_output output = { .fd = -1 };
	KES_AUTO(report) struct kes_report *report = NULL;
	assert_ok(kes_reader_open(capture, &options, &reader, &err));
	assert_ok(kes_report_new(reader, &(struct kes_report_options){ &output, &filter, false }, &report,
				 &err));
	while (kes_report_gather(report, &err) > 0)
		;
	assert_true(kes_report_has_shown(report));
	const struct kes_problems *problems = kes_reader_problems(reader);
	const struct kes_totals totals = kes_reader_totals(reader);
	out->size = 0;
	kes_buf_add_str(out, kes_buf_str(&output.text));
	for (size_t i = 0; i < problems->warnings.texts.count; i++)
		kes_buf_add_text(out, problems->warnings.texts.at[i]);
	kes_buf_printf(out, "%zu %llu %d", problems->damage.count, (unsigned long long)totals.lost,
		       totals.lost_is_exact);
	return totals.events;
}

TEST(a_report_from_any_time_is_what_a_full_read_gives)
{
	for (uint32_t traits = 0; traits < TRAIT_SETS; traits++) {
		struct kes_error err;
		KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
		KES_AUTO(capture) struct kes_capture *capture = NULL;
		KES_AUTO(buf) struct kes_buf sought = { 0 }, whole = { 0 };
		record(&recording, traits);
		assert_ok(kes_test_open(kes_buf_str(&recording.capture.bytes), &capture, &err));
		uint64_t seed = traits, decoded = 0, all = 0;
		for (size_t window = 0; window < WINDOWS; window++) {
			struct kes_filter times = KES_FILTER_INIT;
			choose_times(&times, window, &seed);
			decoded += report(capture, times, true, &sought);
			all += report(capture, times, false, &whole);
			assert_string_equal(kes_buf_text(&sought), kes_buf_text(&whole));
		}
		assert_int_equal(decoded < all, !(traits & (INEXACT_NAMES | LATENCY_PROBE)));
	}
}

TEST(a_summary_from_any_time_is_what_a_full_read_gives_and_has_the_sleep_that_began_before)
{
	for (uint32_t traits = 0; traits < TRAIT_SETS; traits += 3) {
		struct kes_error err;
		KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
		KES_AUTO(capture) struct kes_capture *capture = NULL;
		KES_AUTO(buf) struct kes_buf sought = { 0 }, whole = { 0 };
		record(&recording, traits);
		assert_ok(kes_test_open(kes_buf_str(&recording.capture.bytes), &capture, &err));
		uint64_t seed = traits;
		for (size_t window = 0; window < WINDOWS; window++) {
			struct kes_filter filter = KES_FILTER_INIT;
			choose_times(&filter, window, &seed);
			const bool of_tasks = window < WINDOWS / 2;
			const struct kes_summary_options options = { .filter = &filter,
								     .top = 3,
								     .keeps_all_rows = true };
			KES_AUTO(reader) struct kes_reader *seeking = NULL, *plain = NULL;
			assert_ok(kes_timeline_open_reader(capture, &filter, KES_READER_OPTIONS_INIT,
							   &seeking, &err));
			assert_ok(kes_timeline_open_reader(capture, &filter,
							   (struct kes_reader_options){ .never_seeks = true },
							   &plain, &err));
			assert_string_equal(kes_test_summarize(seeking, options, of_tasks, &sought),
					    kes_test_summarize(plain, options, of_tasks, &whole));
			if (!of_tasks || traits & (LOSSY | DAMAGED))
				continue;
			whole.size = 0;
			kes_buf_printf(
				&whole,
				"'pid':19,'priority':'FIFO "
				"80','running_ns':0,'interrupted_ns':0,'runnable_ns':0,'blocked_ns':%llu,",
				(unsigned long long)(KES_MIN(filter.to, START_NS + STEPS * STEP_NS) -
						     filter.from));
			assert_has(kes_buf_text(&sought), kes_buf_text(&whole));
		}
	}
}

TEST(readers_of_one_capture_do_not_affect_each_other)
{
	struct kes_error err;
	KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
	KES_AUTO(buf) struct kes_buf before = { 0 }, after = { 0 };
	record(&recording, INEXACT_NAMES | LOSSY | LATENCY_PROBE | DAMAGED);
	KES_AUTO(test_opened)
	struct kes_test_opened first = kes_test_opened(kes_buf_str(&recording.capture.bytes));
	const struct kes_record *one;
	for (size_t i = 0; i < STEPS; i++)
		assert_int_equal(kes_reader_next(first.reader, &one, &err), 1);
	const uint64_t events = report(first.capture, KES_FILTER_INIT, false, &before);
	assert_ok(kes_reader_skip(first.reader, &err));
	assert_int_equal(kes_reader_totals(first.reader).events, events);
	report(first.capture, KES_FILTER_INIT, false, &after);
	assert_string_equal(kes_buf_text(&after), kes_buf_text(&before));
	assert_has(kes_buf_text(&after), "<...>-2");
	assert_int_equal(kes_reader_problems(first.reader)->damage.count, 1);
	assert_int_equal(kes_capture_problems(first.capture)->damage.count, 0);
}

RUN_TESTS(T(a_report_from_any_time_is_what_a_full_read_gives),
	  T(a_summary_from_any_time_is_what_a_full_read_gives_and_has_the_sleep_that_began_before),
	  T(readers_of_one_capture_do_not_affect_each_other))
