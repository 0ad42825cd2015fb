/* The clock that stamps the kernel's buffers, and how it relates to the session's clock. */
#pragma once

#include "ftrace/abilities.h"

struct kes_trace_clock {
	const char *name;
	int64_t offset_ns;  // this clock minus the session's
	// "tai" can be stepped, so the buffers run on "boot" instead. This is their difference at the start.
	int64_t shift_ns;
	int32_t session_clock_id;
	bool is_as_asked;  // and no replacement for a clock that the kernel lacks
	bool is_sessions;  // the two are the same, so clock_gettime() reads this one
	// Otherwise it is read from the stats of this CPU.
	const struct kes_tracefs *folder;
	uint32_t cpu;
};

/** Takes the session's clock. If that is "boot" and the kernel lacks it, warns and takes the next best. */
int kes_trace_clock_choose(struct kes_trace_clock *clock, const struct kes_setup *setup,
			   struct kes_abilities *abilities, struct kes_error *err);

/** Takes the clock that a buffer has already. It goes on borrowing @name. */
void kes_trace_clock_adopt(struct kes_trace_clock *clock, const struct kes_setup *setup, const char *name);

/** Finds the offset, once @folder is set to the clock. It goes on borrowing @folder. */
int kes_trace_clock_measure(struct kes_trace_clock *clock, const struct kes_setup *setup,
			    const struct kes_tracefs *folder, uint32_t cpu, struct kes_error *err);

/** The present time on this clock. Any thread may ask. */
uint64_t kes_trace_clock_now(const struct kes_trace_clock *clock);

/** Early in the boot the session's clock had not begun, so those times give 0. */
static inline uint64_t kes_trace_clock_to_session(const struct kes_trace_clock *clock, uint64_t time_ns)
{
	return clock->offset_ns > 0 && time_ns < (uint64_t)clock->offset_ns
		       ? 0
		       : time_ns - (uint64_t)clock->offset_ns;
}

/** The watermark, on the session's clock, once every buffer has been read up to @read_until_ns. */
uint64_t kes_trace_clock_watermark(const struct kes_trace_clock *clock, uint64_t read_until_ns);
