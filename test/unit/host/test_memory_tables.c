/* The tables of processes' memory and of slab caches, and sizes on the screen. */
#include "support/recording.h"
#include "support/summarized.h"

#include <stdio.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

struct scene {
	struct kes_test_recording recording;
	bool has_ended;
	uint64_t from;
	struct kes_buf text;
};

static struct scene begin(const char *source)
{
	struct scene scene = { .recording.counter_source = source };
	kes_test_recording_begin(&scene.recording);
	return scene;
}

static void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_recording(&scene->recording);
	kes_buf_free(&scene->text);
}

static const char *summary(struct scene *scene, bool is_json)
{
	struct kes_error err;
	if (!scene->has_ended)
		kes_test_recording_end(&scene->recording);
	scene->has_ended = true;
	const struct kes_filter filter = { .from = scene->from, .to = UINT64_MAX };
	KES_AUTO(test_opened) struct kes_test_opened opened = { 0 };
	assert_ok(kes_test_open(kes_buf_str(&scene->recording.capture.bytes), &opened.capture, &err));
	assert_ok(kes_timeline_open_reader(opened.capture, &filter, KES_READER_OPTIONS_INIT, &opened.reader,
					   &err));
	return kes_test_summarize(
		opened.reader,
		(struct kes_summary_options){ .filter = &filter, .top = 5, .keeps_all_rows = is_json }, false,
		&scene->text);
}

/* @parts is such as "files 8 rss 8", in KiB. */
static void add_reading(struct scene *scene, uint64_t time, const char *process, const char *parts)
{
	for (struct kes_str rest = kes_str_of(parts), part; (part = kes_str_word(&rest)).size;) {
		char track[96];
		uint64_t kib;
		snprintf(track, sizeof(track), "process/%s/memory/%.*s", process, KES_STR_ARG(part));
		assert_true(kes_str_to_u64(kes_str_word(&rest), 10, &kib));
		kes_test_counter(&scene->recording, time, track, "B", (double)(kib * KIB));
	}
}

TEST(each_part_has_its_last_size_and_its_growth)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "a-b/memory/-7",
		    "live_heap 4 slack 1 stacks 2 other_anonymous 3 files 10 shared 0 rss 20");
	add_reading(&scene, 2000, "a-b/memory/-7",
		    "live_heap 4 slack 9001 stacks 2 other_anonymous 3 files 10 shared 0 rss 9020");
	add_reading(&scene, 3000, "a-b/memory/-7",
		    "live_heap 2 slack 2049 stacks 2 other_anonymous 3 files 10 shared 0 rss 2066");
	const char *text = summary(&scene, true);
	assert_has(text, "'memory':[{'pid':7,'comm':'a-b/memory/"
			 "','rss_bytes':2115584,'live_heap_bytes':2048,'slack_bytes':2098176,"
			 "'older_heap_bytes':null,'stacks_bytes':2048,'other_anonymous_bytes':3072,'files_"
			 "bytes':10240,"
			 "'shared_bytes':0,'hook_bytes':null,'from_ns':3000,'state':'running'}]");
	assert_has(text, "'rss_bytes':2095104,'live_heap_bytes':-2048,'slack_bytes':2097152,");
	assert_has(text, "'ns':2000,'peak_rss_bytes':9236480}]");
	assert_has(text, "'counters':[]");
	assert_has(summary(&scene, false), "+2.0 MiB   -2.0 KiB  +2.0 MiB     0 B");
}

TEST(a_heap_that_is_not_known_is_not_zero)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "a-7", "other_anonymous 3 rss 3");
	const char *text = summary(&scene, true);
	assert_has(text, "'rss_bytes':3072,'live_heap_bytes':null,'slack_bytes':null");
	assert_has(text, "'memory_growth':[{'pid':7,'comm':'a','rss_bytes':null");
	assert_has(text, "its heap counts as other anonymous memory");
}

TEST(growth_is_taken_only_between_readings_that_are_split_alike)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "a-7", "other_anonymous 100 rss 100");
	add_reading(&scene, 2000, "a-7", "live_heap 0 older_heap 90 other_anonymous 10 rss 100");
	add_reading(&scene, 3000, "a-7", "live_heap 1 older_heap 90 other_anonymous 10 rss 101");
	add_reading(&scene, 4000, "a-7", "other_anonymous 101 rss 101");
	const char *text = summary(&scene, true);
	assert_has(text, "'rss_bytes':1024,'live_heap_bytes':1024,'slack_bytes':null,'older_heap_bytes':0,'"
			 "stacks_bytes':null,"
			 "'other_anonymous_bytes':0,");
	assert_has(text, "the two cannot be told apart");
}

TEST(a_reading_that_lacks_a_part_is_left_out)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "a-7", "files 1 rss 50");
	add_reading(&scene, 2000, "a-7", "stacks 49 files 2 rss 51");
	add_reading(&scene, 3000, "a-7", "stacks 49 files 3 rss 52");
	add_reading(&scene, 4000, "a-7", "stacks 60");
	add_reading(&scene, 5000, "a-7", "files 3 rss 63");
	assert_has(summary(&scene, true),
		   "'stacks_bytes':0,'other_anonymous_bytes':null,'files_bytes':1024,");
}

