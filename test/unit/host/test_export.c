/* The exports of made-up sessions. */
#include <stdio.h>
#include <zlib.h>

#include "cli/view.h"
#include "render/export/dat/dat.h"
#include "render/export/dat/names.h"
#include "render/export/folded.h"
#include "render/export/perfetto/perfetto.h"
#include "render/export/pprof.h"
#include "support/exported.h"
#include "support/recording.h"
#include "support/summarized.h"
#include "support/twins.h"

/* Ends the recording, and replaces @out with its export. */
static void export(struct kes_test_recording *recording,
		   int (*write)(struct kes_export *, struct kes_error *), struct kes_buf *out)
{
	struct kes_error err;
	kes_test_recording_end(recording);
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	assert_ok(kes_test_open(kes_buf_str(&recording->capture.bytes), &capture, &err));
	kes_test_export(capture, write, out);
}

static void add_random_events(struct kes_test_recording *recording, uint64_t seed)
{
	uint64_t time = 1;
	for (uint32_t i = 0; i < 30000; i++) {
		const uint32_t cpu = kes_test_random(&seed, 2);
		time += 1 + ((uint64_t)kes_test_random(&seed, 1000) << kes_test_random(&seed, 32));
		if (i > 10 && !kes_test_random(&seed, 5000))
			kes_test_lose(recording, cpu, kes_test_random(&seed, 2));
		kes_test_wake(recording, cpu, time, i);
	}
}

TEST(a_trace_dat_gives_back_every_time_record_and_gap)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		struct kes_error err;
		KES_AUTO(test_recording)
		struct kes_test_recording recording = { .abi = { seed & 1 ? 4 : 8, seed & 2 } };
		KES_AUTO(buf) struct kes_buf dat = { 0 };
		kes_test_recording_begin(&recording);
		add_random_events(&recording, seed);
		export(&recording, kes_export_dat, &dat);
		KES_AUTO(test_opened)
		struct kes_test_opened source = kes_test_opened(kes_buf_str(&recording.capture.bytes));
		KES_AUTO(test_opened) struct kes_test_opened copy = kes_test_opened(kes_buf_str(&dat));
		const struct kes_record *given, *got;
		while (kes_reader_next(source.reader, &given, &err) > 0) {
			assert_int_equal(kes_reader_next(copy.reader, &got, &err), 1);
			assert_true(got->time == given->time && got->cpu == given->cpu &&
				    got->type == given->type);
			if (got->type == KES_RECORD_GAP)
				assert_true(got->gap.count == given->gap.count &&
					    got->gap.lost == given->gap.lost);
			else
				assert_true(kes_str_equal(
					kes_str_bytes(got->event.raw.data, got->event.raw.size),
					kes_str_bytes(given->event.raw.data, given->event.raw.size)));
		}
		assert_int_equal(kes_reader_next(copy.reader, &got, &err), 0);
		assert_int_equal(kes_reader_totals(copy.reader).events, 30000);
	}
}

TEST(in_a_trace_dat_no_event_gets_the_name_of_a_later_task_with_its_pid)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { .has_exact_names = true };
	KES_AUTO(buf) struct kes_buf dat = { 0 };
	kes_test_recording_begin(&recording);
	// Both pids are used twice, but only the second task of 200 runs.
	for (uint32_t pid = 200; pid <= 201; pid++) {
		kes_test_name(&recording, pid, 100, NULL);
		kes_test_name(&recording, pid, 110, "early");
		kes_test_name(&recording, pid, 5000, NULL);
		kes_test_name(&recording, pid, 5010, "late");
	}
	static const uint32_t next[] = { 200, 201, 0, 0, 0, 200, 0 };
	for (uint32_t i = 0; i < KES_COUNT(next); i++)
		kes_test_switch(&recording, 0, 1000 * (uint64_t)(i + 1), KES_TEST_RUNNABLE, next[i]);
	export(&recording, kes_export_dat, &dat);
	assert_true(kes_str_find(kes_buf_str(&dat), "201 early\n", NULL));
	assert_false(kes_str_find(kes_buf_str(&dat), "200 early\n", NULL));
	assert_false(kes_str_find(kes_buf_str(&dat), " late\n", NULL));
}

