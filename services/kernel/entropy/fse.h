/* Encodes with finite state entropy (RFC 8878, section 4.1). Symbols are encoded from the last to the first.
 */
#pragma once

#include "kernel/entropy/bit_writer.h"

enum {
	KES_FSE_SYMBOLS = 53,
	KES_FSE_LOG_MIN = 5,
	KES_FSE_LOG_MAX = 8,
};

/** How many of 2^log states each symbol has. -1 is one state, for a symbol that is rarer than that. */
struct kes_fse_shares {
	uint8_t log, symbols;
	int16_t of[KES_FSE_SYMBOLS];
};

struct kes_fse_table {
	uint32_t log;
	struct kes_fse_symbol {
		uint32_t bits_bias;  // added to a state, its upper half is the number of bits to write
		int32_t states_at;   // added to what is left of the state, a place in `states`
	} symbols[KES_FSE_SYMBOLS];
	uint16_t states[1 << KES_FSE_LOG_MAX];
};

/**
 * Shares out 2^@log states in proportion to @counts, which add up to @total. There must be a state for each
 * symbol that occurs. Returns false, with a log of 0 and that symbol as the last, if only one occurs.
 */
bool kes_fse_share(const uint16_t *counts, uint32_t symbols, uint32_t total, uint32_t log,
		   struct kes_fse_shares *shares);

/** Writes the description from which a decoder builds its table, and returns its end. */
uint8_t *kes_fse_describe(const struct kes_fse_shares *shares, uint8_t *out);

void kes_fse_build(const struct kes_fse_shares *shares, struct kes_fse_table *table);

/** The state for the last symbol. It is the one after which a decoder reads the most bits. */
static inline uint32_t kes_fse_begin(const struct kes_fse_table *table, size_t symbol)
{
	const struct kes_fse_symbol *entry = &table->symbols[symbol];
	const uint32_t bits = (entry->bits_bias + 0xffff) >> 16;
	return table->states[(int32_t)(((bits << 16) - entry->bits_bias) >> bits) + entry->states_at];
}

/** Adds up to table->log bits, and returns the next state. */
static KES_ALWAYS_INLINE uint32_t kes_fse_encode(const struct kes_fse_table *table, uint32_t state,
						 size_t symbol, struct kes_bit_writer *writer)
{
	const struct kes_fse_symbol *entry = &table->symbols[symbol];
	const uint32_t bits = (state + entry->bits_bias) >> 16;
	kes_bits_add_low(writer, state, bits);
	return table->states[(int32_t)(state >> bits) + entry->states_at];
}
