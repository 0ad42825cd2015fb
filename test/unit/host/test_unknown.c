/* Made-up sessions whose clock, samples or probes could give a figure that never was. */
#include "base/clock.h"
#include "base/protobuf.h"
#include "render/export/perfetto/perfetto.h"
#include "render/info.h"
#include "support/exported.h"
#include "support/recording.h"
#include "support/summarized.h"

#define MS KES_NS_PER_MS

struct scene {
	struct kes_test_recording recording;
	struct kes_capture *capture;
	struct kes_buf text;
};

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_recording(&scene->recording);
	kes_auto_capture(&scene->capture);
	kes_buf_free(&scene->text);
}

static struct kes_capture *end(struct scene *scene)
{
	struct kes_error err;
	kes_test_recording_end(&scene->recording);
	assert_ok(kes_test_open(kes_buf_str(&scene->recording.capture.bytes), &scene->capture, &err));
	return scene->capture;
}

static const char *summary(struct scene *scene)
{
	struct kes_error err;
	KES_AUTO(filter) struct kes_filter filter = KES_FILTER_INIT;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	assert_ok(kes_timeline_open_reader(end(scene), &filter, KES_READER_OPTIONS_INIT, &reader, &err));
	return kes_test_summarize(
		reader, (struct kes_summary_options){ .filter = &filter, .top = 1, .keeps_all_rows = true },
		false, &scene->text);
}

/* Task 9 runs for 4 ms of every 10, and task 19 waits 1 ms for it. */
static void add_cycles(struct scene *scene, uint64_t from, uint32_t count)
{
	for (uint64_t time = from; count--; time += 10 * MS) {
		kes_test_switch(&scene->recording, 0, time, KES_TEST_RUNNABLE, 9);
		kes_test_wake(&scene->recording, 0, time + 3 * MS, 19);
		kes_test_switch(&scene->recording, 0, time + 4 * MS, KES_TEST_ASLEEP, 19);
		kes_test_switch(&scene->recording, 0, time + 5 * MS, KES_TEST_ASLEEP, 0);
	}
}

TEST(time_that_the_clock_repeats_is_counted_once)
{
	KES_AUTO(scene) struct scene scene = { .recording = { .clock = "tai" } };
	kes_test_recording_begin(&scene.recording);
	add_cycles(&scene, 5000 * MS, 10);
	add_cycles(&scene, 4900 * MS, 25);
	const char *text = summary(&scene);
	assert_has(text, "'duration_ns':145000000,'events':140,");
	assert_has(text, "'pid':9,'priority':'FIFO 90','cpu_ns':60000000,");
	assert_has(text, "the clock was stepped");
}

/* Task 1 is chosen, and starts task 9, which runs between two of its runs. */
static bool times_chosen_tasks_child(const char *release)
{
	Kestrace__FtraceConfig ftrace = KESTRACE__FTRACE_CONFIG__INIT;
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	ftrace.pids = (uint32_t[]){ 1 };
	ftrace.n_pids = 1;
	config.ftrace = &ftrace;
	KES_AUTO(scene)
	struct scene scene = { .recording = {
				       .config = &config, .release = release, .has_exact_names = true } };
	kes_test_recording_begin(&scene.recording);
	kes_test_switch(&scene.recording, 0, 1 * MS, KES_TEST_RUNNABLE, 1);
	kes_test_name(&scene.recording, 9, 2 * MS, NULL);
	kes_test_switch(&scene.recording, 0, 3 * MS, KES_TEST_ASLEEP, 9);
	kes_test_switch(&scene.recording, 0, 10 * MS, KES_TEST_RUNNABLE, 1);
	return strstr(summary(&scene), "'cpu_ns':7000000") != NULL;
}

TEST(a_chosen_tasks_child_is_not_timed_where_the_kernel_does_not_follow_it)
{
	assert_true(times_chosen_tasks_child("4.9.0"));
	assert_false(times_chosen_tasks_child("4.4.88"));
}

TEST(no_wait_or_run_spans_a_step_forward)
{
	KES_AUTO(scene) struct scene scene = { .recording = { .clock = "tai" } };
	kes_test_recording_begin(&scene.recording);
	add_cycles(&scene, 5000 * MS, 2);
	kes_test_switch(&scene.recording, 0, 5020 * MS, KES_TEST_RUNNABLE, 9);
	kes_test_wake(&scene.recording, 0, 5023 * MS, 19);
	kes_test_switch(&scene.recording, 0, 3600000 * MS, KES_TEST_ASLEEP, 19);
	const char *text = summary(&scene);
	assert_has(text, "'pid':9,'priority':'FIFO 90','cpu_ns':11000000,");
	assert_has(text, "'count':2,'median_ns':1000000,'p99_ns':1000000,'worst_ns':1000000,");
}

