/* Simulated programs, whose allocations are sampled as the hook samples them. Their own counts are the judge.
 */
#include "heap_scene.h"

enum {
	STEPS = 1000,
	INTERVAL = 32768,
	BLOCK = 1024,
	KIB = 1024 / BLOCK,
	MIB = 1024 * KIB,
	BLOCKS_MAX = 16 * MIB,
	RUNS = 100,
};

enum site {
	LEAK = 1,
	SLOW_LEAK,
	LEAK_AMID_CHURN,  // most of its blocks are freed at once
	GROWING_QUEUE,    // all are freed in time, but fewer than come
	LATE_LEAK,
	PERIODIC_LEAK,
	EARLY_CACHE,
	HALF_CACHE,
	FAST_LRU,
	SLOW_LRU,
	SMALL_LRU,
	SAWTOOTH,
	LONG_SAWTOOTH,
	LATE_BLOCK,
	CACHE_AND_LATE_BLOCK,
	LATE_BURST,
	SITES,
	FIRST_WITHOUT_GROWTH = EARLY_CACHE,
};

struct program {
	struct scene scene;
	uint64_t seed;
	uint32_t one_in;  // so many blocks is sampled
	// Each site's blocks are a queue. This says which of them were sampled.
	struct queue {
		bool is_sampled[BLOCKS_MAX];
		uint32_t first, count;
	} queues[SITES];
};

static double variance_of(const struct program *program)
{
	return (double)(BLOCK * BLOCK) * program->one_in * (program->one_in - 1);
}

static void push(struct program *program, enum site site, uint32_t blocks)
{
	struct queue *queue = &program->queues[site];
	while (blocks--) {
		const bool is_sampled = !kes_test_random(&program->seed, program->one_in);
		queue->is_sampled[(queue->first + queue->count++) % BLOCKS_MAX] = is_sampled;
		if (is_sampled)
			kes_test_allocate(&program->scene.heap, site, (uint64_t)BLOCK * program->one_in,
					  variance_of(program));
	}
}

static void pop(struct program *program, enum site site, uint32_t blocks)
{
	struct queue *queue = &program->queues[site];
	for (; blocks--; queue->count--)
		if (queue->is_sampled[queue->first++ % BLOCKS_MAX])
			kes_test_release(&program->scene.heap, site, (uint64_t)BLOCK * program->one_in,
					 variance_of(program));
}

static void pop_newest(struct program *program, enum site site, uint32_t blocks)
{
	struct queue *queue = &program->queues[site];
	while (blocks--)
		if (queue->is_sampled[(queue->first + --queue->count) % BLOCKS_MAX])
			kes_test_release(&program->scene.heap, site, (uint64_t)BLOCK * program->one_in,
					 variance_of(program));
}

static void add_up_to(struct program *program, enum site site, uint32_t blocks, uint32_t most)
{
	push(program, site, blocks);
	pop(program, site, program->queues[site].count - KES_MIN(program->queues[site].count, most));
}

static void step(struct program *program, uint32_t now)
{
	push(program, LEAK, 4 * KIB);
	push(program, SLOW_LEAK, now % 2 * KIB);
	pop_newest(program, LEAK_AMID_CHURN, now ? 10 * KIB : 0);
	push(program, LEAK_AMID_CHURN, 12 * KIB);
	push(program, GROWING_QUEUE, 24 * KIB);
	pop(program, GROWING_QUEUE, 16 * KIB);
	push(program, LATE_LEAK, now > STEPS * 6 / 10 ? 8 * KIB : 0);
	push(program, PERIODIC_LEAK, now % (STEPS / 7) == 20 ? 512 * KIB : 0);
	push(program, EARLY_CACHE, now < STEPS / 10 ? 120 * KIB : 0);
	push(program, HALF_CACHE, now < STEPS / 2 ? 24 * KIB : 0);
	add_up_to(program, FAST_LRU, 100 * KIB, 8 * MIB);
	add_up_to(program, SLOW_LRU, now ? 8 * KIB : 8 * MIB, 8 * MIB);
	add_up_to(program, SMALL_LRU, now ? KIB : 300 * KIB, 300 * KIB);
	add_up_to(program, SAWTOOTH, 30 * KIB, now % 130 ? BLOCKS_MAX : 0);
	add_up_to(program, LONG_SAWTOOTH, 10 * KIB, now % 420 ? BLOCKS_MAX : 0);
	push(program, LATE_BLOCK, now == STEPS * 9 / 10 ? 8 * MIB : 0);
	push(program, CACHE_AND_LATE_BLOCK, now < STEPS / 5 ? 20 * KIB : now == STEPS * 9 / 10 ? 4 * MIB : 0);
	push(program, LATE_BURST, now > STEPS * 8 / 10 && now < STEPS * 86 / 100 ? 100 * KIB : 0);
}

struct plan {
	uint32_t one_in;
	uint64_t work_ms, idle_ms;
	uint32_t steps_per_send;
	bool exits;  // after it has freed its caches
};

