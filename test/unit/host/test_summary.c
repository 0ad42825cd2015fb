/* The summary of made-up sessions, in which every figure is known. */
#include "analysis/distribution.h"
#include "render/words.h"
#include "support/recording.h"
#include "support/summarized.h"
#include "support/twins.h"

struct scene {
	struct kes_test_recording recording;
	bool has_ended, is_for_terminal;
	uint64_t from, to;
	struct kes_buf text;
};

static struct scene begin(void)
{
	struct scene scene = { .recording = { .has_latency_probe = true, .sampling_hz = 100, .functions = 8 },
			       .to = UINT64_MAX };
	kes_test_recording_begin(&scene.recording);
	return scene;
}

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_recording(&scene->recording);
	kes_buf_free(&scene->text);
}

/* With @pid, of that task alone. */
static const char *summary(struct scene *scene, uint32_t pid)
{
	struct kes_error err;
	if (!scene->has_ended)
		kes_test_recording_end(&scene->recording);
	scene->has_ended = true;
	KES_AUTO(filter) struct kes_filter filter = { .from = scene->from, .to = scene->to };
	assert_true(!pid || KES_VEC_PUSH(&filter.pids, pid));
	KES_AUTO(test_opened) struct kes_test_opened opened = { 0 };
	assert_ok(kes_test_open(kes_buf_str(&scene->recording.capture.bytes), &opened.capture, &err));
	assert_ok(kes_timeline_open_reader(opened.capture, &filter, KES_READER_OPTIONS_INIT, &opened.reader,
					   &err));
	return kes_test_summarize(opened.reader,
				  (struct kes_summary_options){ .filter = &filter,
								.top = 1,
								.keeps_all_rows = !scene->is_for_terminal },
				  pid, &scene->text);
}

TEST(a_wait_is_told_with_who_ran_instead)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_switch(&scene.recording, 0, 1000, KES_TEST_RUNNABLE, 9);
	kes_test_wake(&scene.recording, 0, 1100, 19);
	kes_test_switch(&scene.recording, 0, 1400, KES_TEST_ASLEEP, 4);
	kes_test_switch(&scene.recording, 0, 1500, KES_TEST_ASLEEP, 19);
	kes_test_switch(&scene.recording, 0, 1550, KES_TEST_ASLEEP, 0);
	kes_test_switch(&scene.recording, 0, 2000, KES_TEST_RUNNABLE, 9);
	const char *text = summary(&scene, 0);
	assert_has(text, "'busy_percent':55.000");
	assert_has(text,
		   "'pid':19,'priority':'FIFO 80','count':1,'median_ns':400,'p99_ns':400,'worst_ns':400,"
		   "'worst_from_ns':1100,'unknown_ns':0,'ran_instead':[{'comm':'<...>','pid':9,'priority':'"
		   "FIFO 90','ns':300},"
		   "{'comm':'<...>','pid':4,'priority':'FIFO 95','ns':100}]");
}

TEST(a_gap_on_any_cpu_makes_no_wait_and_no_run)
{
	for (uint32_t cpu = 0; cpu < 2; cpu++) {
		KES_AUTO(scene) struct scene scene = begin();
		kes_test_switch(&scene.recording, 1, 1000, KES_TEST_RUNNABLE, 120);
		kes_test_switch(&scene.recording, 0, 1000, KES_TEST_RUNNABLE, 9);
		kes_test_wake(&scene.recording, 0, 1100, 19);
		kes_test_lose(&scene.recording, cpu, 0);
		kes_test_switch(&scene.recording, 0, 9000, KES_TEST_ASLEEP, 19);
		kes_test_switch(&scene.recording, 1, 9500, KES_TEST_ASLEEP, 0);
		const char *text = summary(&scene, 0);
		assert_has(text, "'wakeups':[]");
		assert_has(text, cpu ? "'pid':9,'priority':'FIFO 90','cpu_ns':8000,"
				     : "'pid':9,'priority':'FIFO 90','cpu_ns':100,");
		assert_has(text, "'exact':false,'gaps':1,");
	}
}

