/* The critical path of made-up schedules, against an answer that is worked out tick by tick. */
#include "analysis/path/critical_path.h"
#include "support/board_model.h"
#include "support/opened.h"

enum {
	THREADS = 6,
	FIRST_PID = 200,
	TICK_NS = 1000,
	// Each thread has run by the first, and none sleeps past the last.
	FIRST_TICK = THREADS + 2,
	RANDOM_TICKS = 400,
	TICKS = RANDOM_TICKS + 2 * KES_TEST_CPUS + 4 * THREADS,
	NOBODY = THREADS,
	INTERRUPT,
};

/* What holds from the start of one tick to its end. One event lies between two ticks. */
struct tick {
	struct {
		enum kes_step_state state;
		uint32_t cpu;  // that it runs on, or waits for
	} threads[THREADS];
	uint32_t running[KES_TEST_CPUS];  // or NOBODY
	bool is_in_interrupt[KES_TEST_CPUS];
	uint32_t waker;  // a thread or INTERRUPT, if a wake-up began this tick
};

struct schedule {
	struct kes_test_recording recording;
	struct tick ticks[TICKS + 1];
	uint32_t now;
	uint64_t seed;
};

static uint32_t pid_of(uint32_t thread)
{
	return thread == NOBODY ? 0 : FIRST_PID + thread;
}

static struct tick *begin_tick(struct schedule *schedule)
{
	assert_true(++schedule->now <= TICKS);
	schedule->ticks[schedule->now] = schedule->ticks[schedule->now - 1];
	return &schedule->ticks[schedule->now];
}

static uint64_t time_of(uint32_t tick)
{
	return (uint64_t)tick * TICK_NS;
}

static void switch_to(struct schedule *schedule, uint32_t cpu, uint32_t next, bool sleeps)
{
	struct tick *tick = begin_tick(schedule);
	const uint32_t prev = tick->running[cpu];
	kes_test_switch(&schedule->recording, cpu, time_of(schedule->now),
			sleeps && prev != NOBODY ? KES_TEST_ASLEEP : KES_TEST_RUNNABLE, pid_of(next));
	if (prev != NOBODY)
		tick->threads[prev].state = sleeps ? KES_STEP_BLOCKED : KES_STEP_RUNNABLE;
	tick->running[cpu] = next;
	if (next == NOBODY)
		return;
	tick->threads[next].state = KES_STEP_RUNNING;
	tick->threads[next].cpu = cpu;
}

static void wake(struct schedule *schedule, uint32_t cpu, uint32_t thread)
{
	struct tick *tick = begin_tick(schedule);
	tick->threads[thread].cpu = kes_test_random(&schedule->seed, KES_TEST_CPUS);
	schedule->recording.cpus[cpu].flags = tick->is_in_interrupt[cpu] ? KES_EVENT_HARDIRQ : 0;
	kes_test_event(&schedule->recording, cpu, time_of(schedule->now), KES_TEST_WAKING,
		       (uint32_t[KES_TEST_WORDS]){ pid_of(thread), 120, tick->threads[thread].cpu });
	schedule->recording.cpus[cpu].flags = 0;
	tick->threads[thread].state = KES_STEP_RUNNABLE;
	tick->waker = tick->is_in_interrupt[cpu] ? INTERRUPT : tick->running[cpu];
}

static void toggle_interrupt(struct schedule *schedule, uint32_t cpu)
{
	struct tick *tick = begin_tick(schedule);
	tick->is_in_interrupt[cpu] = !tick->is_in_interrupt[cpu];
	kes_test_event(&schedule->recording, cpu, time_of(schedule->now),
		       tick->is_in_interrupt[cpu] ? KES_TEST_IRQ_ENTRY : KES_TEST_IRQ_EXIT,
		       (uint32_t[KES_TEST_WORDS]){ 11, 'u' });
}

static void act_at_random(struct schedule *schedule)
{
	const struct tick *tick = &schedule->ticks[schedule->now];
	const uint32_t cpu = kes_test_random(&schedule->seed, KES_TEST_CPUS),
		       thread = kes_test_random(&schedule->seed, THREADS),
		       dice = kes_test_random(&schedule->seed, 8);
	const enum kes_step_state state = tick->threads[thread].state;
	const bool is_in_interrupt = tick->is_in_interrupt[cpu], is_idle = tick->running[cpu] == NOBODY;
	if (state == KES_STEP_BLOCKED && dice < 3 && (is_in_interrupt || !is_idle))
		wake(schedule, cpu, thread);
	else if (is_in_interrupt || dice == 7)
		toggle_interrupt(schedule, cpu);
	else if (state == KES_STEP_RUNNABLE && tick->threads[thread].cpu == cpu)
		switch_to(schedule, cpu, thread, dice != 6);
	else if (!is_idle && dice == 6)
		switch_to(schedule, cpu, NOBODY, true);
}