static void run(struct program *program, struct plan plan)
{
	struct scene *scene = &program->scene;
	program->one_in = plan.one_in;
	begin_scene(scene, SITES - 1);
	const uint64_t step_ns = plan.work_ms * KES_NS_PER_MS / STEPS;
	for (uint32_t now = 0; now < STEPS; now++) {
		step(program, now);
		if ((now + 1) % plan.steps_per_send == 0)
			kes_test_heap_send(&scene->heap, START + (now + 1) * step_ns, KES_TEST_CHANGED);
	}
	for (enum site site = FIRST_WITHOUT_GROWTH; plan.exits && site < SITES; site++)
		pop(program, site, program->queues[site].count);
	const uint64_t end = START + (plan.work_ms + plan.idle_ms) * KES_NS_PER_MS;
	kes_test_heap_send(&scene->heap, end, KES_TEST_ALL_LIVE | (plan.exits ? KES_TEST_ENDED : 0));
	end_scene(scene, end);
	summarize(scene, NULL, true);
}

/* Of all the runs, how many showed growth at each site; and how many had the leak's rate within @tolerance.
 */
struct outcome {
	uint32_t growing[SITES], right_rates;
};

static struct outcome run_often(struct plan plan, uint32_t runs, double tolerance)
{
	struct outcome outcome = { 0 };
	const double rate = 4096.0 * (double)STEPS * 1000 / (double)plan.work_ms;
	for (uint64_t seed = 1; seed <= runs; seed++) {
		KES_AUTO(free) struct program *program = calloc(1, sizeof(*program));
		if (!program)
			abort();
		program->seed = seed;
		run(program, plan);
		for (enum site site = LEAK; site < SITES; site++)
			outcome.growing[site] += figure(&program->scene, site, "growth_bytes_per_second") > 0;
		const double measured = figure(&program->scene, LEAK, "growth_bytes_per_second");
		outcome.right_rates += measured > rate * (1 - tolerance) && measured < rate * (1 + tolerance);
		assert_in_range(site_of(rows_of(&program->scene)->child), LEAK, FIRST_WITHOUT_GROWTH - 1);
		kes_auto_scene(&program->scene);
	}
	return outcome;
}

static void judge_exact(struct plan plan)
{
	const struct outcome outcome = run_often(plan, 1, 0.02);
	for (enum site site = LEAK; site < SITES; site++)
		assert_int_equal(outcome.growing[site], site < FIRST_WITHOUT_GROWTH);
	assert_int_equal(outcome.right_rates, 1);
}

/* The leak has 64 samples in its later half, so a standard deviation of its rate is 13%. The slow one has 16
 * in all. */
static void judge_sampled(struct plan plan)
{
	const struct outcome outcome = run_often(plan, RUNS, 0.26);
	for (enum site site = LEAK; site < FIRST_WITHOUT_GROWTH; site++)
		assert_in_range(outcome.growing[site], site >= SLOW_LEAK && site <= GROWING_QUEUE ? 90 : RUNS,
				RUNS);
	for (enum site site = FIRST_WITHOUT_GROWTH; site < SITES; site++)
		assert_in_range(outcome.growing[site], 0, site >= FAST_LRU && site <= SMALL_LRU ? 1 : 0);
	assert_in_range(outcome.right_rates, 90, RUNS);
}

static void judge(uint64_t work_ms, uint64_t idle_ms, uint32_t steps_per_send, bool exits)
{
	judge_exact((struct plan){ 1, work_ms, idle_ms, steps_per_send, exits });
	judge_sampled((struct plan){ INTERVAL / BLOCK, work_ms, idle_ms, steps_per_send, exits });
}

TEST(leaks_grow_and_caches_churn_and_steps_do_not)
{
	judge(60000, 0, 10, false);
}

TEST(that_holds_over_a_month)
{
	judge(UINT64_C(30) * 86400 * 1000, 0, 2, false);
}

TEST(that_holds_with_a_dozen_readings)
{
	judge(3000, 0, 80, false);
}

TEST(that_holds_if_the_program_frees_its_caches_and_exits)
{
	judge(2000, 1, 25, true);
}

TEST(that_holds_if_the_recording_goes_on_for_half_a_second)
{
	judge(1500, 500, 25, false);
}

TEST(a_leak_outlives_the_pool_that_its_line_frees_at_the_exit_but_a_list_that_is_freed_is_no_leak)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 2);
	kes_test_allocate(&scene.heap, 1, 1000000, 0);
	for (uint64_t ms = 100; ms <= 4000; ms += 100) {
		kes_test_allocate(&scene.heap, 1, 1000, 0);
		kes_test_allocate(&scene.heap, 2, 5000, 0);
		kes_test_heap_send(&scene.heap, START + ms * KES_NS_PER_MS, KES_TEST_CHANGED);
	}
	kes_test_release(&scene.heap, 1, 1000000, 0);
	kes_test_release(&scene.heap, 2, 200000, 0);
	kes_test_heap_send(&scene.heap, START + 4100 * KES_NS_PER_MS, KES_TEST_ENDED);
	end_scene(&scene, START + 9 * KES_NS_PER_S);
	summarize(&scene, NULL, true);
	assert_in_range(figure(&scene, 1, "growth_bytes_per_second"), 9999, 10000);
	assert_int_equal(figure(&scene, 2, "growth_bytes_per_second"), 0);
}

