/* The triggers `late` and `overrun`, on made-up events. */
#include "ftrace/triggers/lateness.h"
#include "ftrace_config.h"

enum {
	LOOP = 7,
	TIMER = 0x500,
	KERNELS_TIMER = 0x600,
	WAKING_FUNCTION = 0x9000,
	LIMIT = 500,
	DUE = 10000,
	// The timers' clock is so far behind the events'.
	BEHIND = 1000,
};

static void kes_auto_lateness(struct kes_lateness *lateness)
{
	kes_lateness_free(lateness);
}

#define LATENESS                                                                                             \
	CONFIG("trigger { late: 'loop' limit_ns: 500 }");                                                    \
	KES_AUTO(lateness) struct kes_lateness lateness = { .config = config }

/* The config has one trigger. */
static void add_event(struct kes_lateness *lateness, struct kes_queued_event event)
{
	const bool is_overrun = lateness->config->trigger[0]->overrun;
	if (event.type < KES_LATENESS_TIMER_START) {
		event.trigger = is_overrun ? KES_NO_TRIGGER : 0;
		event.overrun_trigger = is_overrun ? 0 : KES_NO_TRIGGER;
	}
	kes_event_queue_add(&lateness->queue, event);
}

static void add(struct kes_lateness *lateness, uint32_t cpu, uint64_t time, enum kes_lateness_event type,
		uint64_t value)
{
	add_event(lateness, (struct kes_queued_event){ .time_ns = time,
						       .cpu = cpu,
						       .pid = LOOP,
						       .type = (uint16_t)type,
						       .subject = TIMER,
						       .value = value,
						       .function = WAKING_FUNCTION,
						       .flags = KES_LATENESS_ABSOLUTE });
}

static void expire(struct kes_lateness *lateness, uint64_t time)
{
	add_event(lateness, (struct kes_queued_event){
				    .time_ns = time, .type = KES_LATENESS_TIMER_CANCEL, .subject = TIMER });
	add(lateness, 0, time, KES_LATENESS_TIMER_ENTRY, time - BEHIND);
	add(lateness, 0, time, KES_LATENESS_WAKE, 0);
	add(lateness, 0, time, KES_LATENESS_TIMER_EXIT, 0);
}

/* Its timer has woken it once before. */
static void sleep_on_timer(struct kes_lateness *lateness)
{
	add(lateness, 0, 1500, KES_LATENESS_SWITCH_IN, 0);
	add(lateness, 0, 1600, KES_LATENESS_TIMER_START, 1900 - BEHIND);
	add(lateness, 0, 1700, KES_LATENESS_SWITCH_OUT, 0);
	expire(lateness, 1900);
	add(lateness, 0, 2000, KES_LATENESS_SWITCH_IN, 0);
	add(lateness, 0, 2100, KES_LATENESS_TIMER_START, DUE - BEHIND);
	add(lateness, 0, 2200, KES_LATENESS_SWITCH_OUT, 0);
}

/* An event of a timer that the kernel has started for itself, in the loop's time. */
static void add_kernels(struct kes_lateness *lateness, uint64_t time, enum kes_lateness_event type,
			uint64_t value)
{
	kes_event_queue_add(&lateness->queue, (struct kes_queued_event){ .time_ns = time,
									 .pid = LOOP,
									 .type = (uint16_t)type,
									 .subject = KERNELS_TIMER,
									 .value = value,
									 .function = 1 });
}

static void leave_cpu(struct kes_lateness *lateness, uint64_t time, enum kes_lateness_flag flag)
{
	add_event(lateness, (struct kes_queued_event){ .time_ns = time,
						       .pid = LOOP,
						       .type = KES_LATENESS_SWITCH_OUT,
						       .flags = (uint16_t)flag });
}

/* When it fired; or 0. */
static uint64_t judge(struct kes_lateness *lateness, uint64_t time)
{
	struct kes_trigger_hit hit;
	return kes_lateness_judge(lateness, time, time - BEHIND, &hit) ? hit.time_ns : 0;
}

TEST(lateness_runs_from_when_the_timer_was_due_and_the_limit_itself_is_in_time)
{
	for (uint64_t over = 0; over <= 1; over++) {
		LATENESS;
		sleep_on_timer(&lateness);
		// Another CPU's page may be read first.
		add(&lateness, 1, DUE + LIMIT + over, KES_LATENESS_SWITCH_IN, 0);
		expire(&lateness, DUE + LIMIT - 10);
		assert_int_equal(judge(&lateness, 50000), over ? DUE + LIMIT : 0);
	}
}

TEST(a_thread_that_has_still_not_run_is_late_whether_or_not_its_timer_has_fired)
{
	for (uint32_t has_fired = 0; has_fired <= 1; has_fired++) {
		LATENESS;
		sleep_on_timer(&lateness);
		if (has_fired)
			expire(&lateness, DUE + 10);
		assert_int_equal(judge(&lateness, DUE + LIMIT), 0);
		assert_int_equal(judge(&lateness, DUE + LIMIT + 1), DUE + LIMIT);
	}
}

