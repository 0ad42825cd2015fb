/*
 * A run is a row of round trips with no suspend between them. Each confines the offset between the clocks to
 * an interval, and so does each of its neighbours, less tightly with distance. A question that got through
 * quickly thus helps even where the answers were held up, and the other way round.
 */
#include "capture/clock/points.h"

#include "base/scope.h"
#include "capture/clock/limits.h"

enum {
	// Two crystals are seldom further apart. The estimate assumes the least rate that fits, from this one
	// on.
	USUAL_RATE_PPM = 64,
	LARGEST_RATE_PPM = 1 << 30,
	// The time that a machine has slept is read less exactly than this only if it has changed.
	SLEPT_NOISE_NS = 1000000,
	ROUNDING_NS = 2,
};

/* Of the host's time less the session's. */
struct interval {
	int64_t least, most;
};

struct run {
	const struct kes_round_trip *trips;
	size_t count;
	struct interval *bounds, *likely;  // room for one a trip
};

/* How far the clocks can drift apart in @ns. */
static int64_t drift_in(int64_t ns, int64_t rate_ppm)
{
	const double drift = (double)ns * (double)rate_ppm / 1e6;
	return drift < (double)KES_CLOCK_MAX_NS ? (int64_t)drift + 1 : KES_CLOCK_MAX_NS;
}

static void confine(struct interval *interval, struct interval by, int64_t drift)
{
	interval->least = KES_MAX(interval->least, by.least - drift);
	interval->most = KES_MIN(interval->most, by.most + drift);
}

/* False if no clock whose rate stays within @rate_ppm of the host's could have given these round trips. */
static bool narrow(const struct run *run, int64_t rate_ppm, struct interval *out)
{
	const struct kes_round_trip *trips = run->trips;
	for (size_t i = 0; i < run->count; i++) {
		out[i] = (struct interval){ trips[i].sent_ns - trips[i].session_ns,
					    trips[i].received_ns - trips[i].session_ns };
		if (i)
			confine(&out[i], out[i - 1],
				drift_in(trips[i].session_ns - trips[i - 1].session_ns, rate_ppm));
		if (out[i].least > out[i].most && rate_ppm < LARGEST_RATE_PPM)
			return false;
	}
	for (size_t i = run->count - 1; i; i--)
		confine(&out[i - 1], out[i],
			drift_in(trips[i].session_ns - trips[i - 1].session_ns, rate_ppm));
	return true;
}

/* One that would turn time back, as only damage or an unsteady clock can, is left out. */
static bool add_point(struct kes_clock_points *points, struct kes_clock_point point)
{
	const size_t last = points->count - 1;
	if (points->count &&
	    (point.session_ns <= points->at[last].session_ns || point.host_ns <= points->at[last].host_ns)) {
		points->is_unsteady |= point.follows_suspend;
		return true;
	}
	return KES_VEC_PUSH(points, point);
}

static struct kes_clock_point moved(struct kes_clock_point point, int64_t session_ns)
{
	const int64_t distance = session_ns - point.session_ns;
	return (struct kes_clock_point){
		session_ns, point.host_ns + distance,
		point.error_ns + (uint64_t)drift_in(KES_MAX(distance, -distance), KES_RATE_LIMIT_PPM), false
	};
}

/*
 * The suspends that stopped a clock, between two times: from the start of the first to the end of the last.
 * If there is none, those two stay as they are.
 */
static void find_suspends(const struct kes_facts *facts, int64_t after_ns, int64_t before_ns,
			  int64_t *from_ns, int64_t *to_ns)
{
	bool is_found = false;
	for (size_t i = KES_VEC_COUNT_LEADING(&facts->suspends, at,
					      facts->suspends.at[at].to_ns <= (uint64_t)after_ns);
	     i < facts->suspends.count && facts->suspends.at[i].from_ns < (uint64_t)before_ns; i++) {
		const struct kes_suspend *suspend = &facts->suspends.at[i];
		if (!suspend->slept_ns)
			continue;
		if (!is_found)
			*from_ns = KES_MAX((int64_t)suspend->from_ns, after_ns);
		*to_ns = (int64_t)KES_MIN(suspend->to_ns, (uint64_t)before_ns);
		is_found = true;
	}
}

static bool differ(int64_t slept_ns, int64_t other_ns)
{
	return (uint64_t)slept_ns - (uint64_t)other_ns + SLEPT_NOISE_NS > 2 * (uint64_t)SLEPT_NOISE_NS;
}

