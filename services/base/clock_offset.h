/* How far one of this machine's clocks is ahead of another. The two cannot be read at the same moment. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct kes_clock_offset {
	int64_t least_ns, most_ns;
};

/** @clock less @base. */
struct kes_clock_offset kes_clock_offset_read(clockid_t clock, clockid_t base);

/** How long this machine has been suspended since it started. */
int64_t kes_slept_ns(void);
