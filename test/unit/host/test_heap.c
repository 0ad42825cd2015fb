/* The table heap and its weights, on made-up packets. */
#include "heap_scene.h"
#include "render/export/folded.h"
#include "support/exported.h"
#include "timeline/levels.h"

#define AT(seconds) (START + (seconds)*KES_NS_PER_S)

#define assert_figures(scene, site, live, peak, allocated)                                                   \
	(assert_int_equal((int64_t)figure(scene, site, "live_bytes"), live),                                 \
	 assert_int_equal((int64_t)figure(scene, site, "peak_bytes"), peak),                                 \
	 assert_int_equal((int64_t)figure(scene, site, "allocated_bytes"), allocated))

/* The sites have all of the device's total, and no more. */
static void assert_adds_up(const char *summary)
{
	assert_null(strstr(summary, "not in the capture"));
	assert_null(strstr(summary, "had been freed"));
}

static struct kes_filter between(uint64_t from, uint64_t to)
{
	return (struct kes_filter){ .from = from, .to = to };
}

static void mark_as_excerpt(struct scene *scene, uint64_t since_ns)
{
	Kestrace__Excerpt excerpt = KESTRACE__EXCERPT__INIT;
	KES_SET(&excerpt, earlier_bytes, 1000);
	KES_SET(&excerpt, whole_since_ns, since_ns);
	kes_test_state(&scene->recording, KES_PACKET(EXCERPT, excerpt, &excerpt));
}

/* The total is 100, 600, 150, 450 and 470, a second apart. */
static void rise_and_fall(struct scene *scene, uint32_t dropped)
{
	struct kes_test_heap *heap = &scene->heap;
	kes_test_allocate(heap, 1, 100, 0);
	kes_test_heap_send(heap, AT(1), dropped >= 1 ? KES_TEST_DROPPED : 0);
	kes_test_allocate(heap, 2, 500, 0);
	kes_test_heap_send(heap, AT(2), dropped >= 2 ? KES_TEST_DROPPED : 0);
	kes_test_release(heap, 2, 500, 0);
	kes_test_allocate(heap, 2, 50, 0);
	kes_test_heap_send(heap, AT(3), KES_TEST_CHANGED);
	kes_test_allocate(heap, 3, 300, 0);
	kes_test_heap_send(heap, AT(4), KES_TEST_CHANGED);
	kes_test_allocate(heap, 3, 20, 0);
	kes_test_heap_send(heap, AT(5), KES_TEST_CHANGED);
}

TEST(the_peak_is_that_of_the_process_and_rows_rank_by_live_bytes)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 3);
	rise_and_fall(&scene, 0);
	kes_test_heap_send(&scene.heap, AT(6), KES_TEST_ALL_LIVE);
	end_scene(&scene, AT(6));
	assert_adds_up(summarize(&scene, NULL, true));
	assert_figures(&scene, 1, 100, 100, 100);
	assert_figures(&scene, 2, 50, 500, 550);
	assert_figures(&scene, 3, 320, 0, 320);
	assert_int_equal(figure(&scene, 2, "allocations"), 2);
	assert_int_equal(figure(&scene, 2, "live_blocks"), 1);
	const uint32_t order[] = { 3, 1, 2 };
	assert_int_equal(cJSON_GetArraySize(rows_of(&scene)), 3);
	for (int i = 0; i < 3; i++)
		assert_int_equal(site_of(cJSON_GetArrayItem(rows_of(&scene), i)), order[i]);
}

TEST(the_peak_agrees_with_a_copy_of_every_site_at_each_new_peak)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		KES_AUTO(scene) struct scene scene = { 0 };
		begin_scene(&scene, 8);
		uint64_t random = seed, peak = 0, total = 0, at_peak[9] = { 0 };
		for (uint64_t i = 0; i < 400; i++) {
			const uint32_t site = i < 8 ? (uint32_t)i + 1 : 1 + kes_test_random(&random, 8);
			const bool frees = scene.heap.sites[site].live_blocks && kes_test_random(&random, 2);
			(frees ? kes_test_release : kes_test_allocate)(&scene.heap, site, site, 0);
			total = frees ? total - site : total + site;
			// A continued packet's total is no moment of the program's.
			const bool is_continued = i < 399 && kes_test_random(&random, 2);
			kes_test_heap_send(&scene.heap, AT(i), is_continued ? KES_TEST_CONTINUED : 0);
			for (uint32_t j = 1; !is_continued && total > peak && j <= 8; j++)
				at_peak[j] = scene.heap.sites[j].live_bytes;
			peak = is_continued ? peak : KES_MAX(peak, total);
		}
		end_scene(&scene, AT(400));
		summarize(&scene, NULL, true);
		for (uint32_t site = 1; site <= 8; site++)
			assert_int_equal(figure(&scene, site, "peak_bytes"), at_peak[site]);
	}
}