/* Whether either end was suspended between @trip and the one before it. If so, between which times. */
static bool follows_suspend(const struct kes_facts *facts, const struct kes_round_trip *trip,
			    int64_t *from_ns, int64_t *to_ns)
{
	const bool has_host_slept = differ(trip[-1].host_slept_ns, trip->host_slept_ns);
	if (!has_host_slept && !differ(trip[-1].device_slept_ns, trip->device_slept_ns))
		return false;
	*from_ns = trip[-1].session_ns;
	*to_ns = trip->session_ns;
	if (!has_host_slept)
		find_suspends(facts, trip[-1].session_ns, trip->session_ns, from_ns, to_ns);
	return true;
}

/* The run holds from @from_ns to @to_ns, which lie before its first trip and after its last, or on them. */
static bool add_run(struct kes_clock_points *points, const struct run *run, int64_t from_ns, int64_t to_ns)
{
	const bool is_steady = narrow(run, KES_RATE_LIMIT_PPM, run->bounds);
	points->is_unsteady |= !is_steady;
	for (int64_t rate_ppm = USUAL_RATE_PPM; !narrow(run, rate_ppm, run->likely);)
		rate_ppm = KES_MIN(2 * rate_ppm, (int64_t)LARGEST_RATE_PPM);
	bool is_added = true, is_after_suspend = points->count > 0;
	for (size_t i = 0; i < run->count && is_added; i++) {
		const struct interval likely = run->likely[i], bounds = is_steady ? run->bounds[i] : likely;
		const int64_t offset = likely.least / 2 + likely.most / 2, time = run->trips[i].session_ns;
		const struct kes_clock_point point = {
			time, time + offset,
			(uint64_t)KES_MAX(bounds.most - offset, offset - bounds.least) + ROUNDING_NS, false
		};
		const bool starts_earlier = !i && from_ns < time;
		struct kes_clock_point first = starts_earlier ? moved(point, from_ns) : point;
		first.follows_suspend = !i && is_after_suspend;
		is_added = add_point(points, first) && (!starts_earlier || add_point(points, point)) &&
			   (i + 1 < run->count || to_ns <= time || add_point(points, moved(point, to_ns)));
	}
	return is_added;
}

/* A session notes suspends only while it records, and may have been fetched long after that. */
static bool has_slept_unnoted(const struct kes_facts *facts)
{
	const struct kes_round_trip *first = &facts->round_trips.all.at[0];
	const Kestrace__SessionBegin__Clocks *clocks = facts->session->clocks;
	if (!clocks || !facts->has_ended || (uint64_t)first->session_ns <= facts->end_ns)
		return false;
	uint64_t slept_ns = clocks->boot_ns - clocks->monotonic_ns;
	for (size_t i = 0; i < facts->suspends.count; i++)
		slept_ns += facts->suspends.at[i].slept_ns;
	return differ((int64_t)slept_ns, first->device_slept_ns);
}

static void find_bounded_span(const struct kes_facts *facts, struct kes_clock_points *points)
{
	const struct kes_round_trip *trips = facts->round_trips.all.at;
	const int64_t first_ns = trips[0].session_ns,
		      last_ns = trips[facts->round_trips.all.count - 1].session_ns;
	int64_t ignored;
	points->bounded_from_ns = INT64_MIN;
	points->bounded_to_ns = INT64_MAX;
	find_suspends(facts, 0, first_ns, &ignored, &points->bounded_from_ns);
	find_suspends(facts, last_ns, KES_CLOCK_MAX_NS, &points->bounded_to_ns, &ignored);
	if (has_slept_unnoted(facts))
		points->bounded_from_ns = first_ns;
}

int kes_clock_points_find(const struct kes_facts *facts, struct kes_clock_points *out, struct kes_error *err)
{
	const struct kes_round_trip *trips = facts->round_trips.all.at;
	const size_t count = facts->round_trips.all.count;
	KES_AUTO(free) struct interval *room = calloc(2 * count, sizeof(*room));
	if (!room)
		return kes_fail_memory(err);
	int64_t run_from_ns = trips[0].session_ns;
	for (size_t first = 0, next = 1; first < count; next++) {
		int64_t from_ns = trips[next - 1].session_ns, to_ns = 0;
		if (next < count && !follows_suspend(facts, &trips[next], &from_ns, &to_ns))
			continue;
		const struct run run = { trips + first, next - first, room, room + count };
		if (!add_run(out, &run, run_from_ns, from_ns))
			return kes_fail_memory(err);
		out->suspends += next < count;
		run_from_ns = to_ns;
		first = next;
	}
	find_bounded_span(facts, out);
	return 0;
}

/* @from and @to are the two times of the points on either side, in the same order. */
static int64_t interpolate(int64_t time, const int64_t from[2], const int64_t to[2])
{
	// As a correction to a slope of 1 it is exact to the nanosecond over any span.
	const int64_t gain = (to[1] - to[0]) - (from[1] - from[0]);
	const double share = (double)(time - from[0]) / (double)(from[1] - from[0]);
	return to[0] + (time - from[0]) + (int64_t)(share * (double)gain);
}