TEST(a_time_out_that_was_cancelled_is_never_late_and_a_wake_up_counts_from_itself)
{
	LATENESS;
	sleep_on_timer(&lateness);
	add(&lateness, 1, 3000, KES_LATENESS_WAKE, 0);
	add(&lateness, 0, 3100, KES_LATENESS_SWITCH_IN, 0);
	add(&lateness, 0, 3200, KES_LATENESS_TIMER_CANCEL, 0);
	add(&lateness, 0, 3300, KES_LATENESS_SWITCH_OUT, 0);
	assert_int_equal(judge(&lateness, 50000), 0);
	add(&lateness, 1, 60000, KES_LATENESS_WAKE, 0);
	add(&lateness, 0, 70000, KES_LATENESS_SWITCH_IN, 0);
	assert_int_equal(judge(&lateness, 80000), 60000 + LIMIT);
}

TEST(a_wake_up_of_a_thread_that_is_still_running_starts_no_wait)
{
	LATENESS;
	add(&lateness, 0, 2000, KES_LATENESS_SWITCH_IN, 0);
	add(&lateness, 1, 2100, KES_LATENESS_WAKE, 0);
	add(&lateness, 0, 9000, KES_LATENESS_SWITCH_OUT, 0);
	assert_int_equal(judge(&lateness, 50000), 0);
}

static uint64_t cpu_ticks;

static uint64_t read_cpu_ticks(uint32_t pid)
{
	assert_int_equal(pid, LOOP);
	return cpu_ticks;
}

TEST(a_thread_first_seen_at_a_wake_up_is_late_only_if_its_cpu_time_stands_still)
{
	for (uint32_t is_running = 0; is_running <= 1; is_running++) {
		LATENESS;
		lateness.cpu_ticks_of = read_cpu_ticks;
		add(&lateness, 1, 2100, KES_LATENESS_WAKE, 0);
		assert_int_equal(judge(&lateness, 50000), 0);
		cpu_ticks += is_running;
		assert_int_equal(judge(&lateness, 100000000), is_running ? 0 : 2100 + LIMIT);
	}
}

static uint64_t gone_by_30000(const Kestrace__FtraceConfig__Trigger *trigger, uint32_t pid)
{
	assert_string_equal(trigger->late, "loop");
	assert_int_equal(pid, LOOP);
	return 30000 - BEHIND;
}

TEST(a_thread_that_is_gone_is_late_only_if_its_last_events_say_so)
{
	for (uint32_t is_seen_to_run = 0; is_seen_to_run <= 1; is_seen_to_run++) {
		LATENESS;
		lateness.gone_by_ns = gone_by_30000;
		sleep_on_timer(&lateness);
		expire(&lateness, DUE);
		if (is_seen_to_run)
			add(&lateness, 0, 25000, KES_LATENESS_SWITCH_IN, 0);
		assert_int_equal(judge(&lateness, 15000), 0);
		assert_int_equal(judge(&lateness, 20000), 0);
		assert_int_equal(judge(&lateness, 30000), is_seen_to_run ? DUE + LIMIT : 0);
		assert_int_equal(lateness.threads.count, is_seen_to_run);
	}
}

TEST(a_wait_whose_end_may_be_lost_does_not_fire_and_the_loss_is_noted)
{
	LATENESS;
	sleep_on_timer(&lateness);
	expire(&lateness, DUE);
	assert_int_equal(judge(&lateness, DUE + 1), 0);
	kes_event_queue_note_loss(&lateness.queue, 40000);
	assert_int_equal(judge(&lateness, 50000), 0);
	assert_true(lateness.has_lost);
}

TEST(under_sched_deadline_only_the_timer_of_its_budget_begins_a_wait)
{
	LATENESS;
	add(&lateness, 0, 2000, KES_LATENESS_SWITCH_IN, 0);
	add(&lateness, 0, 2100, KES_LATENESS_TIMER_START, DUE - BEHIND);
	add_kernels(&lateness, 2150, KES_LATENESS_TIMER_START, 4000 - BEHIND);
	leave_cpu(&lateness, 2200, KES_LATENESS_LACKS_BUDGET);
	assert_int_equal(judge(&lateness, 5000), 0);
	add_kernels(&lateness, 6000, KES_LATENESS_TIMER_ENTRY, 6000 - BEHIND);
	add_kernels(&lateness, 6000, KES_LATENESS_TIMER_EXIT, 0);
	assert_int_equal(judge(&lateness, DUE - 1), 0);
	add(&lateness, 0, DUE, KES_LATENESS_TIMER_ENTRY, DUE - BEHIND);
	assert_int_equal(judge(&lateness, 50000), DUE + LIMIT);
}