TEST(a_window_has_the_blocks_from_before_it_and_its_own_peak)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 3);
	rise_and_fall(&scene, 0);
	end_scene(&scene, AT(6));
	struct kes_filter filter = between(AT(3) + 1, AT(4));
	summarize(&scene, &filter, true);
	assert_figures(&scene, 1, 100, 100, 0);
	assert_figures(&scene, 2, 50, 50, 0);
	assert_figures(&scene, 3, 300, 300, 300);
	filter = between(AT(2) + 1, AT(6));
	summarize(&scene, &filter, true);
	assert_figures(&scene, 2, 50, 500, 50);
	assert_figures(&scene, 3, 320, 0, 320);
}

TEST(a_ring_has_the_live_set_though_its_allocations_are_gone)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 3);
	mark_as_excerpt(&scene, AT(2) + 1);
	rise_and_fall(&scene, 2);
	kes_test_heap_send(&scene.heap, AT(6), KES_TEST_ALL_LIVE);
	end_scene(&scene, AT(6));
	const struct kes_filter filters[] = { KES_FILTER_INIT, between(0, AT(5)) };
	for (size_t i = 0; i < KES_COUNT(filters); i++) {
		assert_adds_up(summarize(&scene, &filters[i], true));
		assert_int_equal(cJSON_GetArraySize(rows_of(&scene)), 3);
		assert_figures(&scene, 1, 100, 100, 0);
		assert_figures(&scene, 2, 50, 500, 50);
		assert_int_equal(figure(&scene, 1, "growth_bytes_per_second"), 0);
	}
}

TEST(live_bytes_that_no_site_has_get_a_row_and_a_stack_of_their_own)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 3);
	mark_as_excerpt(&scene, AT(2) + 1);
	rise_and_fall(&scene, 2);
	end_scene(&scene, AT(6));
	assert_has(summarize(&scene, NULL, true),
		   "100 B are live at stacks whose figures are not in the capture");
	assert_figures(&scene, 0, 100, 100, -1);
	assert_int_equal((int64_t)figure(&scene, 0, "growth_bytes_per_second"), -1);
	kes_test_export(scene.capture, kes_export_folded, &scene.text);
	assert_has(kes_buf_text(&scene.text), "app;[stack not in the capture] 100\n");
}

/* The packet in which site 2 frees its block is missing. */
static void lose_a_release(struct scene *scene, uint32_t last)
{
	begin_scene(scene, 2);
	kes_test_allocate(&scene->heap, 1, 100, 0);
	kes_test_allocate(&scene->heap, 2, 500, 0);
	kes_test_heap_send(&scene->heap, AT(1), KES_TEST_CHANGED);
	kes_test_release(&scene->heap, 2, 500, 0);
	kes_test_heap_send(&scene->heap, AT(2), KES_TEST_DROPPED);
	kes_test_heap_send(&scene->heap, AT(3), last);
	end_scene(scene, AT(3));
}

TEST(a_release_that_is_missing_is_inferred_from_the_last_list_or_else_noted)
{
	KES_AUTO(scene) struct scene listed = { 0 }, cut = { 0 };
	lose_a_release(&listed, KES_TEST_ALL_LIVE);
	assert_adds_up(summarize(&listed, NULL, true));
	assert_figures(&listed, 2, 0, 500, 500);
	lose_a_release(&cut, KES_TEST_CHANGED);
	assert_has(summarize(&cut, NULL, true), "500 B of what is shown as live had been freed");
}