TEST(a_wait_that_outlasts_the_chosen_times_fills_them)
{
	for (uint32_t pid = 0; pid < 20; pid += 19) {
		KES_AUTO(scene) struct scene scene = begin();
		kes_test_switch(&scene.recording, 0, 500, KES_TEST_RUNNABLE, 19);
		kes_test_switch(&scene.recording, 0, 1000, KES_TEST_ASLEEP, 9);
		kes_test_wake(&scene.recording, 0, 1100, 19);
		kes_test_wake(&scene.recording, 0, 2500, 120);
		kes_test_switch(&scene.recording, 0, 9000, KES_TEST_ASLEEP, 19);
		scene.from = 2000;
		scene.to = 3000;
		const char *text = summary(&scene, pid);
		assert_has(text, pid ? "'runnable_ns':1000,'blocked_ns':0"
				     : "'worst_ns':1900,'worst_from_ns':1100,");
		assert_has(text, pid ? "'pid':9,'priority':'FIFO 90','ns':1000"
				     : "'cpu_ns':1000,'cpu_percent':100.000");
	}
}

TEST(a_pid_that_comes_back_is_another_task)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_switch(&scene.recording, 0, 1000, KES_TEST_RUNNABLE, 120);
	kes_test_switch(&scene.recording, 0, 1300, KES_TEST_DEAD, 0);
	kes_test_switch(&scene.recording, 0, 2000, KES_TEST_RUNNABLE, 120);
	kes_test_switch(&scene.recording, 0, 2200, KES_TEST_ASLEEP, 0);
	const char *text = summary(&scene, 0);
	assert_has(text, "'priority':'nice 0','cpu_ns':300,");
	assert_has(text, "'priority':'nice 0','cpu_ns':200,");
}

TEST(an_inversion_names_the_holder_and_who_kept_it_waiting)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_name(&scene.recording, 120, 0, "holder");
	kes_test_switch(&scene.recording, 0, 100, KES_TEST_RUNNABLE, 19);
	uint64_t time = 200;
	for (int32_t cycle = 0; cycle < 5; cycle++, time += 10000) {
		kes_test_switch(&scene.recording, 0, time, KES_TEST_ASLEEP, 0);
		kes_test_wake(&scene.recording, 0, time + 5000, 19);
		kes_test_switch(&scene.recording, 0, time + 5010, KES_TEST_RUNNABLE, 19);
		if (cycle != 2)
			continue;
		kes_test_wake(&scene.recording, 0, time + 5050, 120);
		kes_test_switch(&scene.recording, 0, time + 5100, KES_TEST_ASLEEP, 49);
		kes_test_switch(&scene.recording, 0, time + 9000, KES_TEST_ASLEEP, 120);
		kes_test_wake(&scene.recording, 0, time + 9100, 19);
		kes_test_switch(&scene.recording, 0, time + 9120, KES_TEST_RUNNABLE, 19);
		time += 700;
	}
	const char *text = summary(&scene, 19);
	assert_has(text, "'intervals':4,'cut_by':'sleeps'");
	assert_has(
		text,
		"'worst':[{'from_ns':25200,'ns':5700,'running_ns':1670,'interrupted_ns':0,'runnable_ns':30,"
		"'blocked_ns':4000,");
	assert_has(
		text,
		"'comm':'holder','pid':120,'priority':'nice 0','waited':{'from_ns':25250,'ns':3950,'cpu':0,"
		"'ran_instead':[{'comm':'<...>','pid':49,'priority':'FIFO 50','ns':3900}]}");
	assert_has(text, "'longest_ns':4000,'longest_from_ns':25300,'woken_by':'holder (120, nice 0)'");
}

