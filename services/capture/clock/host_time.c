#include "capture/clock/host_time.h"

#include "capture/clock/points.h"

struct kes_host_time {
	struct kes_clock_points points;
	struct kes_clock_relation relation;
	uint64_t start_ns;         // of the session, on its clock
	int64_t record_offset_ns;  // the records' times less the session's
	int64_t shift_ns;          // host time less the host's boot clock
	bool has_host_clock, is_bounded;
	uint64_t host_clock;
};

/* The sums of hostile times must not overflow. */
static int64_t limited(int64_t ns)
{
	return KES_MAX(KES_MIN(ns, KES_CLOCK_MAX_NS), -KES_CLOCK_MAX_NS);
}

static int64_t signed_time(uint64_t time)
{
	return (int64_t)KES_MIN(time, (uint64_t)KES_CLOCK_MAX_NS);
}

static int64_t session_time(const struct kes_host_time *clock, uint64_t time)
{
	return limited(signed_time(time) - clock->record_offset_ns);
}

uint64_t kes_host_time_of(const struct kes_host_time *clock, uint64_t time)
{
	const int64_t host_ns = limited(kes_clock_points_to_host(&clock->points, session_time(clock, time))) +
				clock->shift_ns;
	return (uint64_t)KES_MAX(host_ns, 0);
}

uint64_t kes_host_time_to_capture(const struct kes_host_time *clock, uint64_t host_ns)
{
	const int64_t boot_ns = limited(signed_time(host_ns) - clock->shift_ns);
	const int64_t time =
		limited(kes_clock_points_to_session(&clock->points, boot_ns)) + clock->record_offset_ns;
	return (uint64_t)KES_MAX(time, 0);
}

bool kes_host_time_bend(const struct kes_host_time *clock, size_t index, uint64_t *time)
{
	if (index >= clock->points.count)
		return false;
	*time = (uint64_t)KES_MAX(clock->points.at[index].session_ns + clock->record_offset_ns, 0);
	return true;
}

uint64_t kes_host_time_error_ns(const struct kes_host_time *clock, uint64_t time)
{
	return clock->is_bounded ? kes_clock_points_error_ns(&clock->points, session_time(clock, time))
				 : KES_UNBOUNDED;
}

static void set_doubt(struct kes_host_time *clock, const char *doubt)
{
	clock->is_bounded = false;
	clock->relation.error_ns = KES_UNBOUNDED;
	clock->relation.doubt = doubt;
}

static void set_shift(struct kes_host_time *clock, int64_t shift_ns)
{
	clock->shift_ns = limited(shift_ns);
	const uint64_t start = clock->start_ns + (uint64_t)clock->record_offset_ns;
	if (clock->relation.round_trips)
		clock->relation.offset_ns = (int64_t)(kes_host_time_of(clock, start) - start);
}

/* Any other trace clock was compared with the session's only once. */
static bool records_are_on_session_clock(const struct kes_facts *facts)
{
	const struct kes_str name = kes_str_of(facts->clock);
	if (!name.size || kes_str_is(name, "tai"))
		return true;
	return !facts->clock_offset_ns && facts->session->config &&
	       kes_str_equal(name, kes_str_of(facts->session->config->clock)) &&
	       (kes_str_is(name, "boot") || kes_str_starts(name, "mono"));
}

static const char *why_no_round_trips(const struct kes_facts *facts)
{
	if (facts->last_boot.is_recovered)
		return "it is of an earlier boot, whose clock the host has not read";
	return facts->session ? "no host read its clock: the device wrote or saved it alone, or kestraced or "
				"kestrace was older"
			      : "it has no readings of the host's clock";
}

static void relate(struct kes_host_time *clock, const struct kes_facts *facts)
{
	const struct kes_clock_points *points = &clock->points;
	struct kes_clock_relation *relation = &clock->relation;
	const uint64_t begun_ns = facts->session->clocks ? facts->session->clocks->session_ns : 0;
	clock->start_ns = KES_MAX(begun_ns, facts->excerpt.whole_since_ns);
	const int64_t end_ns =
		facts->has_ended ? signed_time(facts->end_ns) : points->at[points->count - 1].session_ns;
	clock->is_bounded = true;
	clock->has_host_clock = facts->round_trips.has_host_clock;
	clock->host_clock = facts->round_trips.host_clock;
	relation->round_trips = facts->round_trips.all.count;
	relation->suspends = points->suspends;
	const int64_t start_ns = KES_MIN(signed_time(clock->start_ns), end_ns);
	relation->error_ns = kes_clock_points_worst_ns(points, start_ns, end_ns);
	relation->has_drift =
		kes_clock_points_drift(points, &relation->drift_ppm, &relation->drift_error_ppm);
	set_shift(clock, facts->round_trips.realtime_offset_ns);
	if (relation->error_ns == KES_UNBOUNDED)
		relation->doubt =
			"the device was suspended between some of its events and the nearest reading "
			"of its clock";
	if (!records_are_on_session_clock(facts))
		set_doubt(clock, "its trace clock is not one that the host can read; --clock boot is");
	if (points->is_unsteady)
		set_doubt(clock, "its clock jumped, or its rate was over 0.1% off the host's");
}

int kes_host_time_new(const struct kes_facts *facts, struct kes_host_time **out, struct kes_error *err)
{
	KES_AUTO(host_time) struct kes_host_time *clock = calloc(1, sizeof(*clock));
	if (!clock)
		return kes_fail_memory(err);
	if (facts->session && !facts->last_boot.is_recovered && facts->round_trips.all.count) {
		clock->record_offset_ns = limited(facts->clock_offset_ns);
		KES_TRY(kes_clock_points_find(facts, &clock->points, err));
		relate(clock, facts);
	} else {
		set_doubt(clock, why_no_round_trips(facts));
	}
	*out = KES_TAKE(clock);
	return 0;
}

void kes_host_time_free(struct kes_host_time *clock)
{
	KES_VEC_FREE(&clock->points);
	free(clock);
}

const struct kes_clock_relation *kes_host_time_relation(const struct kes_host_time *clock)
{
	return &clock->relation;
}

static bool share_host(const struct kes_host_time *a, const struct kes_host_time *b)
{
	return a == b || (a->has_host_clock && b->has_host_clock && a->host_clock == b->host_clock);
}

void kes_host_times_align(struct kes_host_time *const *clocks, const uint64_t *first_times, size_t count)
{
	const struct kes_host_time *reference = NULL;
	uint64_t earliest_ns = count ? first_times[0] : 0;
	for (size_t i = 0; i < count; i++) {
		struct kes_host_time *clock = clocks[i];
		if (!clock->relation.round_trips)
			continue;
		// The host's time of day may have been set between two recordings.
		size_t first = 0;
		while (!share_host(clocks[first], clock))
			first++;
		set_shift(clock, clocks[first]->shift_ns);
		const uint64_t start_ns =
			kes_host_time_of(clock, clock->start_ns + (uint64_t)clock->record_offset_ns);
		earliest_ns = reference ? KES_MIN(earliest_ns, start_ns) : start_ns;
		if (!reference)
			reference = clock;
		if (!share_host(reference, clock))
			set_doubt(clock,
				  "another host recorded it, or the host has restarted, so it is placed "
				  "by the time of day");
	}
	for (size_t i = 0; i < count; i++)
		if (!clocks[i]->relation.round_trips)
			set_shift(clocks[i], signed_time(earliest_ns) - signed_time(first_times[i]));
}