TEST(the_screen_has_errors_mappings_missing_sites_and_losses)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 1);
	add_site(&scene, 2, KESTRACE__SAMPLE_FLAG__ANONYMOUS_MAPPING);
	add_site(&scene, 2, KESTRACE__SAMPLE_FLAG__ANONYMOUS_MAPPING);
	scene.heap.is_joined_late = true;
	scene.heap.lost_calls = 3;
	scene.heap.lost_bytes = 2048;
	kes_test_allocate(&scene.heap, 1, 3 << 20, 100.0 * 1024 * 1024);
	kes_test_allocate(&scene.heap, 2, 1 << 20, 0);
	kes_test_allocate(&scene.heap, 9, 10, 0);
	kes_test_heap_send(&scene.heap, AT(1), KES_TEST_CHANGED);
	kes_test_heap_send(&scene.heap, AT(2), KES_TEST_ALL_LIVE);
	end_scene(&scene, AT(2));
	const char *text = summarize(&scene, NULL, false);
	assert_has(
		text,
		"\nHeap\n"
		"     live       +/-  blocks  at peak  allocated  pid  process  mmap  at\n"
		"  3.0 MiB  20.0 KiB       1  3.0 MiB    3.0 MiB    7  app            [anonymous]+0x100\n"
		"  1.0 MiB         -       1  1.0 MiB    1.0 MiB    7  app      yes   [anonymous]+0x200\n"
		"     10 B         -       1     10 B       10 B    7  app            [stack not taken]\n");
	assert_has(text, "Lost: 3 calls of the allocator; 2.0 KiB of allocations\n");
	assert_has(text, "Note: the process was running already");
	assert_has(text, "Note: 3 calls of the allocator were lost");
	assert_has(text, "Note: 2.0 KiB of allocations have no sample");
}

TEST(a_heap_without_a_sample_says_so)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 0);
	kes_test_heap_send(&scene.heap, AT(1), KES_TEST_ENDED);
	end_scene(&scene, AT(1));
	assert_has(summarize(&scene, NULL, false), "Note: no allocation was sampled");
}

TEST(each_program_of_a_process_has_its_own_rows_under_its_own_name)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 2);
	kes_test_allocate(&scene.heap, 1, 100, 0);
	kes_test_heap_send(&scene.heap, AT(1), KES_TEST_CHANGED);
	kes_test_name(&scene.recording, PID, AT(2), "next");
	kes_test_release(&scene.heap, 1, 100, 0);
	kes_test_heap_send(&scene.heap, AT(3), KES_TEST_ENDED);
	scene.heap.number = 2;
	scene.heap.since_ns = AT(3);
	kes_test_allocate(&scene.heap, 2, 70, 0);
	kes_test_heap_send(&scene.heap, AT(4), KES_TEST_ENDED);
	end_scene(&scene, AT(5));
	KES_AUTO(filter) struct kes_filter filter = KES_FILTER_INIT;
	kes_strings_add(&filter.comms, "app");
	summarize(&scene, &filter, true);
	assert_int_equal(cJSON_GetArraySize(rows_of(&scene)), 1);
	assert_figures(&scene, 1, 0, 100, 100);
	const struct kes_totals totals = kes_test_export(scene.capture, kes_export_folded, &scene.text);
	assert_string_equal(kes_buf_text(&scene.text), "next;[anonymous] 70\n");
	assert_int_equal(totals.heaps, 2);
	assert_int_equal(totals.heap_live_bytes, 70);
}

TEST(a_malformed_packet_is_damage_and_the_rest_is_read)
{
	static const char *const reasons[] = { "differ in length", "impossible size",
					       "no number or no process",
					       "a site of the heap has no number" };
	for (size_t i = 0; i < KES_COUNT(reasons); i++) {
		KES_AUTO(scene) struct scene scene = { 0 };
		begin_scene(&scene, 1);
		Kestrace__HeapChanges bad = KESTRACE__HEAP_CHANGES__INIT;
		KES_SET(&bad, pid, PID);
		KES_SET(&bad, heap, i != 2);
		KES_SET(&bad, total_live_bytes, i == 1 ? UINT64_MAX : 0);
		bad.site = &(uint32_t){ 1 };
		bad.n_site = i == 0;
		if (i == 3)
			add_site(&scene, 0, 0);
		else
			kes_test_data(&scene.recording, START, KES_PACKET(HEAP_CHANGES, heap_changes, &bad));
		kes_test_allocate(&scene.heap, 1, 100, 0);
		kes_test_heap_send(&scene.heap, AT(1), KES_TEST_ENDED);
		end_scene(&scene, AT(1));
		assert_has(strstr(summarize(&scene, NULL, true), "\"incomplete\""), reasons[i]);
		assert_figures(&scene, 1, 100, 100, 100);
	}
}