static void make_schedule(struct schedule *schedule)
{
	schedule->recording.machine = "aarch64";
	kes_test_recording_begin(&schedule->recording);
	schedule->ticks[0].running[0] = schedule->ticks[0].running[1] = NOBODY;
	for (uint32_t thread = 0; thread < THREADS; thread++)
		switch_to(schedule, thread % KES_TEST_CPUS, thread, false);
	while (schedule->now < RANDOM_TICKS)
		act_at_random(schedule);
	for (uint32_t cpu = 0; cpu < KES_TEST_CPUS; cpu++) {
		if (schedule->ticks[schedule->now].is_in_interrupt[cpu])
			toggle_interrupt(schedule, cpu);
		if (schedule->ticks[schedule->now].running[cpu] != NOBODY)
			switch_to(schedule, cpu, NOBODY, true);
	}
	for (uint32_t thread = 0; thread < THREADS; thread++) {
		if (schedule->ticks[schedule->now].threads[thread].state == KES_STEP_BLOCKED) {
			toggle_interrupt(schedule, 0);
			wake(schedule, 0, thread);
			toggle_interrupt(schedule, 0);
		}
		switch_to(schedule, schedule->ticks[schedule->now].threads[thread].cpu, thread, true);
	}
	kes_test_recording_end(&schedule->recording);
}

/* The first tick after @at in which the thread's state is another. */
static uint32_t end_of_state(const struct schedule *schedule, uint32_t thread, uint32_t at)
{
	const enum kes_step_state state = schedule->ticks[at].threads[thread].state;
	while (schedule->ticks[at].threads[thread].state == state)
		at++;
	return at;
}

/* The thread that ends the sleep which @thread is in at @at; or NOBODY. */
static uint32_t waker_of(const struct schedule *schedule, uint32_t thread, uint32_t at)
{
	if (schedule->ticks[at].threads[thread].state != KES_STEP_BLOCKED)
		return NOBODY;
	return KES_MIN(schedule->ticks[end_of_state(schedule, thread, at)].waker, (uint32_t)NOBODY);
}

static bool is_asleep(const struct schedule *schedule, uint32_t thread, uint32_t at)
{
	return schedule->ticks[at].threads[thread].state == KES_STEP_BLOCKED;
}

/*
 * Fills @owners with the thread that the path is on, for each tick before @to. No thread here is one that the
 * subject has started. So before the subject's own wait, another's sleep for an interrupt leads back to it.
 */
static void work_out(const struct schedule *schedule, uint32_t subject, uint32_t to, bool stays_on_wakers,
		     uint32_t owners[TICKS])
{
	uint32_t thread = subject;
	bool is_within_wait = false, has_come_back = false;
	for (uint32_t at = is_asleep(schedule, subject, to - 1) ? end_of_state(schedule, subject, to - 1)
								: to;
	     at-- > FIRST_TICK;) {
		thread = stays_on_wakers ? thread : subject;
		is_within_wait &= is_asleep(schedule, subject, at);
		has_come_back &= is_asleep(schedule, subject, at);
		while (!has_come_back && waker_of(schedule, thread, at) != NOBODY) {
			is_within_wait |= thread == subject;
			thread = waker_of(schedule, thread, at);
		}
		if (thread != subject && !is_within_wait && is_asleep(schedule, thread, at)) {
			thread = subject;
			has_come_back = is_asleep(schedule, subject, at);
		}
		owners[at] = thread;
	}
}

static void assert_step_is_tick(const struct schedule *schedule, const struct kes_step *step, uint32_t thread,
				uint32_t at)
{
	const struct tick *tick = &schedule->ticks[at];
	const enum kes_step_state state = tick->threads[thread].state;
	const uint32_t cpu = tick->threads[thread].cpu;
	assert_int_equal(step->task.pid, pid_of(thread));
	assert_int_equal(step->state, state == KES_STEP_RUNNING && tick->is_in_interrupt[cpu]
					      ? KES_STEP_INTERRUPTED
					      : state);
	if (state == KES_STEP_BLOCKED) {
		assert_int_equal(step->has_other ? step->other.pid : 0,
				 pid_of(waker_of(schedule, thread, at)));
		return;
	}
	assert_int_equal(step->interrupt != NULL, tick->is_in_interrupt[cpu]);
	assert_int_equal(step->has_other, state == KES_STEP_RUNNABLE && !tick->is_in_interrupt[cpu]);
	if (step->has_other)
		assert_int_equal(step->other.pid, pid_of(tick->running[cpu]));
}

struct read_capture {
	struct kes_test_opened opened;
	struct kes_filter everything;
	struct kes_timeline *timeline;
	struct kes_history *history;
};

static void read_capture(const struct kes_test_recording *recording, struct read_capture *out)
{
	struct kes_error err;
	out->opened = kes_test_opened(kes_buf_str(&recording->capture.bytes));
	out->everything = KES_FILTER_INIT;
	const struct kes_timeline_options options = { .filter = &out->everything,
						      .wants_stacks = true,
						      .wants_wakers = true };
	assert_ok(kes_timeline_new(out->opened.reader, &options, &out->timeline, &err));
	assert_ok(kes_history_new(out->timeline, &out->history, &err));
	assert_ok(kes_timeline_run(out->timeline, &err));
}

