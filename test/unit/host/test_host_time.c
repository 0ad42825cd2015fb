/* A modelled board and link, whose true times are known, against what the round trips alone give. */
#include "base/clock.h"
#include "base/protobuf.h"
#include "capture/clock/host_time.h"
#include "capture/kes/round_trips.h"
#include "support/unit.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define HOUR (3600 * SECOND)
#define EPOCH_AT_BOOT (1800000000 * SECOND)

struct moment {
	int64_t session_ns, host_ns;
};

struct board {
	struct moment now;
	int64_t rate_ppm;  // by which its clock is fast
	int64_t slept_ns, host_slept_ns, epoch_at_boot;
	uint64_t host_clock, seed;
	KES_VEC(struct moment) truth;
	Kestrace__SessionBegin session;
	Kestrace__SessionBegin__Clocks clocks;
	Kestrace__SessionConfig config;
	struct kes_facts facts;
	struct kes_host_time *clock;
};

static void kes_auto_board(struct board *board)
{
	KES_VEC_FREE(&board->truth);
	KES_VEC_FREE(&board->facts.round_trips.all);
	KES_VEC_FREE(&board->facts.suspends);
	kes_auto_host_time(&board->clock);
}

static void begin(struct board *board, int64_t session_ns, int64_t host_ns)
{
	*board = (struct board){ .now = { session_ns, host_ns },
				 .epoch_at_boot = EPOCH_AT_BOOT,
				 .host_clock = 7,
				 .seed = (uint64_t)session_ns,
				 .session = KESTRACE__SESSION_BEGIN__INIT,
				 .clocks = KESTRACE__SESSION_BEGIN__CLOCKS__INIT,
				 .config = KESTRACE__SESSION_CONFIG__INIT,
				 .facts = { .session = &board->session, .clock = "boot" } };
	board->session.clocks = &board->clocks;
	board->session.config = &board->config;
	board->clocks.session_ns = (uint64_t)session_ns;
}

/* @ns of the host's time pass, with a few events in them. */
static void pass(struct board *board, int64_t ns)
{
	for (uint32_t i = 0; i < 4; i++) {
		board->now.host_ns += ns / 4;
		board->now.session_ns += ns / 4 + ns / 4 * board->rate_ppm / 1000000;
		assert_true(board->facts.has_ended || KES_VEC_PUSH(&board->truth, board->now));
	}
}

static void round_trip(struct board *board, int64_t there_ns, int64_t back_ns)
{
	Kestrace__RoundTrips__Trip trip = KESTRACE__ROUND_TRIPS__TRIP__INIT, *pointer = &trip;
	trip.sent_ns = (uint64_t)board->now.host_ns;
	pass(board, there_ns);
	trip.session_ns = (uint64_t)board->now.session_ns;
	pass(board, back_ns);
	trip.took_ns = (uint64_t)board->now.host_ns - trip.sent_ns;
	trip.device_slept_ns = board->slept_ns + kes_test_random(&board->seed, 1000);
	trip.host_slept_ns = board->host_slept_ns + kes_test_random(&board->seed, 1000);
	Kestrace__RoundTrips message = KESTRACE__ROUND_TRIPS__INIT;
	KES_SET(&message, host_clock, board->host_clock);
	KES_SET(&message, realtime_offset_ns, board->epoch_at_boot);
	message.trips = &pointer;
	message.n_trips = 1;
	struct kes_error err;
	assert_ok(kes_round_trips_unpack(&board->facts, &message, &err));
}

/* Five a second, of 200 us each. */
static void quick_trips(struct board *board, uint32_t count)
{
	while (count--) {
		round_trip(board, 100 * US, 100 * US);
		pass(board, 200 * MS);
	}
}

/* The session's clock counts @counted_ns of it. */
static void suspend(struct board *board, int64_t ns, int64_t counted_ns)
{
	const uint64_t from_ns = (uint64_t)board->now.session_ns;
	pass(board, 50 * MS);
	board->now.host_ns += ns;
	board->now.session_ns += counted_ns;
	board->slept_ns += ns;
	pass(board, 50 * MS);
	const struct kes_suspend noted = { from_ns, (uint64_t)board->now.session_ns, (uint64_t)ns };
	assert_true(board->facts.has_ended || KES_VEC_PUSH(&board->facts.suspends, noted));
}

