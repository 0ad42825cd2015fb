/* Writes bits from each byte's lowest up, as zstd's streams have them. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/scope.h"

enum {
	KES_BITS_WORD = 8 * sizeof(size_t),
	/** How many bits may be added between two flushes. */
	KES_BITS_ROOM = KES_BITS_WORD - 8,
};

/** A flush writes a whole word, so the output needs that much room after its end. */
struct kes_bit_writer {
	uint8_t *at;
	size_t bits, count;
};

static inline struct kes_bit_writer kes_bits_begin(uint8_t *out)
{
	struct kes_bit_writer writer = { 0 };
	writer.at = out;
	return writer;
}

/** @bits must fit in @count. */
static KES_ALWAYS_INLINE void kes_bits_add(struct kes_bit_writer *writer, size_t bits, size_t count)
{
	writer->bits |= bits << writer->count;
	writer->count += count;
}

static KES_ALWAYS_INLINE void kes_bits_add_low(struct kes_bit_writer *writer, size_t value, size_t count)
{
	kes_bits_add(writer, value & ~(SIZE_MAX << count), count);
}

static KES_ALWAYS_INLINE void kes_bits_flush(struct kes_bit_writer *writer)
{
	const size_t word =
		KES_BITS_WORD == 64 ? (size_t)htole64(writer->bits) : htole32((uint32_t)writer->bits);
	memcpy(writer->at, &word, sizeof(word));
	writer->at += writer->count / 8;
	writer->bits >>= writer->count & ~(size_t)7;
	writer->count %= 8;
}

/** Fills the last byte with zeros, and returns the end. */
static inline uint8_t *kes_bits_end(struct kes_bit_writer *writer)
{
	kes_bits_flush(writer);
	return writer->at + (writer->count != 0);
}

/** Ends a stream that is read backwards, from a last bit of 1. */
static inline uint8_t *kes_bits_end_marked(struct kes_bit_writer *writer)
{
	kes_bits_flush(writer);
	kes_bits_add(writer, 1, 1);
	return kes_bits_end(writer);
}

/** Stores a header of @size bytes, and returns its end. */
static inline uint8_t *kes_bits_store(uint8_t *at, size_t size, uint64_t bits)
{
	for (; size--; bits >>= 8)
		*at++ = (uint8_t)bits;
	return at;
}

/** The place of the highest bit of @value, which must not be 0. */
static inline uint32_t kes_highest_bit(uint32_t value)
{
	return 31 ^ (uint32_t)__builtin_clz(value);
}