TEST(in_a_trace_dat_an_address_that_two_modules_held_gets_the_name_of_neither)
{
	static const struct {
		uint64_t address;
		const char *name, *module;
	} symbols[] = { { 0x100, "a1", "a" },
			{ 0x100, "alias", "a" },
			{ 0x110, "a2", "a" },
			{ 0x118, "b1", "b" },
			{ 0x128, "b2", "b" } };
	struct kes_error err;
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (size_t i = 0; i < KES_COUNT(symbols); i++)
		assert_ok(kes_kallsyms_add(
			&table, (struct kes_ksym){ .address = symbols[i].address, .size = 0x10, .type = 't' },
			kes_str_of(symbols[i].name), kes_str_of(symbols[i].module), &err));
	table.address_bytes = 2;
	kes_dat_add_symbols(&table, &text);
	assert_string_equal(
		kes_buf_text(&text),
		"0100 t a1\t[a]\n0100 t alias\t[a]\n0110 t one_of_several_modules\n0128 t b2\t[b]\n");
}

TEST(samples_and_counters_in_our_trace_dat_are_not_the_kernels_events)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_test_recording_begin(&recording);
	kes_test_switch(&recording, 0, 1000, KES_TEST_RUNNABLE, 9);
	kes_test_switch(&recording, 0, 1500, KES_TEST_ASLEEP, 0);
	kes_test_switch(&recording, 0, 2000, KES_TEST_RUNNABLE, 9);
	kes_test_samples(&recording, (struct kes_test_sample[]){ { .time = 1700 }, { .time = 3000 } }, 2);
	kes_test_counter(&recording, 4000, "heat", "K", 1);
	export(&recording, kes_export_dat, &text);
	KES_AUTO(test_opened) struct kes_test_opened copy = kes_test_opened(kes_buf_str(&text));
	kes_test_summarize(
		copy.reader,
		(struct kes_summary_options){ .filter = &KES_FILTER_INIT, .top = 1, .keeps_all_rows = true },
		false, &text);
	assert_has(kes_buf_text(&text), "'events':4,'samples':2,");
	assert_has(kes_buf_text(&text), "'busy_percent':50.000");
	assert_has(kes_buf_text(&text), "'other_events':[{'name':'counter','group':'stats','count':1}]");
}

TEST(from_and_to_take_a_count_of_ticks_as_the_report_prints_it)
{
	struct kes_error err;
	KES_AUTO(test_recording) struct kes_test_recording recording = { .clock = "x86-tsc" };
	KES_AUTO(buf) struct kes_buf dat = { 0 };
	kes_test_recording_begin(&recording);
	for (uint64_t time = 90000000000000; time < 90000000000005; time++)
		kes_test_wake(&recording, 0, time, 9);
	export(&recording, kes_export_dat, &dat);
	KES_AUTO(fd) int fd = memfd_create("dat", 0);
	assert_int_equal(kes_fd_write_all(fd, dat.data, dat.size), 0);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	char *words[] = { path, (char[]){ "--from=90000000000001" }, (char[]){ "--to=90000000000003" } };
	struct kes_arguments arguments = { .usage = &kes_command_report.usage,
					   .words = words,
					   .count = KES_COUNT(words) };
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	assert_ok(kes_view_read_arguments(&view, &arguments, &err));
	assert_ok(kes_view_open(&view, &view.debug, &err));
	assert_ok(kes_reader_open(view.capture, NULL, &view.reader, &err));
	size_t shown = 0;
	for (const struct kes_record *record; kes_reader_next(view.reader, &record, &err) > 0;)
		shown += kes_filter_shows(&view.filter, kes_reader_tasks(view.reader), record);
	assert_int_equal(shown, 3);
}

