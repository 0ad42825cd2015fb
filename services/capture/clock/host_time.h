/*
 * A capture's times on the host's clock, so that several captures can share a timeline.
 *
 * A round trip shows that the device read its clock between two times of the host's, however slow or lopsided
 * the link. Between round trips the bound grows by KES_RATE_LIMIT_PPM, the most by which the two clocks'
 * rates are taken to differ. Nothing is carried across a suspend of either end.
 *
 * "Host time" is nanoseconds since 1970, but is never stepped: it is the host's boot clock plus a constant.
 */
#pragma once

#include "base/scope.h"
#include "capture/clock/limits.h"
#include "capture/facts.h"

struct kes_clock_relation {
	size_t round_trips;  // with none, nothing is known, and only @error_ns and @doubt are set
	// The most by which a converted time of the session is wrong, but near a suspend; or KES_UNBOUNDED.
	uint64_t error_ns;
	const char *doubt;  // why it is KES_UNBOUNDED, as a clause; otherwise null
	size_t suspends;    // of either end. Near those, only kes_host_time_error_ns() holds
	int64_t offset_ns;  // the host's time less the capture's, at the session's start
	// By how much the device's clock ran faster than the host's, on average; if the session shows that.
	bool has_drift;
	double drift_ppm, drift_error_ppm;
};

struct kes_host_time;

/** It works for any capture, and fails only for lack of memory. A live one needs a new one now and then. */
int kes_host_time_new(const struct kes_facts *facts, struct kes_host_time **out, struct kes_error *err);
void kes_host_time_free(struct kes_host_time *clock);
KES_DEFINE_AUTO(host_time, struct kes_host_time, kes_host_time_free)

const struct kes_clock_relation *kes_host_time_relation(const struct kes_host_time *clock);

/**
 * From a record's time to the host's, and back. Both keep the order of times, and stop at the ends of their
 * range. With no round trips, a time stays as it is.
 */
uint64_t kes_host_time_of(const struct kes_host_time *clock, uint64_t time);
uint64_t kes_host_time_to_capture(const struct kes_host_time *clock, uint64_t host_ns);

/** Each time at which that conversion bends, in order. False if there is no @index. */
bool kes_host_time_bend(const struct kes_host_time *clock, size_t index, uint64_t *time);

/** The most by which kes_host_time_of() is wrong at @time; or KES_UNBOUNDED. */
uint64_t kes_host_time_error_ns(const struct kes_host_time *clock, uint64_t time);

/**
 * Puts @count captures on one timeline, and updates their relations. Two of their times can then be compared,
 * to within the sum of their errors.
 *
 * A capture that another host recorded stays where that host's time of day puts it. One with no round trips
 * is moved to start with the earliest of the others. Neither has a bound. @first_times has the time of each
 * one's start, which is read only for those with no round trips.
 */
void kes_host_times_align(struct kes_host_time *const *clocks, const uint64_t *first_times, size_t count);