static void kes_auto_read_capture(struct read_capture *read)
{
	kes_auto_history(&read->history);
	kes_auto_timeline(&read->timeline);
	kes_auto_test_opened(&read->opened);
}

/* Finds the path, and checks that its steps cover its interval with no overlap. */
static void find_path(struct kes_history *history, struct kes_path_query query,
		      struct kes_critical_path *path)
{
	struct kes_error err;
	const struct kes_thread_past *thread = kes_history_thread(history, query.pid);
	query.link = thread ? thread->last : 0;
	assert_ok(kes_critical_path_find(history, &query, (struct kes_critical_path_options){ 3, true }, path,
					 &err));
	uint64_t time = query.from, summed_ns = 0;
	for (uint64_t i = 0; i < path->step_count; i++) {
		struct kes_step step;
		assert_ok(kes_critical_path_step(path, i, &step, &err));
		assert_int_equal(step.from, time);
		assert_true(step.to > step.from);
		time = step.to;
	}
	assert_int_equal(time, query.to);
	for (size_t i = 0; i < kes_step_sums_count(&path->sums); i++)
		summed_ns += kes_step_sums_at(&path->sums, i).ns;
	assert_int_equal(summed_ns, query.to - query.from);
}

/* Returns for how many ticks the path was on another thread. */
static uint32_t check_random_query(struct schedule *schedule, struct kes_history *history,
				   bool stays_on_wakers)
{
	struct kes_error err;
	const uint32_t subject = kes_test_random(&schedule->seed, THREADS),
		       from = FIRST_TICK + kes_test_random(&schedule->seed, RANDOM_TICKS - FIRST_TICK),
		       to = from + 1 + kes_test_random(&schedule->seed, RANDOM_TICKS - from);
	uint32_t owners[TICKS] = { 0 }, on_others = 0;
	work_out(schedule, subject, to, stays_on_wakers, owners);
	KES_AUTO(critical_path) struct kes_critical_path path = { 0 };
	find_path(history,
		  (struct kes_path_query){ .pid = pid_of(subject),
					   .link = 0,
					   .from = time_of(from),
					   .to = time_of(to),
					   .stays_on_wakers = stays_on_wakers },
		  &path);
	for (uint64_t i = 0; i < path.step_count; i++) {
		struct kes_step step;
		assert_ok(kes_critical_path_step(&path, i, &step, &err));
		for (uint32_t at = (uint32_t)(step.from / TICK_NS); time_of(at) < step.to; at++) {
			assert_step_is_tick(schedule, &step, owners[at], at);
			on_others += owners[at] != subject;
		}
	}
	return on_others;
}

TEST(steps_add_up_never_overlap_and_match_a_brute_force_answer)
{
	uint32_t on_others = 0;
	for (uint64_t seed = 1; seed <= 100; seed++) {
		KES_AUTO(free) struct schedule *schedule = calloc(1, sizeof(*schedule));
		if (!schedule)
			abort();
		schedule->seed = seed;
		make_schedule(schedule);
		KES_AUTO(read_capture) struct read_capture read = { 0 };
		read_capture(&schedule->recording, &read);
		for (uint32_t i = 0; i < 20; i++)
			on_others += check_random_query(schedule, read.history, i % 2);
		kes_auto_test_recording(&schedule->recording);
	}
	assert_true(on_others > 50000);
}

TEST(whatever_a_capture_lacks_the_steps_add_up_and_what_is_hidden_is_unknown)
{
	for (uint32_t flaws = 0; flaws < KES_MODEL_NO_SWITCHES; flaws++) {
		KES_AUTO(test_recording) struct kes_test_recording recording = { 0 };
		const struct kes_model_truth truth = kes_model_record(&recording, flaws, flaws + 1);
		KES_AUTO(read_capture) struct read_capture read = { 0 };
		read_capture(&recording, &read);
		for (uint32_t i = 0; i < 2 * KES_MODEL_THREADS; i++) {
			KES_AUTO(critical_path) struct kes_critical_path path = { 0 };
			find_path(read.history,
				  (struct kes_path_query){ .pid = KES_MODEL_FIRST_PID + i / 2,
							   .link = 0,
							   .from = recording.started_ns,
							   .to = recording.started_ns + truth.duration_ns,
							   .stays_on_wakers = i % 2 },
				  &path);
			if (flaws & KES_MODEL_SUSPEND)
				assert_true(path.ns_by_state[KES_STEP_UNKNOWN] >= 60 * KES_MODEL_TICK_NS);
		}
	}
}

RUN_TESTS(T(steps_add_up_never_overlap_and_match_a_brute_force_answer),
	  T(whatever_a_capture_lacks_the_steps_add_up_and_what_is_hidden_is_unknown))
