/*
 * Reads the clock that stamps the kernel's log, which no system call gives, together with the session's. perf
 * stamps its records with either, so one mapping of our own is recorded on both. Without perf, tracefs
 * prints it. Nothing is written into the log.
 */
#pragma once

#include <kestrace/plugin.h>
#include <time.h>

struct kes_local_clock;

struct kes_clock_reading {
	uint64_t local_ns;
	int64_t offset_ns;  // the session's clock less that
};

/** Null if this kernel offers neither way, if its clock is coarse, or if memory is out. */
struct kes_local_clock *kes_local_clock_open(clockid_t session_clock);
void kes_local_clock_free(struct kes_local_clock *clock);

bool kes_local_clock_read(struct kes_local_clock *clock, struct kes_clock_reading *out);
