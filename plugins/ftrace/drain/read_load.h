/*
 * How much of a CPU it takes to read a stream, and when a stream gets a reader thread. This is only
 * arithmetic.
 *
 * The load is the CPU time that some pages took to read, as a share of the time that their events span. So a
 * backlog behind a slow link does not count as a high rate, and a slow CPU needs no constants of its own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** How many bytes must be read from a ring of @ring_kb to measure a load. Fewer may be just a burst. */
uint64_t kes_read_load_sample_bytes(uint32_t ring_kb);

/** From 0 to 100. It is 0 if @span_ns is. */
uint32_t kes_read_load_percent(uint64_t cpu_ns, uint64_t span_ns);

/** What it took to read some pages. */
struct kes_read_cost {
	uint64_t cpu_ns, events;
};

/** The load of another stream, whose unread @events span @span_ns. It is 0 if they are too few to tell. */
uint32_t kes_read_load_estimate(struct kes_read_cost cost, uint64_t events, uint64_t span_ns);

bool kes_read_load_is_busy(uint32_t load_percent);

/**
 * Whether a wake-up that yielded @bytes was worth it. A newer kernel wakes its reader when the ring is half
 * full, but an older one does so for a single event.
 */
bool kes_read_load_is_worth_waking(uint32_t ring_kb, size_t bytes);

/**
 * How long to wait for a quarter of a ring, when the last @elapsed_ms have brought @bytes. It is at least 1,
 * and at most twice the @last_ms, because a lull says little of the next burst.
 */
uint32_t kes_read_load_pause_ms(uint32_t ring_kb, size_t bytes, uint64_t elapsed_ms, uint32_t last_ms);

/** The worker's own load in one round over the streams. Start from { .has_threads = ... }. */
struct kes_worker_load {
	bool has_threads;
	uint32_t percent;
};

/** Counts a stream that the worker has read. @lost_events: its ring had overflowed. */
void kes_worker_load_add(struct kes_worker_load *load, uint32_t stream_percent, bool lost_events);

/** Whether the round's further busy streams should get threads. */
bool kes_worker_load_is_saturated(const struct kes_worker_load *load);
