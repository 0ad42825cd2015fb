/* How often each byte occurs in a column. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	KES_BYTE_COUNTS_SIZE_MAX = 63 << 10
};

/**
 * Fills @counts, which must be all zeros. For a long column they may be estimates, but they add up to less
 * than 65536, and only a byte that does not occur has 0.
 */
void kes_byte_counts(const uint8_t *bytes, size_t size, uint16_t counts[256]);