int64_t kes_clock_points_to_host(const struct kes_clock_points *points, int64_t session_ns)
{
	if (!points->count)
		return session_ns;
	const size_t next = KES_VEC_COUNT_LEADING(points, i, points->at[i].session_ns <= session_ns);
	const struct kes_clock_point *point = &points->at[next ? next - 1 : 0];
	if (!next || next == points->count)
		return point->host_ns + (session_ns - point->session_ns);
	return interpolate(session_ns, (const int64_t[]){ point[0].session_ns, point[1].session_ns },
			   (const int64_t[]){ point[0].host_ns, point[1].host_ns });
}

int64_t kes_clock_points_to_session(const struct kes_clock_points *points, int64_t host_ns)
{
	if (!points->count)
		return host_ns;
	const size_t next = KES_VEC_COUNT_LEADING(points, i, points->at[i].host_ns <= host_ns);
	const struct kes_clock_point *point = &points->at[next ? next - 1 : 0];
	if (!next || next == points->count)
		return point->session_ns + (host_ns - point->host_ns);
	return interpolate(host_ns, (const int64_t[]){ point[0].host_ns, point[1].host_ns },
			   (const int64_t[]){ point[0].session_ns, point[1].session_ns });
}

/* Between @point and the next, a clock strays furthest if it runs fast for a while and then slow. */
static uint64_t error_between(const struct kes_clock_point *point, int64_t session_ns)
{
	const int64_t since = session_ns - point[0].session_ns, until = point[1].session_ns - session_ns;
	const double share = (double)since / (double)(since + until);
	const double stray = 2 * (double)drift_in(until, KES_RATE_LIMIT_PPM) * share;
	return (uint64_t)((1 - share) * (double)point[0].error_ns + share * (double)point[1].error_ns +
			  stray) +
	       ROUNDING_NS;
}

uint64_t kes_clock_points_error_ns(const struct kes_clock_points *points, int64_t session_ns)
{
	if (session_ns < points->bounded_from_ns || session_ns > points->bounded_to_ns)
		return KES_UNBOUNDED;
	const size_t next = KES_VEC_COUNT_LEADING(points, i, points->at[i].session_ns <= session_ns);
	const struct kes_clock_point *point = &points->at[next ? next - 1 : 0];
	if (!next || next == points->count || session_ns == point->session_ns)
		return moved(*point, session_ns).error_ns;
	if (!point[1].follows_suspend)
		return error_between(point, session_ns);
	// All that is known is that time went forward.
	const int64_t host_ns = kes_clock_points_to_host(points, session_ns);
	return KES_MAX((uint64_t)(host_ns - point[0].host_ns) + point[0].error_ns,
		       (uint64_t)(point[1].host_ns - host_ns) + point[1].error_ns);
}

uint64_t kes_clock_points_worst_ns(const struct kes_clock_points *points, int64_t from_ns, int64_t to_ns)
{
	const struct kes_clock_point *first = points->at, *last = &points->at[points->count - 1];
	uint64_t worst_ns = 0;
	if (from_ns <= first->session_ns)
		worst_ns = kes_clock_points_error_ns(points, from_ns);
	if (to_ns >= last->session_ns)
		worst_ns = KES_MAX(worst_ns, kes_clock_points_error_ns(points, to_ns));
	for (const struct kes_clock_point *point = first; point < last; point++) {
		if (point[1].session_ns < from_ns || point[0].session_ns > to_ns)
			continue;
		const int64_t half =
			point[1].follows_suspend ? 0 : (point[1].session_ns - point[0].session_ns) / 2;
		const uint64_t error_ns = KES_MAX(point[0].error_ns, point[1].error_ns) +
					  (uint64_t)drift_in(half, KES_RATE_LIMIT_PPM) +
					  2 * (uint64_t)ROUNDING_NS;
		worst_ns = KES_MAX(worst_ns, error_ns);
	}
	return worst_ns;
}

bool kes_clock_points_drift(const struct kes_clock_points *points, double *ppm, double *error_ppm)
{
	*error_ppm = KES_RATE_LIMIT_PPM;
	for (size_t first = 0, next = 1; first < points->count; next++) {
		if (next < points->count && !points->at[next].follows_suspend)
			continue;
		const struct kes_clock_point *a = &points->at[first], *b = &points->at[next - 1];
		const double errors = (double)a->error_ns + (double)b->error_ns;
		const double span = (double)(b->host_ns - a->host_ns);
		if (span > errors && 1e6 * errors / (span - errors) < *error_ppm) {
			*error_ppm = 1e6 * errors / (span - errors);
			*ppm = 1e6 * ((double)(b->session_ns - a->session_ns) - span) / span;
		}
		first = next;
	}
	return !points->is_unsteady && *error_ppm < KES_RATE_LIMIT_PPM;
}
