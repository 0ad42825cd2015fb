/*
 * Moves the kernel's stamps to the session's clock, between two readings of both. Their offset drifts, and
 * jumps at a suspend, in which the kernel's clock stands still. No program runs near that moment, so a line's
 * side of it is told by the kernel's own messages of going down and coming up.
 */
#pragma once

#include "logs/line.h"
#include "logs/local_clock.h"

/** Start from two readings, which may be the same. */
struct kes_stamps {
	struct kes_clock_reading earlier, later;
	enum {
		KES_STAMPS_AWAKE,
		KES_STAMPS_GOING_DOWN,
		KES_STAMPS_BACK_UP,
		KES_STAMPS_DOWN_AGAIN,  // with no reading since the last suspend
	} phase;
};

/** Every line that is older than the last reading must have been converted. */
void kes_stamps_add_reading(struct kes_stamps *stamps, struct kes_clock_reading reading);

/** Whether a line with that stamp needs a newer reading. */
bool kes_stamps_need_reading(const struct kes_stamps *stamps, uint64_t local_ns);

/** Says that lines were lost, which may have told of a suspend. */
void kes_stamps_note_loss(struct kes_stamps *stamps);

/** Sets the line's time, and whether that is approximate. Lines come in the log's order. */
void kes_stamps_convert(struct kes_stamps *stamps, struct kes_line *line);