TEST(a_switch_that_a_slow_clock_puts_late_starts_no_wait)
{
	KES_AUTO(scene) struct scene scene = { .recording = { .clock = "local" } };
	kes_test_recording_begin(&scene.recording);
	kes_test_switch(&scene.recording, 0, 10 * MS, KES_TEST_RUNNABLE, 19);
	kes_test_switch(&scene.recording, 1, 20 * MS - 30000, KES_TEST_RUNNABLE, 19);
	kes_test_switch(&scene.recording, 0, 20 * MS, KES_TEST_RUNNABLE, 9);
	kes_test_switch(&scene.recording, 0, 500 * MS, KES_TEST_ASLEEP, 0);
	assert_has(summary(&scene), "'preemptions':[]");
}

/* Every 10 ms, CPU 1 wakes task 19, which runs on CPU 0 for @run_ns. The wake-ups are stamped @ahead_ns late.
 */
static const char *summary_of_wakes(struct scene *scene, uint64_t ahead_ns, uint64_t run_ns)
{
	kes_test_recording_begin(&scene->recording);
	for (uint64_t time = 10 * MS; time <= 50 * MS; time += 10 * MS) {
		kes_test_wake(&scene->recording, 1, time - 5000 + ahead_ns, 19);
		kes_test_switch(&scene->recording, 0, time, KES_TEST_RUNNABLE, 19);
		kes_test_switch(&scene->recording, 0, time + run_ns, KES_TEST_ASLEEP, 0);
	}
	return summary(scene);
}

TEST(wake_ups_from_a_clock_that_is_always_ahead_make_no_sleep_a_wait)
{
	KES_AUTO(scene)
	struct scene in_step = { .recording = { .clock = "local" } }, during_run = in_step,
		     after_run = in_step;
	assert_has(summary_of_wakes(&in_step, 0, 10000),
		   "'count':5,'median_ns':5000,'p99_ns':5000,'worst_ns':5000,");
	assert_has(summary_of_wakes(&during_run, 30000, MS), "'wakeups':[]");
	assert_has(summary_of_wakes(&after_run, 30000, 10000), "'wakeups':[]");
}

TEST(a_task_that_is_seen_on_another_cpu_does_not_run_on_to_the_end)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	kes_test_recording_begin(&scene.recording);
	kes_test_switch(&scene.recording, 0, 10 * MS, KES_TEST_RUNNABLE, 19);
	kes_test_switch(&scene.recording, 1, 20 * MS, KES_TEST_RUNNABLE, 19);
	kes_test_switch(&scene.recording, 1, 110 * MS, KES_TEST_ASLEEP, 0);
	const char *text = summary(&scene);
	assert_has(text, "'pid':19,'priority':'FIFO 80','cpu_ns':90000000,");
	assert_has(text, "'cpu':0,'busy_percent':null,");
}

TEST(a_load_that_is_read_after_a_suspend_does_not_stand_for_that_time)
{
	Kestrace__StatsConfig stats = KESTRACE__STATS_CONFIG__INIT;
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	KES_SET(&stats, interval_ms, 100);
	config.stats = &stats;
	KES_AUTO(scene)
	struct scene scene = { .recording = {
				       .config = &config, .started_ns = 100 * MS, .end_ns = 9400 * MS } };
	kes_test_recording_begin(&scene.recording);
	Kestrace__Suspend suspend = KESTRACE__SUSPEND__INIT;
	KES_SET(&suspend, from_ns, 250 * MS);
	KES_SET(&suspend, to_ns, 9350 * MS);
	kes_test_counter(&scene.recording, 200 * MS, "cpu/load", "%", 10);
	kes_test_state(&scene.recording, KES_PACKET(SUSPEND, suspend, &suspend));
	kes_test_counter(&scene.recording, 9400 * MS, "cpu/load", "%", 90);
	assert_has(summary(&scene), "'mean':50,'most':90,'last':90,'unit':'%','unknown_ns':9100000000");
}

TEST(who_ran_instead_is_summed_by_task_and_runs_too_old_to_be_kept_are_not_known)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	kes_test_recording_begin(&scene.recording);
	kes_test_wake(&scene.recording, 0, 1000, 19);
	// 5000 short runs of tasks 1 and 2, and then a longer one of each of 20 others. The last 4096 are
	// kept.
	uint64_t time = 1000;
	for (uint32_t i = 0; i < 5020; time += i++ < 5000 ? 10 : 100)
		kes_test_switch(&scene.recording, 0, time, KES_TEST_ASLEEP, i < 5000 ? 1 + i % 2 : i);
	kes_test_switch(&scene.recording, 0, time, KES_TEST_ASLEEP, 19);
	const char *text = summary(&scene);
	assert_has(text, "'pid':1,'priority':'FIFO 98','ns':20380},");
	assert_has(text, "{'comm':'<not known>','pid':null,'priority':null,'ns':9240},");
}

TEST(a_sample_that_follows_a_later_gap_is_no_step_of_the_clock)
{
	KES_AUTO(scene) struct scene scene = { .recording = { .sampling_hz = 100 } };
	kes_test_recording_begin(&scene.recording);
	kes_test_samples(&scene.recording, &(struct kes_test_sample){ .time = 10 * MS, .pid = 9 }, 1);
	kes_test_sample_gap(&scene.recording, 0, 90 * MS, 0);
	kes_test_samples(&scene.recording, &(struct kes_test_sample){ .time = 80 * MS, .pid = 9 }, 1);
	assert_has(summary(&scene), "'pid':9,'priority':null,'cpu_ns':20000000,");
}

