/* Writes bytes in a Huffman code, as one of zstd's streams: from the last byte to the first. */
#pragma once

#include "kernel/entropy/huffman_code.h"

/** Every one of the @bytes must have a code. Returns the stream's end. */
uint8_t *kes_huffman_write(const struct kes_huffman_code *code, const uint8_t *bytes, size_t size,
			   uint8_t *out);