TEST(a_slice_that_never_ends_lasts_until_its_thread_does)
{
	for (uint32_t pid = 0; pid < 20; pid += 19) {
		KES_AUTO(scene) struct scene scene = begin();
		kes_test_switch(&scene.recording, 0, 1000, KES_TEST_RUNNABLE, 19);
		kes_test_marker(&scene.recording, 0, 1100, "B|19|hung");
		kes_test_switch(&scene.recording, 0, 1500, KES_TEST_DEAD, 0);
		kes_test_switch(&scene.recording, 0, 9000, KES_TEST_RUNNABLE, 120);
		assert_has(summary(&scene, pid),
			   pid ? "'ns':400,'name':'hung (unfinished)'"
			       : "'track':'marker, unfinished','count':1,'total_ns':400,");
	}
}

TEST(an_interrupt_within_a_return_lies_within_its_call)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_event(&scene.recording, 0, 1000, KES_TEST_CALL, (uint32_t[KES_TEST_WORDS]){ 0x100, 0 });
	kes_test_event(&scene.recording, 0, 1200, KES_TEST_CALL, (uint32_t[KES_TEST_WORDS]){ 0x200, 0 });
	kes_test_event(&scene.recording, 0, 1300, KES_TEST_RETURN, (uint32_t[KES_TEST_WORDS]){ 0x200, 0 });
	kes_test_event(&scene.recording, 0, 1500, KES_TEST_RETURN, (uint32_t[KES_TEST_WORDS]){ 0x100, 0 });
	assert_has(summary(&scene, 0), "'total_ns':500,'total_percent':100.000,'calls':2,'longest_ns':500");
}

TEST(an_interrupt_is_timed_only_if_its_exit_was_seen)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_switch(&scene.recording, 0, 1000, KES_TEST_RUNNABLE, 9);
	for (uint32_t i = 1; i <= 3; i++) {
		kes_test_event(&scene.recording, 0, 1000 + 200 * i, KES_TEST_IRQ_ENTRY,
			       (uint32_t[KES_TEST_WORDS]){ 11, 'u' });
		if (i == 3)
			kes_test_lose(&scene.recording, 0, 5);
		kes_test_event(&scene.recording, 0, 1000 + 230 * i, KES_TEST_IRQ_EXIT,
			       (uint32_t[KES_TEST_WORDS]){ 11, 1 });
	}
	kes_test_switch(&scene.recording, 0, 2000, KES_TEST_ASLEEP, 0);
	assert_has(summary(&scene, 0),
		   "'interrupts':[{'name':'u','kind':'irq 11','count':2,'total_ns':90,'percent':9.000,"
		   "'longest_ns':60,'longest_from_ns':1400}]");
}

TEST(interrupts_whose_names_and_numbers_differ_by_one_get_rows_of_their_own)
{
	KES_AUTO(scene) struct scene scene = begin();
	uint64_t time = 1000;
	for (uint32_t name = 0; name < 10; name++) {
		for (uint32_t irq = 10; irq < 20; irq++, time += 100) {
			kes_test_event(&scene.recording, 0, time, KES_TEST_IRQ_ENTRY,
				       (uint32_t[KES_TEST_WORDS]){ irq, '0' + name });
			kes_test_event(&scene.recording, 0, time + 10, KES_TEST_IRQ_EXIT,
				       (uint32_t[KES_TEST_WORDS]){ irq, 1 });
		}
	}
	scene.is_for_terminal = true;
	assert_has(summary(&scene, 0), "Interrupts (1 of 100)\n");
}