/* Returns the faults that a capture shows, whose source heap has taken 5. */
static uint64_t faults_beside(const char *other_source)
{
	KES_AUTO(test_capture) struct kes_test_capture capture = { 0 };
	Kestrace__SessionBegin__Source sources[] = { KESTRACE__SESSION_BEGIN__SOURCE__INIT,
						     KESTRACE__SESSION_BEGIN__SOURCE__INIT };
	for (uint32_t i = 0; i < KES_COUNT(sources); i++) {
		KES_SET(&sources[i], id, i + 1);
		sources[i].name = kes_message_text(i ? other_source : "heap");
	}
	Kestrace__SessionBegin begin = KESTRACE__SESSION_BEGIN__INIT;
	begin.sources = (Kestrace__SessionBegin__Source *[]){ &sources[0], &sources[1] };
	begin.n_sources = KES_COUNT(sources);
	kes_message_pack(&KES_PACKET(SESSION_BEGIN, session_begin, &begin)->base, &capture.packet);
	kes_test_capture_add_frame(&capture, (struct kes_frame){ .frame_class = KES_FRAME_STATE });
	kes_test_pack_stack(
		KESTRACE__PACKET__KIND_PAGE_FAULTS,
		&(struct kes_test_stack){
			.time = START, .pid = PID, .value = 5, .flags = KESTRACE__SAMPLE_FLAG__FIRST_TOUCH },
		&capture.packet);
	kes_test_capture_add_frame(&capture,
				   (struct kes_frame){ .frame_class = KES_FRAME_DATA, .source = 1 });
	struct kes_error err;
	KES_AUTO(test_opened) struct kes_test_opened opened = kes_test_opened(kes_buf_str(&capture.bytes));
	assert_ok(kes_reader_skip(opened.reader, &err));
	return kes_reader_totals(opened.reader).first_touches;
}

TEST(first_touches_do_not_count_beside_the_source_faults)
{
	assert_int_equal(faults_beside("stats"), 5);
	assert_int_equal(faults_beside("faults"), 0);
}

TEST(first_touches_at_one_line_are_counted_for_each_task)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 0);
	kes_test_name(&scene.recording, PID + 1, PID, "uplink");
	kes_test_recording_flush(&scene.recording, START);
	for (uint32_t i = 0; i < 2; i++)
		kes_test_first_touch(&scene.recording,
				     (struct kes_test_stack){ .time = START + 1 + i,
							      .pid = PID + i,
							      .value = 30 - 10 * i,
							      .frames = &(uint64_t){ SITE_SPACING },
							      .depth = 1 });
	end_scene(&scene, START + KES_NS_PER_S);
	summarize(&scene, NULL, true);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	for (const cJSON *row = cJSON_GetObjectItem(scene.summary, "faults")->child; row; row = row->next)
		kes_buf_printf(&text, "%s:%d ", cJSON_GetStringValue(cJSON_GetObjectItem(row, "comm")),
			       cJSON_GetObjectItem(row, "count")->valueint);
	assert_string_equal(kes_buf_text(&text), "app:30 uplink:20 ");
}

TEST(levels_take_bounded_memory_and_keep_exact_points)
{
	struct kes_levels levels = { 0 };
	struct kes_level_sum sum = { .span_ns = 1000000 };
	for (uint64_t ns = 1; ns <= sum.span_ns; ns++)
		assert_true(kes_levels_add(&levels, (struct kes_level){ ns, 3 * ns }));
	assert_in_range(levels.changes.count, KES_LEVEL_BUCKETS / 2, KES_LEVEL_BUCKETS);
	kes_level_sum_add(&sum, &levels);
	double level = 0;
	for (size_t i = 0; i < KES_LEVEL_BUCKETS && sum.buckets[i].ns; i++)
		assert_int_equal(level += sum.buckets[i].change, 3 * sum.buckets[i].ns);
	assert_int_equal(level, 3 * sum.span_ns);
	KES_VEC_FREE(&levels.changes);
}

RUN_TESTS(T(the_peak_is_that_of_the_process_and_rows_rank_by_live_bytes),
	  T(the_peak_agrees_with_a_copy_of_every_site_at_each_new_peak),
	  T(a_window_has_the_blocks_from_before_it_and_its_own_peak),
	  T(a_ring_has_the_live_set_though_its_allocations_are_gone),
	  T(live_bytes_that_no_site_has_get_a_row_and_a_stack_of_their_own),
	  T(a_release_that_is_missing_is_inferred_from_the_last_list_or_else_noted),
	  T(the_screen_has_errors_mappings_missing_sites_and_losses), T(a_heap_without_a_sample_says_so),
	  T(each_program_of_a_process_has_its_own_rows_under_its_own_name),
	  T(a_malformed_packet_is_damage_and_the_rest_is_read),
	  T(first_touches_do_not_count_beside_the_source_faults),
	  T(first_touches_at_one_line_are_counted_for_each_task),
	  T(levels_take_bounded_memory_and_keep_exact_points))
