/* What the page codec's encoder and decoder must agree on. */
#pragma once

#include "base/scope.h"
#include "kernel/ring_page.h"

enum kes_pack_column {
	KES_COLUMN_STEPS,
	KES_COLUMN_NUMBERS,  // the low byte of a known record's number
	KES_COLUMN_TIME_LOW,
	KES_COLUMN_TIME_HIGH,
	KES_COLUMN_MOVE_LOW,
	KES_COLUMN_MOVE_HIGH,
	KES_COLUMN_CHANGES,  // a new record's kind, and which of its words differ
	KES_COLUMN_WORDS,    // those words
	KES_COLUMN_REST,     // sizes, page headers, kinds, and bytes that are no record
	KES_COLUMN_COUNT
};

enum kes_pack_step {
	KES_PACK_STEP_LIKELY,  // the record that followed the previous one last time
	KES_PACK_STEP_SECOND,  // the one that did before that
	KES_PACK_STEP_NEW,
	KES_PACK_STEP_KIND,
	KES_PACK_STEP_BYTES,
	KES_PACK_STEP_PAGE,
	KES_PACK_STEP_KNOWN,  // and up: plus the high byte of the record's number
};

enum {
	KES_PACK_KINDS = 512,
	KES_PACK_RECORDS = 4096,
	KES_PACK_RECORD_WORDS = 64,
	KES_PACK_COLUMNS_MAX = 8 << 20,
};

/** Records of one event and size. Each mask has a bit for each 32-bit word after the record's header. */
struct kes_pack_kind {
	uint32_t type;  // the header's 5 bits
	uint32_t words;
	uint64_t moving;   // sent with every record, as a difference
	uint64_t clocked;  // of those, the ones that are expected to grow as time does
};

/**
 * Each record keeps this running mean of its deltas' upper bits. The column
 * TIME_HIGH has the difference from it.
 */
static inline uint32_t kes_pack_usual_delay(uint32_t usual, uint32_t high)
{
	return (usual + high) / 2;
}

static inline uint32_t kes_pack_zigzag(uint32_t difference)
{
	return difference << 1 ^ (0 - (difference >> 31));
}

static inline uint32_t kes_pack_unzigzag(uint32_t zigzagged)
{
	return zigzagged >> 1 ^ (0 - (zigzagged & 1));
}

/** Stores a signed number, and returns its end. */
static KES_ALWAYS_INLINE uint8_t *kes_pack_store_signed(uint8_t *at, uint32_t difference)
{
	uint32_t number = kes_pack_zigzag(difference);
	for (; __builtin_expect(number >= 0x80, 0); number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static inline uint32_t kes_pack_load(const uint8_t *bytes, bool big_endian)
{
	uint32_t word;
	memcpy(&word, bytes, sizeof(word));
	return big_endian == KES_HOST_BIG_ENDIAN ? word : __builtin_bswap32(word);
}

static inline void kes_pack_store(uint8_t *bytes, bool big_endian, uint32_t word)
{
	word = big_endian == KES_HOST_BIG_ENDIAN ? word : __builtin_bswap32(word);
	memcpy(bytes, &word, sizeof(word));
}

/**
 * Adds @amount to a page header's time, and returns the old time. A pack stores that time relative to the end
 * of the page before.
 */
static inline uint64_t kes_pack_shift_time(const struct kes_page_layout *layout, uint8_t *header,
					   uint64_t amount)
{
	uint64_t stored;
	memcpy(&stored, header + layout->time_offset, sizeof(stored));
	const bool is_native = layout->abi.big_endian == KES_HOST_BIG_ENDIAN;
	const uint64_t before = is_native ? stored : __builtin_bswap64(stored);
	stored = is_native ? before + amount : __builtin_bswap64(before + amount);
	memcpy(header + layout->time_offset, &stored, sizeof(stored));
	return before;
}