TEST(samples_give_each_function_its_own_and_its_total_and_recursion_counts_once)
{
	KES_AUTO(scene) struct scene scene = begin();
	const struct kes_test_sample samples[] = { { 10000000, 0, 9, 3, (uint32_t[]){ 1, 2, 2 } },
						   { 20000000, 0, 9, 2, (uint32_t[]){ 1, 2 } },
						   { 30000000, 1, 9, 3, (uint32_t[]){ 1, 2, 3 } },
						   { 40000000, 1, 9, 1, (uint32_t[]){ 1 } },
						   { 50000000, 0, 0, 1, (uint32_t[]){ 4 } } };
	kes_test_samples(&scene.recording, samples, KES_COUNT(samples));
	kes_test_sample_gap(&scene.recording, 1, 45000000, 7);
	const char *text = summary(&scene, 0);
	assert_has(text, "'hot_functions':[{'function':'f2','module':'kernel','self':2,'self_percent':50.000,"
			 "'total':3,'total_percent':75.000,'self_ns':20000000},"
			 "{'function':'f1','module':'kernel','self':1,'self_percent':25.000,'total':4,'total_"
			 "percent':100.000,'self_ns':10000000},"
			 "{'function':'f3','module':'kernel','self':1,'self_percent':25.000,'total':1,'total_"
			 "percent':25.000,'self_ns':10000000}]");
	// Four samples at 100 Hz. The idle CPU's is no task's.
	assert_has(text, "'pid':9,'priority':null,'cpu_ns':40000000,");
	assert_has(text, "'runs':null,'samples':4,");
	assert_has(text, "'gaps':0,'samples':7,");
}

TEST(counters_come_from_tracks_and_markers_and_other_markers_are_counted)
{
	KES_AUTO(scene) struct scene scene = begin();
	kes_test_counter(&scene.recording, 1000, "zero", "", 0);
	for (uint32_t i = 1; i <= 3; i++)
		kes_test_counter(&scene.recording, 1000 + i, "heat", "K", i == 2 ? 10 : i);
	kes_test_marker(&scene.recording, 0, 2000, "C|9|depth|-2.5");
	kes_test_marker(&scene.recording, 0, 2001, "just words");
	const char *text = summary(&scene, 0);
	// 1 for 1 ns, 10 for 1 ns, and 3 for 998 ns.
	assert_has(
		text,
		"'counters':[{'name':'heat','count':3,'least':1,'mean':3.005,'most':10,'last':3,'unit':'K',");
	assert_has(text,
		   "},{'name':'depth','count':1,'least':-2.5,'mean':-2.5,'most':-2.5,'last':-2.5,'unit':null,"
		   "'unknown_ns':1000},{'name':'zero',");
	assert_has(text, "'other_events':[{'name':'print','group':'ftrace','count':1}]");
}

TEST(names_with_the_same_hash_get_rows_of_their_own)
{
	KES_AUTO(scene) struct scene scene = begin();
	assert_true(kes_hash(kes_str_of(KES_TEST_TWIN_A)) == kes_hash(kes_str_of(KES_TEST_TWIN_B)));
	kes_test_counter(&scene.recording, 1000, KES_TEST_TWIN_A, "", 1);
	kes_test_counter(&scene.recording, 2000, KES_TEST_TWIN_B, "", 2);
	assert_has(summary(&scene, 0), "{'name':'" KES_TEST_TWIN_B "','count':1,");
}

TEST(every_call_of_a_latency_probe_counts_and_the_slowest_comes_first)
{
	KES_AUTO(scene) struct scene scene = begin();
	for (uint32_t i = 1; i <= 3; i++) {
		kes_test_event(&scene.recording, 0, UINT64_C(1000) * i, KES_TEST_PROBE_ENTRY,
			       (uint32_t[KES_TEST_WORDS]){ 0, i, 0x900 });
		kes_test_event(&scene.recording, 0, UINT64_C(1000) * i + (i == 2 ? 500 : 100),
			       KES_TEST_PROBE_RETURN, (uint32_t[KES_TEST_WORDS]){ 0, 0, 0x900 });
	}
	const char *text = summary(&scene, 0);
	assert_has(text, "'probes':[{'name':'slow','site':null,'count':3,'total_ns':700,");
	assert_has(text, "'slowest_calls':[{'probe':'slow','duration_ns':500,'from_ns':2000,");
	assert_has(text, " v=2 ");
}

/*
 * There are enough of them for the timeline to forget dead threads, and for a terminal's tables to drop rows.
 */