static void end(struct board *board)
{
	if (!board->facts.has_ended)
		board->facts.end_ns = (uint64_t)board->now.session_ns;
	board->facts.has_ended = true;
}

static uint64_t miss_ns(const struct board *board, struct moment moment)
{
	const uint64_t time = (uint64_t)(moment.session_ns + board->facts.clock_offset_ns);
	return (uint64_t)llabs((int64_t)kes_host_time_of(board->clock, time) - EPOCH_AT_BOOT -
			       moment.host_ns);
}

/* Every event is within its own bound, and keeps its place in the order. */
static const struct kes_clock_relation *judge(struct board *board)
{
	struct kes_error err;
	end(board);
	assert_ok(kes_host_time_new(&board->facts, &board->clock, &err));
	const struct kes_clock_relation *relation = kes_host_time_relation(board->clock);
	uint64_t last_ns = 0;
	for (size_t i = 0; i < board->truth.count; i++) {
		const uint64_t time =
			(uint64_t)(board->truth.at[i].session_ns + board->facts.clock_offset_ns);
		const uint64_t host_ns = kes_host_time_of(board->clock, time);
		const uint64_t error_ns = kes_host_time_error_ns(board->clock, time);
		assert_true(miss_ns(board, board->truth.at[i]) <= error_ns);
		assert_true(relation->suspends || error_ns <= relation->error_ns);
		assert_true(host_ns >= last_ns);
		assert_in_range(kes_host_time_to_capture(board->clock, host_ns), time - 2, time + 2);
		last_ns = host_ns;
	}
	return relation;
}

TEST(a_quick_link_gives_the_offset_and_the_drift)
{
	KES_AUTO(board) struct board board;
	begin(&board, 9 * HOUR, 2 * HOUR);
	board.rate_ppm = 40;
	quick_trips(&board, 500);
	round_trip(&board, 100 * US, 100 * US);
	const struct kes_clock_relation *relation = judge(&board);
	// Half a round trip, and 0.1% of half the pause.
	assert_in_range(relation->error_ns, 200 * US, 210 * US);
	assert_in_range(relation->offset_ns - (EPOCH_AT_BOOT - 7 * HOUR) + 10 * US, 0, 20 * US);
	assert_true(relation->has_drift && relation->drift_error_ppm < 2.2);
	assert_true(relation->drift_ppm > 39.8 && relation->drift_ppm < 40.2);
}

TEST(the_bound_holds_for_any_link_and_any_rate_within_the_limit)
{
	for (int64_t round = 1; round <= 400; round++) {
		KES_AUTO(board) struct board board;
		begin(&board, round * HOUR, 200 * HOUR);
		const uint32_t there_us = 4U << kes_test_random(&board.seed, 18);
		const uint32_t back_us = 4U << kes_test_random(&board.seed, 18);
		for (uint32_t i = 0; i < 60; i++) {
			if (kes_test_random(&board.seed, 3))
				board.rate_ppm = ((int64_t)kes_test_random(&board.seed, 3) - 1) * 995;
			// One in twenty follows a link that was down.
			pass(&board, (1 + kes_test_random(&board.seed, 200)) * (i % 20 ? MS : 100 * MS));
			if (i % 2 == 0)
				round_trip(&board, (1 + kes_test_random(&board.seed, there_us)) * US,
					   (1 + kes_test_random(&board.seed, back_us)) * US);
		}
		assert_null(judge(&board)->doubt);
	}
}

TEST(answers_that_wait_behind_a_backlog_do_not_pull_the_estimate)
{
	KES_AUTO(board) struct board board;
	begin(&board, HOUR, 5 * HOUR);
	board.rate_ppm = -20;
	quick_trips(&board, 1);
	for (uint32_t i = 0; i < 10; i++)
		round_trip(&board, 100 * US, 6 * SECOND);
	// The last quick answer is a minute old at the end.
	assert_in_range(judge(&board)->error_ns, 50 * MS, 62 * MS);
	assert_true(miss_ns(&board, board.now) < 2 * MS);
}