TEST(a_small_steady_leak_ranks_above_a_cache_and_five_small_blocks_below_it)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	begin_scene(&scene, 3);
	kes_test_allocate(&scene.heap, 2, 90000, 0);
	for (uint64_t ms = 100; ms <= 4000; ms += 100) {
		kes_test_allocate(&scene.heap, 1, 16, 0);
		if (ms % 800 == 0)
			kes_test_allocate(&scene.heap, 3, 29, 0);
		kes_test_heap_send(&scene.heap, START + ms * KES_NS_PER_MS, KES_TEST_CHANGED);
	}
	end_scene(&scene, START + 4001 * KES_NS_PER_MS);
	summarize(&scene, NULL, true);
	assert_in_range(figure(&scene, 1, "growth_bytes_per_second"), 159, 160);
	assert_int_equal(figure(&scene, 3, "growth_bytes_per_second"), 0);
	assert_int_equal(site_of(rows_of(&scene)->child), 1);
	assert_int_equal(site_of(rows_of(&scene)->child->next), 2);
}

/*
 * A process with 64 MB of older blocks is joined late. Site 1 leaks into new memory, and site 2 is a full
 * cache that replaces older blocks. The rates are in bytes a second.
 */
static void join_late(struct scene *scene, uint64_t leak_rate, uint64_t cache_rate)
{
	scene->recording.counter_source = "heap";
	begin_scene(scene, 2);
	scene->heap.is_joined_late = true;
	for (uint64_t ms = 100; ms <= 8000; ms += 100) {
		const uint64_t time = START + ms * KES_NS_PER_MS,
			       older_bytes = 64000000 - cache_rate * ms / 1000;
		kes_test_allocate(&scene->heap, 1, leak_rate / 10, 0);
		kes_test_allocate(&scene->heap, 2, cache_rate / 10, 0);
		kes_test_heap_send(&scene->heap, time, KES_TEST_CHANGED);
		kes_test_counter(&scene->recording, time + 1, "process/app-7/memory/older_heap", "B",
				 (double)older_bytes);
	}
	end_scene(scene, START + 8001 * KES_NS_PER_MS);
	summarize(scene, NULL, true);
}

static void assert_rate(const struct scene *scene, uint32_t site, const char *key, uint64_t rate)
{
	assert_in_range(figure(scene, site, key), rate - rate / 25, rate + rate / 25);
}

#define GROWTH "growth_bytes_per_second"
#define POSSIBLE "possible_growth_bytes_per_second"

TEST(a_slow_leak_ranks_above_a_full_cache_that_replaces_older_blocks_and_neither_growth_is_known)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	join_late(&scene, 200000, 5000000);
	const struct kes_filter later = { .from = START + 3 * KES_NS_PER_S, .to = UINT64_MAX };
	for (int is_window = 0; is_window < 2; is_window++) {
		assert_has(summarize(&scene, is_window ? &later : NULL, true), "not known to be a leak");
		assert_int_equal(site_of(rows_of(&scene)->child), 1);
		assert_true(figure(&scene, 1, GROWTH) == -1 && figure(&scene, 2, GROWTH) == -1);
		assert_rate(&scene, 1, POSSIBLE, 200000);
		assert_rate(&scene, 2, POSSIBLE, 5000000);
	}
}

TEST(a_leak_that_outruns_the_replacing_grows_by_at_least_the_difference)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	join_late(&scene, 5000000, 2000000);
	assert_rate(&scene, 1, GROWTH, 3000000);
	assert_rate(&scene, 1, POSSIBLE, 5000000);
	assert_true(figure(&scene, 2, GROWTH) == -1);
}

TEST(a_leak_beside_an_older_heap_that_stands_has_all_its_growth)
{
	KES_AUTO(scene) struct scene scene = { 0 };
	join_late(&scene, 200000, 0);
	assert_rate(&scene, 1, GROWTH, 200000);
	assert_true(figure(&scene, 1, POSSIBLE) == -1);
	assert_null(strstr(summarize(&scene, NULL, false), "possible growth"));
}

RUN_TESTS(T(a_slow_leak_ranks_above_a_full_cache_that_replaces_older_blocks_and_neither_growth_is_known),
	  T(a_leak_that_outruns_the_replacing_grows_by_at_least_the_difference),
	  T(a_leak_beside_an_older_heap_that_stands_has_all_its_growth),
	  T(leaks_grow_and_caches_churn_and_steps_do_not), T(that_holds_over_a_month),
	  T(that_holds_with_a_dozen_readings), T(that_holds_if_the_program_frees_its_caches_and_exits),
	  T(a_small_steady_leak_ranks_above_a_cache_and_five_small_blocks_below_it),
	  T(that_holds_if_the_recording_goes_on_for_half_a_second),
	  T(a_leak_outlives_the_pool_that_its_line_frees_at_the_exit_but_a_list_that_is_freed_is_no_leak))
