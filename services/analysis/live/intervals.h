/*
 * Summaries of a session while it records: of each interval of the device's time, and of all up to that
 * interval's end. Each is what `summary --from --to` gives for those times.
 *
 * Two timelines follow the reader. One feeds the analyses from the start. The other is kept just before a
 * window, where it tells nothing and only knows what is under way. Once an interval's records have all come,
 * a snapshot of that one takes them as its window. A snapshot of the first is then ended there too.
 */
#pragma once

#include "analysis/summary.h"

struct kes_intervals;

struct kes_intervals_options {
	uint64_t interval_ns;
	size_t top;
	bool keeps_all_rows;
	bool wants_last, wants_all;  // the interval's summary; and that since the start
	bool wants_only_newest;      // an interval is passed over if the next is complete too

	void *context;
	/** Writes a summary to @fd. It runs in a snapshot, so whatever else it does has no effect. */
	int (*write)(void *context, struct kes_summary *summary, int fd, struct kes_error *err);
	/** Is given what that wrote. One that is not wanted is empty, and so is an interval of no length. */
	int (*on_summaries)(void *context, struct kes_str last, struct kes_str all, struct kes_error *err);
};

/** @reader is live and new. It must outlive *@out, and nobody else may read it. */
int kes_intervals_new(struct kes_reader *reader, const struct kes_intervals_options *options,
		      struct kes_intervals **out, struct kes_error *err);
void kes_intervals_free(struct kes_intervals *intervals);
KES_DEFINE_AUTO(intervals, struct kes_intervals, kes_intervals_free)

/** Sums up the intervals that are complete. Once the reader has all, what is left is the last interval. */
int kes_intervals_advance(struct kes_intervals *intervals, struct kes_error *err);