TEST(a_slice_that_chosen_cpus_leave_out_is_explained_though_there_are_no_switches)
{
	Kestrace__FtraceConfig ftrace = KESTRACE__FTRACE_CONFIG__INIT;
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	ftrace.cpus = kes_message_text("0");
	config.ftrace = &ftrace;
	KES_AUTO(scene) struct scene scene = { .recording = { .config = &config } };
	kes_test_recording_begin(&scene.recording);
	scene.recording.cpus[0].running = 9;
	kes_test_marker(&scene.recording, 0, 10 * MS, "B|9|draw");
	kes_test_marker(&scene.recording, 0, 20 * MS, "E|9");
	const char *text = summary(&scene);
	assert_has(text, "'durations_left_out':1");
	assert_has(text, "only CPUs 0 were recorded");
}

TEST(samples_of_cycles_give_no_time_and_no_load)
{
	KES_AUTO(scene) struct scene scene = { .recording = { .sampling_hz = 100, .samples_cycles = true } };
	kes_test_recording_begin(&scene.recording);
	for (uint64_t time = 20 * MS; time < 400 * MS; time += 20 * MS)
		kes_test_samples(&scene.recording, &(struct kes_test_sample){ .time = time, .pid = 9 }, 1);
	const char *text = summary(&scene);
	assert_has(text, "'cpu':0,'busy_percent':null,");
	assert_has(text, "'cpu_ns':null,'cpu_percent':null,'runs':null,'samples':19,");
}

TEST(a_latency_probes_call_is_one_event_whether_or_not_it_is_shown)
{
	struct kes_error err;
	KES_AUTO(scene) struct scene scene = { .recording = { .has_latency_probe = true } };
	kes_test_recording_begin(&scene.recording);
	for (uint64_t i = 1; i <= 5; i++) {
		kes_test_event(&scene.recording, 0, i * MS, KES_TEST_PROBE_ENTRY,
			       (uint32_t[KES_TEST_WORDS]){ 0, 0, 0x900 });
		kes_test_event(&scene.recording, 0, i * MS + i, KES_TEST_PROBE_RETURN,
			       (uint32_t[KES_TEST_WORDS]){ 0, 0, 0x900 });
	}
	KES_AUTO(fd) int fd = memfd_create("info", 0);
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	const struct kes_reader_options options = { .to = UINT64_MAX,
						    .overrides_threshold = true,
						    .slower_than_ns = 4 };
	assert_ok(kes_reader_open(end(&scene), &options, &reader, &err));
	assert_ok(kes_view_info(reader, true, &output, &err));
	kes_test_read_back(fd, &scene.text);
	assert_has(kes_buf_text(&scene.text), "{\"events\":5,");
	assert_has(kes_buf_text(&scene.text),
		   "\"kinds\":[{\"count\":5,\"system\":\"kestrace\",\"event\":\"slow\"}]");
}

TEST(a_guest_kernels_sample_has_that_mode_in_perfetto)
{
	KES_AUTO(scene)
	struct scene scene = { .recording = { .sampling_hz = 100, .samples_guest = true, .functions = 2 } };
	kes_test_recording_begin(&scene.recording);
	kes_test_samples(&scene.recording, &(struct kes_test_sample){ MS, 0, 9, 1, (uint32_t[]){ 1 } }, 1);
	kes_test_export(end(&scene), kes_export_perfetto, &scene.text);
	// PerfSample's cpu_mode is field 5, and timebase_count follows. MODE_GUEST_KERNEL is 4.
	assert_true(kes_str_find(kes_buf_str(&scene.text), "\x28\x04\x30", NULL));
}

RUN_TESTS(T(time_that_the_clock_repeats_is_counted_once), T(no_wait_or_run_spans_a_step_forward),
	  T(a_switch_that_a_slow_clock_puts_late_starts_no_wait),
	  T(wake_ups_from_a_clock_that_is_always_ahead_make_no_sleep_a_wait),
	  T(a_task_that_is_seen_on_another_cpu_does_not_run_on_to_the_end),
	  T(a_load_that_is_read_after_a_suspend_does_not_stand_for_that_time),
	  T(who_ran_instead_is_summed_by_task_and_runs_too_old_to_be_kept_are_not_known),
	  T(a_sample_that_follows_a_later_gap_is_no_step_of_the_clock),
	  T(a_slice_that_chosen_cpus_leave_out_is_explained_though_there_are_no_switches),
	  T(a_chosen_tasks_child_is_not_timed_where_the_kernel_does_not_follow_it),
	  T(samples_of_cycles_give_no_time_and_no_load),
	  T(a_latency_probes_call_is_one_event_whether_or_not_it_is_shown),
	  T(a_guest_kernels_sample_has_that_mode_in_perfetto))
