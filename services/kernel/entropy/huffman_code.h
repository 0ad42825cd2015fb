/* Makes a Huffman code for bytes, and describes it as zstd does (RFC 8878, section 4.2.1). */
#pragma once

#include "kernel/entropy/bit_writer.h"

enum {
	KES_HUFFMAN_BITS_MAX = 11,
	/** The room that a description needs while it is made. */
	KES_HUFFMAN_DESCRIPTION_ROOM = 256,
};

struct kes_huffman_code {
	// Each byte's length in bits, or 0, plus 256 times its code.
	size_t of[256];
	uint32_t longest, last_symbol;
	uint16_t with_length[KES_HUFFMAN_BITS_MAX + 1];  // how many symbols have each length
};

/**
 * Makes the code for bytes with these @counts, which add up to less than 65536. Returns the bits that those
 * bytes then take; or 0, with only `last_symbol` set, if they are all the same.
 */
size_t kes_huffman_build(const uint16_t counts[256], struct kes_huffman_code *code);

/** Returns the description's end, or null for a code that the format cannot describe. */
uint8_t *kes_huffman_describe(const struct kes_huffman_code *code, uint8_t *out);