TEST(a_sleep_is_weighted_by_its_time_on_the_stack_that_follows_its_switch)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { .functions = 8 };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_test_recording_begin(&recording);
	kes_test_name(&recording, 9, 0, "app");
	kes_test_switch(&recording, 0, 1000, KES_TEST_RUNNABLE, 9);
	kes_test_switch(&recording, 0, 2000, KES_TEST_ASLEEP, 0);
	recording.cpus[0].running = 9;  // a switch's stack is still the sleeper's
	kes_test_event(&recording, 0, 2001, KES_TEST_STACK,
		       (uint32_t[KES_TEST_WORDS]){ 2, KES_TEST_FUNCTION(2) + 8, KES_TEST_FUNCTION(1) + 8 });
	recording.cpus[0].running = 0;
	kes_test_wake(&recording, 0, 2700, 9);
	export(&recording, kes_export_folded, &text);
	assert_string_equal(kes_buf_text(&text), "app;f1;f2 700\n");
}

static bool holds(const struct kes_buf *bytes, const char *text)
{
	return memmem(bytes->data, bytes->size, text, strlen(text));
}

TEST(tracks_whose_names_have_the_same_hash_stay_apart)
{
	KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
	KES_AUTO(buf) struct kes_buf trace = { 0 };
	kes_test_recording_begin(&recording);
	kes_test_counter(&recording, 1000, KES_TEST_TWIN_A, "", 1);
	kes_test_counter(&recording, 2000, KES_TEST_TWIN_B, "", 2);
	export(&recording, kes_export_perfetto, &trace);
	assert_true(holds(&trace, KES_TEST_TWIN_A) && holds(&trace, KES_TEST_TWIN_B));
}

/* Ends the recording, and fills the empty @plain with its pprof export, uncompressed. */
static void export_profile(struct kes_test_recording *recording, struct kes_buf *plain)
{
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	export(recording, kes_export_pprof, &packed);
	z_stream stream = { .next_in = packed.data,
			    .avail_in = (uInt)packed.size,
			    .next_out = kes_buf_reserve(plain, 4096),
			    .avail_out = 4096 };
	assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	plain->size = stream.total_out;
	inflateEnd(&stream);
}

TEST(a_profile_has_a_cpu_time_only_if_its_samples_are_the_clocks)
{
	for (int is_cycles = 0; is_cycles < 2; is_cycles++) {
		KES_AUTO(test_recording)
		struct kes_test_recording recording = { .sampling_hz = 100, .samples_cycles = is_cycles };
		KES_AUTO(buf) struct kes_buf plain = { 0 };
		kes_test_recording_begin(&recording);
		kes_test_samples(&recording, &(struct kes_test_sample){ .time = 1000, .pid = 9 }, 1);
		export_profile(&recording, &plain);
		assert_int_equal(holds(&plain, "cycles"), is_cycles);
		assert_int_equal(holds(&plain, "nanoseconds"), !is_cycles);
	}
}

TEST(functions_whose_names_have_the_same_hash_stay_apart_in_a_profile)
{
	KES_AUTO(test_recording)
	struct kes_test_recording recording = {
		.functions = 2, .function_names = (const char *[]){ KES_TEST_TWIN_A, KES_TEST_TWIN_B }
	};
	KES_AUTO(buf) struct kes_buf plain = { 0 };
	kes_test_recording_begin(&recording);
	kes_test_samples(&recording, &(struct kes_test_sample){ 1000, 0, 9, 2, (uint32_t[]){ 0, 1 } }, 1);
	export_profile(&recording, &plain);
	assert_true(holds(&plain, KES_TEST_TWIN_A) && holds(&plain, KES_TEST_TWIN_B));
}

RUN_TESTS(T(in_a_trace_dat_no_event_gets_the_name_of_a_later_task_with_its_pid),
	  T(in_a_trace_dat_an_address_that_two_modules_held_gets_the_name_of_neither),
	  T(a_trace_dat_gives_back_every_time_record_and_gap),
	  T(samples_and_counters_in_our_trace_dat_are_not_the_kernels_events),
	  T(from_and_to_take_a_count_of_ticks_as_the_report_prints_it),
	  T(a_sleep_is_weighted_by_its_time_on_the_stack_that_follows_its_switch),
	  T(a_profile_has_a_cpu_time_only_if_its_samples_are_the_clocks),
	  T(tracks_whose_names_have_the_same_hash_stay_apart),
	  T(functions_whose_names_have_the_same_hash_stay_apart_in_a_profile))
