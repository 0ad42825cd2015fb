/* The sequences section of a zstd block (RFC 8878, section 3.1.1.3.2). */
#pragma once

#include "kernel/entropy/fse.h"

enum kes_sequence_part {
	KES_SEQUENCE_LITERALS,  // how many come before the match
	KES_SEQUENCE_OFFSET,    // how far back the match is, plus 3; or 1 for as far as the last one
	KES_SEQUENCE_MATCH,     // its length, less 3
	KES_SEQUENCE_PARTS
};

/** Some bytes as they are, then some that repeat earlier ones. */
struct kes_sequence {
	uint16_t parts[KES_SEQUENCE_PARTS];
	uint8_t codes[KES_SEQUENCE_PARTS];  // set by kes_sequences_write()
};

/** The format's own tables, which need no description. */
struct kes_sequence_tables {
	struct kes_fse_table of[KES_SEQUENCE_PARTS];
};

void kes_sequence_tables_init(struct kes_sequence_tables *predefined);

/** The room that the section for @count sequences needs while it is made. */
static inline size_t kes_sequences_room(size_t count)
{
	return 9 * count + 2 * (size_t)KES_SEQUENCE_PARTS * KES_FSE_SYMBOLS;
}

/** Writes fewer than 32512 @sequences, and returns the section's end. */
uint8_t *kes_sequences_write(const struct kes_sequence_tables *predefined, struct kes_sequence *sequences,
			     size_t count, uint8_t *out);