TEST(a_suspend_of_the_device_costs_only_the_times_around_it)
{
	// The monotonic clock stops. The boot clock takes the time from a calendar chip, which counts
	// seconds.
	const int64_t counted_ns[] = { 0, HOUR - 700 * MS, HOUR + 700 * MS };
	for (size_t i = 0; i < KES_COUNT(counted_ns); i++) {
		KES_AUTO(board) struct board board;
		begin(&board, HOUR, 5 * HOUR);
		quick_trips(&board, 5);
		const uint64_t before_ns = (uint64_t)board.now.session_ns;
		suspend(&board, HOUR, counted_ns[i]);
		const uint64_t after_ns = (uint64_t)board.now.session_ns;
		pass(&board, SECOND);
		quick_trips(&board, 5);
		const struct kes_clock_relation *relation = judge(&board);
		assert_int_equal(relation->suspends, 1);
		assert_true(relation->error_ns < 2 * MS);
		assert_true(kes_host_time_error_ns(board.clock, before_ns) <= relation->error_ns);
		assert_true(kes_host_time_error_ns(board.clock, after_ns) <= relation->error_ns);
	}
}

TEST(nothing_is_carried_across_a_suspend_of_the_host)
{
	KES_AUTO(board) struct board board;
	begin(&board, HOUR, 5 * HOUR);
	quick_trips(&board, 5);
	pass(&board, 60 * SECOND);
	board.now.host_ns += 800 * MS;
	board.host_slept_ns += 60 * SECOND;
	pass(&board, SECOND);
	quick_trips(&board, 5);
	assert_null(judge(&board)->doubt);
	assert_int_equal(kes_host_time_relation(board.clock)->suspends, 1);
}

TEST(a_session_that_is_fetched_later_has_a_wider_bound_or_none_after_a_suspend)
{
	for (uint32_t place = 0; place < 3; place++) {
		KES_AUTO(board) struct board board;
		begin(&board, HOUR, 5 * HOUR);
		board.rate_ppm = 300;
		pass(&board, 10 * SECOND);
		if (place == 1)
			suspend(&board, HOUR, 0);
		end(&board);
		if (place == 2)
			suspend(&board, HOUR, 0);
		pass(&board, 90 * SECOND);
		quick_trips(&board, 1);
		const struct kes_clock_relation *relation = judge(&board);
		assert_false(relation->has_drift);
		if (place)
			assert_non_null(strstr(relation->doubt, "suspended"));
		else
			assert_in_range(relation->error_ns, 100 * MS, 101 * MS);
	}
}

TEST(a_clock_that_jumps_or_races_has_no_bound_but_is_still_followed)
{
	for (uint32_t jumps = 0; jumps < 2; jumps++) {
		KES_AUTO(board) struct board board;
		begin(&board, HOUR, 5 * HOUR);
		board.rate_ppm = jumps ? 0 : 80000;
		quick_trips(&board, 5);
		board.now.session_ns += jumps ? SECOND : 0;
		quick_trips(&board, 5);
		round_trip(&board, 100 * US, 100 * US);
		end(&board);
		struct kes_error err;
		assert_ok(kes_host_time_new(&board.facts, &board.clock, &err));
		assert_non_null(strstr(kes_host_time_relation(board.clock)->doubt, "jumped"));
		assert_true(kes_host_time_error_ns(board.clock, HOUR + SECOND) == KES_UNBOUNDED);
		assert_true(miss_ns(&board, board.now) < MS && miss_ns(&board, board.truth.at[3]) < MS);
	}
}

TEST(only_a_trace_clock_that_the_host_can_read_has_a_bound)
{
	const char *const names[] = { "tai", "local", "mono" };
	for (size_t i = 0; i < KES_COUNT(names); i++) {
		KES_AUTO(board) struct board board;
		begin(&board, HOUR, 5 * HOUR);
		kes_str_copy(board.facts.clock, sizeof(board.facts.clock), kes_str_of(names[i]));
		board.facts.clock_offset_ns = i ? -MS : EPOCH_AT_BOOT;
		quick_trips(&board, 5);
		assert_int_equal(judge(&board)->doubt != NULL, i > 0);
		assert_true(miss_ns(&board, board.now) < US);
	}
}

