/*
 * Tells from successive readings of the clocks when the device was suspended. It reads nothing itself.
 *
 * A suspend as a rule stops CLOCK_MONOTONIC and not CLOCK_BOOTTIME. One that is aborted, or that only idles
 * the CPUs, stops neither, and shows only in the kernel's count of suspends, which rises a moment after the
 * tasks have thawed.
 */
#pragma once

#include <stdbool.h>

#include "base/clock_offset.h"
#include "packet.pb-c.h"

struct kes_clock_reading {
	uint64_t began_ns, ended_ns;    // the session's clock, before and after the rest was read
	struct kes_clock_offset slept;  // CLOCK_BOOTTIME less CLOCK_MONOTONIC
	bool is_late;                   // the reader did not run for a while before it
	bool has_count;                 // the count was read this time
	uint64_t count;                 // of suspends, with those that failed
};

struct kes_suspend_finder {
	struct kes_clock_reading last;
	uint64_t count;                     // the last that was read
	uint64_t counted_ns[2];             // when it was last read, and when before that
	uint64_t late_from_ns, late_to_ns;  // the last span in which the reader did not run
	uint64_t reported_to_ns;            // the end of the last suspend that the clocks showed
};

/** By how much @after differs from @before; 0 unless it is certain to differ by over a millisecond. */
int64_t kes_clock_offset_change(struct kes_clock_offset before, struct kes_clock_offset after);

struct kes_suspend_finder kes_suspend_finder_start(const struct kes_clock_reading *first);

/** Takes the next reading. True if that shows a suspend, which is then in *@out. */
bool kes_suspend_finder_next(struct kes_suspend_finder *finder, const struct kes_clock_reading *reading,
			     Kestrace__Suspend *out);
