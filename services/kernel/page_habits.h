/* Learns, from samples, which words of a kind of record keep taking new values. Only the encoder does. */
#pragma once

#include "kernel/page_model.h"

/** Marks of the values that were seen lately, in any kind. All zeros is a new one. */
struct kes_seen_values {
	uint16_t marks[4096];
};

/** All zeros is a new one. */
struct kes_word_habits {
	int8_t novelty[KES_PACK_RECORD_WORDS];
	int8_t follows_clock[KES_PACK_RECORD_WORDS];
};

struct kes_habit_sample {
	const uint8_t *record;
	const uint8_t *earlier;  // the record that it would be coded against
	uint32_t elapsed;        // since that one
	bool big_endian;
};

/** Returns true if it has changed the masks of @kind. */
bool kes_habits_study(struct kes_word_habits *habits, struct kes_seen_values *seen,
		      const struct kes_habit_sample *sample, struct kes_pack_kind *kind);