TEST(among_many_short_lived_tasks_none_is_lost)
{
	KES_AUTO(scene) struct scene scene = begin();
	struct kes_test_recording *recording = &scene.recording;
	uint64_t time = 1000;
	for (uint32_t pid = 1000; pid < 21000; pid++, time += 1000) {
		kes_test_name(recording, pid, time, pid == 1500 ? "longest" : "short");
		kes_test_wake(recording, 0, time, pid);
		kes_test_switch(recording, 0, time + (pid == 9000 ? 20 : 10), KES_TEST_RUNNABLE, pid);
		kes_test_marker(recording, 0, time + 30, "B|1|job");
		if (pid != 1100)
			kes_test_marker(recording, 0, time + 40, "E|1");
		kes_test_switch(recording, 0, time + (pid == 1500 ? 900 : 110), KES_TEST_DEAD, 0);
	}
	scene.is_for_terminal = true;
	const char *text = summary(&scene, 0);
	assert_has(text, "Tasks by CPU time (1 of 20000)\n");
	assert_has(text, "longest  1500  nice 0    890 ns");
	assert_has(text, "Wake-up latency (1 of 20000)\n");
	assert_has(text, "short  9000  nice 0        1   20 ns");
	scene.is_for_terminal = false;
	text = summary(&scene, 0);
	assert_has(text, "'track':'marker','count':19999,'total_ns':199990,");
	assert_has(text, "'track':'marker, unfinished','count':1,'total_ns':80,");
}

TEST(percentiles_are_exact_for_few_and_within_a_percent_for_many)
{
	static const uint64_t counts[] = { 1, 100, 1024, 1025, 50000 };
	for (size_t i = 0; i < KES_COUNT(counts); i++) {
		for (uint64_t step = 1; step < UINT64_C(1) << 40; step *= 37) {
			struct kes_distribution distribution = { 0 };
			for (uint64_t value = counts[i]; value; value--)
				assert_true(kes_distribution_add(&distribution, value * step));
			for (uint32_t percent = 1; percent <= 100; percent += 49) {
				const uint64_t right = (counts[i] * percent + 99) / 100 * step;
				const uint64_t slack = counts[i] <= 1024 ? 0 : right / 100;
				assert_in_range(kes_distribution_percentile(&distribution, percent),
						right - slack, right + slack);
			}
			kes_distribution_free(&distribution);
		}
	}
}

TEST(times_and_priorities_read_as_people_say_them)
{
	assert_string_equal(kes_duration_words(999).text, "999 ns");
	assert_string_equal(kes_duration_words(9996).text, "10.0 us");
	assert_string_equal(kes_duration_words(999600).text, "1.00 ms");
	assert_string_equal(kes_duration_words(UINT64_C(7200000000000)).text, "7200 s");
	assert_string_equal(kes_priority_words(0).text, "FIFO 99");
	assert_string_equal(kes_priority_words(100).text, "nice -20");
	assert_string_equal(kes_priority_words(-1).text, "DEADLINE");
}

RUN_TESTS(T(interrupts_whose_names_and_numbers_differ_by_one_get_rows_of_their_own),
	  T(a_wait_is_told_with_who_ran_instead), T(a_gap_on_any_cpu_makes_no_wait_and_no_run),
	  T(a_wait_that_outlasts_the_chosen_times_fills_them), T(a_pid_that_comes_back_is_another_task),
	  T(an_inversion_names_the_holder_and_who_kept_it_waiting),
	  T(a_slice_that_never_ends_lasts_until_its_thread_does),
	  T(an_interrupt_within_a_return_lies_within_its_call),
	  T(an_interrupt_is_timed_only_if_its_exit_was_seen),
	  T(samples_give_each_function_its_own_and_its_total_and_recursion_counts_once),
	  T(counters_come_from_tracks_and_markers_and_other_markers_are_counted),
	  T(names_with_the_same_hash_get_rows_of_their_own),
	  T(every_call_of_a_latency_probe_counts_and_the_slowest_comes_first),
	  T(among_many_short_lived_tasks_none_is_lost),
	  T(percentiles_are_exact_for_few_and_within_a_percent_for_many),
	  T(times_and_priorities_read_as_people_say_them))
