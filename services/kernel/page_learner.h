/*
 * Learns from sample records which words of a kind are better sent as differences. Such a moving word either
 * keeps taking new values, or is all that keeps a record from being predicted. It also learns which are
 * clocked: they grow as time does. Only the encoder learns; it sends the decoder the masks.
 */
#pragma once

#include "kernel/page_model.h"

/** Fingerprints of the values that were seen lately, in records of any kind. Start from all zeros. */
struct kes_seen_values {
	uint16_t fingerprints[4096];
};

/** The evidence so far, for each word of one kind. Start from all zeros. */
struct kes_word_scores {
	uint64_t novel;    // the words that keep taking new values
	uint64_t settled;  // the words that learn nothing more about that from staying the same
	uint64_t paying;   // the words whose savings have reached the mark, and have not been used up since
	uint64_t saving;   // the words that have any savings
	int8_t novelty[KES_PACK_RECORD_WORDS];
	int8_t clocked[KES_PACK_RECORD_WORDS];
	int16_t savings[KES_PACK_RECORD_WORDS];  // roughly the bits that sending it as a difference saves
};

struct kes_learning_sample {
	const uint8_t *record;
	const uint8_t *earlier;    // the kind's last record
	uint32_t elapsed;          // the time since that one
	const uint8_t *kept;       // the same record, with the moving words that it had last time
	const uint8_t *predicted;  // another that was expected in its place, and leads to the same; or null
	bool is_new;
	bool misled;  // the record after the kind's last sample was a kept one, and was not predicted
	bool big_endian;
};

/** Adds @sample to @scores. Returns true if that has changed the masks of @kind. */
bool kes_page_learn(struct kes_word_scores *scores, struct kes_seen_values *seen,
		    const struct kes_learning_sample *sample, struct kes_pack_kind *kind);
