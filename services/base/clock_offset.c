#include "base/clock_offset.h"

#include "base/clock.h"

enum {
	PRECISE_NS = 100000,
	READ_TRIES = 3,
};

struct kes_clock_offset kes_clock_offset_read(clockid_t clock, clockid_t base)
{
	for (uint32_t tries = 1;; tries++) {
		const uint64_t before_ns = kes_clock_ns(base), time_ns = kes_clock_ns(clock);
		const uint64_t after_ns = kes_clock_ns(base);
		if (after_ns - before_ns < PRECISE_NS || tries == READ_TRIES)
			return (struct kes_clock_offset){ (int64_t)(time_ns - after_ns),
							  (int64_t)(time_ns - before_ns) };
	}
}

int64_t kes_slept_ns(void)
{
	return kes_clock_offset_read(CLOCK_BOOTTIME, CLOCK_MONOTONIC).most_ns;
}
