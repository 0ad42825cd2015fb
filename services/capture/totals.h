/* The duration and the counts of what a reader has read. Every view shows these, and counts nothing itself.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** The first cure for every kind of loss. */
#define KES_STARVED_ADVICE "If real-time tasks starved the recorder, raise --agent-priority above theirs"

struct kes_totals {
	// From the session's start or the first record, whichever is earlier, to its stop or the last record.
	uint64_t first_time, last_time;
	uint64_t duration_ns;  // 0 if the clock counts ticks

	// All records but samples, log lines and gaps. A latency probe's call is one, however quick it was.
	// So is an event that several buffers hold.
	uint64_t events;
	uint64_t lost, gaps;  // of the kernel's events
	bool lost_is_exact;
	uint64_t samples, lost_samples, sampling_pauses, not_unwound;
	uint64_t missed_readings;  // rounds of the stats source
	// Of the processes' heaps, each by its last record.
	uint64_t heaps, heap_live_bytes, heap_lost_calls, heap_lost_bytes;
	uint64_t first_touches;
	uint64_t log_lines, dropped_lines;
	uint64_t uncounted_log_gaps;                  // in which more lines were dropped
	uint64_t calls, slow_calls, slowest_call_ns;  // of the latency probes
};
