/* The arithmetic of host_time.h: a line through points, from the session's clock to the host's boot clock. */
#pragma once

#include "capture/facts.h"

struct kes_clock_point {
	int64_t session_ns, host_ns;
	uint64_t error_ns;
	bool follows_suspend;  // which lies between the point before and this one
};

/** All zeros has none, and leaves times as they are. Both times rise from each point to the next. */
struct kes_clock_points {
	struct kes_clock_point *at;
	size_t count, capacity;
	// The device was suspended just before the first time, and just after the second.
	int64_t bounded_from_ns, bounded_to_ns;
	size_t suspends;
	bool is_unsteady;  // the round trips contradict KES_RATE_LIMIT_PPM, so the errors do not hold
};

/** @facts has a session and round trips. The caller frees @out as a KES_VEC, even after a failure. */
int kes_clock_points_find(const struct kes_facts *facts, struct kes_clock_points *out, struct kes_error *err);

/* Times are within KES_CLOCK_MAX_NS of 0. */
int64_t kes_clock_points_to_host(const struct kes_clock_points *points, int64_t session_ns);
int64_t kes_clock_points_to_session(const struct kes_clock_points *points, int64_t host_ns);

/* These need a point. An error may be KES_UNBOUNDED. */
uint64_t kes_clock_points_error_ns(const struct kes_clock_points *points, int64_t session_ns);

/** The largest error between two times, but for the spans between points that have a suspend. */
uint64_t kes_clock_points_worst_ns(const struct kes_clock_points *points, int64_t from_ns, int64_t to_ns);

/** Over the longest span with no suspend. False if that is too short to tell anything. */
bool kes_clock_points_drift(const struct kes_clock_points *points, double *ppm, double *error_ppm);