TEST(a_timer_that_another_has_started_again_is_no_longer_the_threads)
{
	LATENESS;
	sleep_on_timer(&lateness);
	kes_event_queue_add(&lateness.queue, (struct kes_queued_event){ .time_ns = 3000,
									.type = KES_LATENESS_TIMER_START,
									.subject = TIMER,
									.value = 90000 });
	assert_int_equal(judge(&lateness, 50000), 0);
}

TEST(a_thread_that_is_woken_on_its_way_to_sleep_is_late_once_it_is_queued)
{
	LATENESS;
	add(&lateness, 0, 2000, KES_LATENESS_SWITCH_IN, 0);
	add(&lateness, 1, 2100, KES_LATENESS_WAKE, 0);
	add(&lateness, 0, 2110, KES_LATENESS_SWITCH_OUT, 0);
	add(&lateness, 1, 2120, KES_LATENESS_QUEUED, 0);
	assert_int_equal(judge(&lateness, 50000), 2120 + LIMIT);
}

TEST(nothing_is_kept_of_a_dead_thread)
{
	LATENESS;
	sleep_on_timer(&lateness);
	leave_cpu(&lateness, 3000, KES_LATENESS_DEAD);
	assert_int_equal(judge(&lateness, 50000), 0);
	assert_int_equal(lateness.threads.count + lateness.index.count + lateness.owners.count, 0);
}

TEST(a_cycle_goes_on_through_a_wait_for_a_lock_until_the_sleep_that_its_timer_ends)
{
	for (uint64_t over = 0; over <= 1; over++) {
		CONFIG("trigger { overrun: 'loop' limit_ns: 500 }");
		KES_AUTO(lateness) struct kes_lateness lateness = { .config = config };
		sleep_on_timer(&lateness);
		expire(&lateness, DUE);
		add(&lateness, 0, DUE + 10, KES_LATENESS_SWITCH_IN, 0);
		add(&lateness, 0, DUE + 20, KES_LATENESS_SWITCH_OUT, 0);
		add(&lateness, 1, DUE + 400, KES_LATENESS_WAKE, 0);
		add(&lateness, 0, DUE + 410, KES_LATENESS_SWITCH_IN, 0);
		add(&lateness, 0, DUE + 490, KES_LATENESS_TIMER_START, 2 * DUE - BEHIND);
		add(&lateness, 0, DUE + LIMIT + over, KES_LATENESS_SWITCH_OUT, 0);
		expire(&lateness, UINT64_C(2) * DUE);
		add(&lateness, 0, 2 * DUE + 10, KES_LATENESS_SWITCH_IN, 0);
		assert_int_equal(judge(&lateness, 2 * DUE + 20), over ? DUE + LIMIT : 0);
	}
}

TEST(a_cycle_that_never_ends_overruns_but_not_one_whose_time_out_was_cut_short)
{
	for (uint32_t is_cut_short = 0; is_cut_short <= 1; is_cut_short++) {
		CONFIG("trigger { overrun: 'loop' limit_ns: 500 }");
		KES_AUTO(lateness) struct kes_lateness lateness = { .config = config };
		sleep_on_timer(&lateness);
		assert_int_equal(judge(&lateness, 5000), 0);
		if (is_cut_short)
			add(&lateness, 1, DUE - 10, KES_LATENESS_WAKE, 0);
		else
			expire(&lateness, DUE);
		add(&lateness, 0, DUE + 10, KES_LATENESS_SWITCH_IN, 0);
		if (is_cut_short)
			add(&lateness, 0, DUE + 15, KES_LATENESS_TIMER_CANCEL, 0);
		add(&lateness, 0, DUE + 20, KES_LATENESS_SWITCH_OUT, 0);
		assert_int_equal(judge(&lateness, 50000), is_cut_short ? 0 : DUE + LIMIT);
	}
}

RUN_TESTS(T(a_cycle_goes_on_through_a_wait_for_a_lock_until_the_sleep_that_its_timer_ends),
	  T(a_cycle_that_never_ends_overruns_but_not_one_whose_time_out_was_cut_short),
	  T(under_sched_deadline_only_the_timer_of_its_budget_begins_a_wait),
	  T(a_timer_that_another_has_started_again_is_no_longer_the_threads),
	  T(a_thread_that_is_woken_on_its_way_to_sleep_is_late_once_it_is_queued),
	  T(nothing_is_kept_of_a_dead_thread),
	  T(a_thread_that_is_gone_is_late_only_if_its_last_events_say_so),
	  T(a_thread_first_seen_at_a_wake_up_is_late_only_if_its_cpu_time_stands_still),
	  T(lateness_runs_from_when_the_timer_was_due_and_the_limit_itself_is_in_time),
	  T(a_thread_that_has_still_not_run_is_late_whether_or_not_its_timer_has_fired),
	  T(a_time_out_that_was_cancelled_is_never_late_and_a_wake_up_counts_from_itself),
	  T(a_wake_up_of_a_thread_that_is_still_running_starts_no_wait),
	  T(a_wait_whose_end_may_be_lost_does_not_fire_and_the_loss_is_noted))
