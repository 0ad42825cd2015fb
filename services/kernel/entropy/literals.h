/* The literals section of a zstd block (RFC 8878, section 3.1.1.3.1). */
#pragma once

#include "kernel/entropy/huffman_code.h"

/** The room that the section for @size bytes needs while it is made. */
static inline size_t kes_literals_room(size_t size)
{
	return size * KES_HUFFMAN_BITS_MAX / 8 + KES_HUFFMAN_DESCRIPTION_ROOM + 32;
}

/** Writes up to KES_BYTE_COUNTS_SIZE_MAX @bytes in the shortest way, and returns the section's end. */
uint8_t *kes_literals_write(const uint8_t *bytes, size_t size, uint8_t *out);