TEST(captures_share_a_timeline_though_the_hosts_time_was_set_between_them)
{
	enum {
		NONE,
		FIRST,
		STEPPED,
		OTHER_HOST,
		COUNT
	};
	struct board boards[COUNT];
	struct kes_host_time *clocks[COUNT];
	uint64_t starts[COUNT];
	for (size_t i = 0; i < COUNT; i++) {
		begin(&boards[i], (int64_t)(starts[i] = (i + 1) * HOUR), 9 * HOUR + (int64_t)i * SECOND);
		boards[i].epoch_at_boot += i >= STEPPED ? 37 * SECOND : 0;
		boards[i].host_clock += i == OTHER_HOST;
		quick_trips(&boards[i], i == NONE ? 0 : 3);
		struct kes_error err;
		assert_ok(kes_host_time_new(&boards[i].facts, &boards[i].clock, &err));
		clocks[i] = boards[i].clock;
	}
	assert_int_equal(kes_host_time_of(clocks[NONE], HOUR), HOUR);
	kes_host_times_align(clocks, starts, COUNT);
	assert_int_equal(kes_host_time_of(clocks[NONE], HOUR), kes_host_time_of(clocks[FIRST], 2 * HOUR));
	assert_true(miss_ns(&boards[STEPPED], boards[STEPPED].now) < US);
	assert_in_range(miss_ns(&boards[OTHER_HOST], boards[OTHER_HOST].now), 37 * SECOND - US,
			37 * SECOND + US);
	for (size_t i = 0; i < COUNT; i++) {
		assert_int_equal(kes_host_time_relation(clocks[i])->doubt == NULL,
				 i == FIRST || i == STEPPED);
		kes_auto_board(&boards[i]);
	}
}

static uint64_t any_number(uint64_t *seed)
{
	const uint64_t bits =
		(uint64_t)kes_test_random(seed, 1U << 31) << 33 | kes_test_random(seed, 1U << 31);
	return bits >> (kes_test_random(seed, 4) ? kes_test_random(seed, 8) : kes_test_random(seed, 64));
}

/* The sanitizers judge the arithmetic. */
TEST(damaged_readings_still_give_times_in_order)
{
	for (int64_t round = 1; round <= 3000; round++) {
		KES_AUTO(board) struct board board;
		begin(&board, round, 0);
		uint64_t *seed = &board.seed;
		struct kes_error err;
		for (uint32_t i = 0; i < 20; i++) {
			Kestrace__RoundTrips__Trip trip = { .sent_ns = any_number(seed),
							    .took_ns = any_number(seed),
							    .session_ns = any_number(seed),
							    .device_slept_ns =
								    (int64_t)any_number(seed) * (i & 1) },
						   *pointer = &trip;
			kes_round_trips_unpack(
				&board.facts,
				&(Kestrace__RoundTrips){ .realtime_offset_ns = (int64_t)any_number(seed),
							 .trips = &pointer,
							 .n_trips = 1 },
				&err);
		}
		const uint64_t from_ns = any_number(seed) / 2;
		assert_true(
			KES_VEC_PUSH(&board.facts.suspends,
				     (struct kes_suspend){ from_ns, from_ns + any_number(seed) / 2 + 1, 1 }));
		board.facts.clock_offset_ns = round % 2 ? (int64_t)any_number(seed) : 0;
		board.facts.has_ended = true;
		board.facts.end_ns = any_number(seed);
		assert_ok(kes_host_time_new(&board.facts, &board.clock, &err));
		const uint64_t a = any_number(seed), b = any_number(seed);
		assert_true(kes_host_time_of(board.clock, KES_MIN(a, b)) <=
			    kes_host_time_of(board.clock, KES_MAX(a, b)));
		assert_true(kes_host_time_to_capture(board.clock, KES_MIN(a, b)) <=
			    kes_host_time_to_capture(board.clock, KES_MAX(a, b)));
		kes_host_time_error_ns(board.clock, a);
	}
}

RUN_TESTS(T(a_quick_link_gives_the_offset_and_the_drift),
	  T(the_bound_holds_for_any_link_and_any_rate_within_the_limit),
	  T(answers_that_wait_behind_a_backlog_do_not_pull_the_estimate),
	  T(a_suspend_of_the_device_costs_only_the_times_around_it),
	  T(nothing_is_carried_across_a_suspend_of_the_host),
	  T(a_session_that_is_fetched_later_has_a_wider_bound_or_none_after_a_suspend),
	  T(a_clock_that_jumps_or_races_has_no_bound_but_is_still_followed),
	  T(only_a_trace_clock_that_the_host_can_read_has_a_bound),
	  T(captures_share_a_timeline_though_the_hosts_time_was_set_between_them),
	  T(damaged_readings_still_give_times_in_order))