TEST(a_process_that_has_ended_keeps_its_last_reading_and_growth_ranks_before_size)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "large-9", "files 900 rss 900");
	add_reading(&scene, 1050, "large-9", "files 900 hook 50 rss 950");
	add_reading(&scene, 1100, "first-7", "files 1 rss 1");
	add_reading(&scene, 2000, "first-7", "files 2 rss 2");
	add_reading(&scene, 3000, "first-7", "files 0 rss 0");
	add_reading(&scene, 4000, "second-7", "files 5 rss 5");
	const char *text = summary(&scene, true);
	assert_has(text, "'memory':[{'pid':7,'comm':'first','rss_bytes':2048,");
	assert_has(text, "'from_ns':2000,'state':'ended'},{'pid':9,");
	assert_has(text, "'state':'running'},{'pid':7,'comm':'second','rss_bytes':5120,");
	assert_has(text, "has its memory as it was last read");
}

/* A reading is sent only when it differs, so the first within a window may follow all of its growth. */
TEST(a_window_starts_with_the_last_readings_before_it)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	scene.from = 5000;
	add_reading(&scene, 1000, "steps-7", "files 900 rss 900");
	add_reading(&scene, 1100, "idle-8", "files 3 rss 3");
	add_reading(&scene, 1200, "gone-9", "files 4 rss 4");
	kes_test_counter(&scene.recording, 1300, "slab/steps", "B", 9000);
	add_reading(&scene, 2000, "steps-7", "files 10 rss 10");
	add_reading(&scene, 2100, "gone-9", "files 0 rss 0");
	kes_test_counter(&scene.recording, 2200, "slab/steps", "B", 1000);
	add_reading(&scene, 8000, "steps-7", "files 110 rss 110");
	kes_test_counter(&scene.recording, 8100, "slab/steps", "B", 3000);
	const char *text = summary(&scene, true);
	assert_has(text, "'memory_growth':[{'pid':7,'comm':'steps','rss_bytes':102400,");
	assert_has(text, "'ns':3000,'peak_rss_bytes':112640}");
	assert_has(text, "{'pid':8,'comm':'idle','rss_bytes':3072,");
	assert_has(text, "'slab_caches':[{'growth_bytes':2000,'bytes':3000,'peak_bytes':3000,");
	assert_null(strstr(text, "'gone'"));
	assert_null(strstr(text, "as it was last read"));
}

TEST(a_heap_outside_the_rss_gets_a_note)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	add_reading(&scene, 1000, "a-7", "live_heap 8 slack 0 live_not_resident 3072 rss 8");
	add_reading(&scene, 1100, "b-8", "live_heap 8 slack 0 swap 2048 rss 8");
	const char *text = summary(&scene, false);
	assert_has(text, "process 7 has 3.0 MiB more of live heap");
	assert_has(text, "process 8 has 2.0 MiB in swap");
}

TEST(the_screen_has_only_the_slab_caches_that_grew)
{
	KES_AUTO(scene) struct scene scene = begin("heap");
	static const struct {
		const char *track;
		uint64_t bytes;
	} counters[] = { { "slab/fell", 8 * MIB }, { "slab/steady", 9 * MIB }, { "slab/grew", MIB },
			 { "slab/grew", 4 * MIB }, { "slab/fell", MIB },       { "slab/grew", 3 * MIB } };
	for (size_t i = 0; i < KES_COUNT(counters); i++)
		kes_test_counter(&scene.recording, 1000 + i, counters[i].track, "B",
				 (double)counters[i].bytes);
	kes_test_counter(&scene.recording, 2000, "slab/grew", "B", -1e300);
	assert_has(summary(&scene, false), "cache\n  +2.0 MiB  3.0 MiB  4.0 MiB  grew\n\n");
	assert_has(summary(&scene, true), "'name':'steady'},{'growth_bytes':-7340032,'bytes':1048576,");
}

TEST(counters_of_bytes_are_scaled_on_the_screen_and_exact_in_json)
{
	KES_AUTO(scene) struct scene scene = begin("stats");
	kes_test_counter(&scene.recording, 1000, "slab/of another source", "B", 1.5 * MIB);
	kes_test_counter(&scene.recording, 1000, "rate", "B/s", -2048);
	kes_test_counter(&scene.recording, 1000, "slow", "B/s", 0.25);
	kes_test_counter(&scene.recording, 1000, "other", "kHz", 2048);
	const char *text = summary(&scene, false);
	assert_has(text, "  1.5 MiB\n");
	assert_has(text, "  -2.0 KiB/s\n");
	assert_has(text, "  0.25 B/s\n");
	assert_has(text, "  2048  kHz\n");
	assert_has(summary(&scene, true), "'last':1572864,'unit':'B'");
}

RUN_TESTS(T(each_part_has_its_last_size_and_its_growth), T(a_heap_that_is_not_known_is_not_zero),
	  T(growth_is_taken_only_between_readings_that_are_split_alike),
	  T(a_reading_that_lacks_a_part_is_left_out),
	  T(a_process_that_has_ended_keeps_its_last_reading_and_growth_ranks_before_size),
	  T(a_window_starts_with_the_last_readings_before_it), T(a_heap_outside_the_rss_gets_a_note),
	  T(the_screen_has_only_the_slab_caches_that_grew),
	  T(counters_of_bytes_are_scaled_on_the_screen_and_exact_in_json))
