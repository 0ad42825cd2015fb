/*
 * Writes a standard zstd frame (RFC 8878) from a pack's columns, each with Huffman and FSE tables of its own.
 * libzstd reads it. On columns of a few KiB, libzstd's compressor takes up to twice the instructions for the
 * same size. It makes other packets smaller than this does, so they keep it.
 */
#pragma once

#include "base/buf.h"
#include "kernel/entropy/sequences.h"

enum {
	KES_ZSTD_SEQUENCES = 4096,
	KES_ZSTD_HASH_BITS = 11,
};

/** How to search a column for bytes that repeat earlier ones. */
struct kes_repeat_search {
	uint8_t shortest;  // of the repeats that cost less than their bytes: at least 4
	uint8_t step;      // between two places that are tried: a power of 2
	uint8_t patience;  // the step grows after every 2^patience bytes without a repeat
};

struct kes_zstd_writer {
	size_t last_block_at;
	struct kes_sequence_tables predefined;
	uint16_t places[1 << KES_ZSTD_HASH_BITS];  // by a hash of the bytes there. Any value is harmless
	struct kes_sequence sequences[KES_ZSTD_SEQUENCES];
};

/** @writer must be all zeros. */
void kes_zstd_writer_init(struct kes_zstd_writer *writer);

/** These three append one frame to @out. If memory runs out, they set its `failed`. */
void kes_zstd_writer_begin(struct kes_zstd_writer *writer, struct kes_buf *out);

/** Overwrites @column. */
void kes_zstd_writer_add(struct kes_zstd_writer *writer, uint8_t *column, size_t size,
			 struct kes_repeat_search search, struct kes_buf *out);

void kes_zstd_writer_end(struct kes_zstd_writer *writer, struct kes_buf *out);
