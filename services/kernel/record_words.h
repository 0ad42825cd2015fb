/*
 * Compares and hashes the 32-bit words of records, for the page encoder. Sizes are in bytes.
 *
 * With vector instructions these read whole blocks, so each array must be readable to the end of its last.
 */
#pragma once

#include "base/simd.h"
#include "kernel/page_model.h"

enum {
	KES_WORDS_BLOCK = 64
};

/** Which words of a record count. Both arrays have 0 for the others, and after the record's end. */
struct kes_word_filter {
	uint8_t counts[KES_PACK_RECORD_WORDS];    // 0xff
	uint32_t factors[KES_PACK_RECORD_WORDS];  // an odd number, for the hash
};

static inline void kes_word_filter_set(struct kes_word_filter *filter, uint32_t word, bool counts)
{
	const uint32_t mixed = (word + 1) * 0x9e3779b1U;
	filter->counts[word] = counts ? 0xff : 0;
	filter->factors[word] = counts ? (mixed ^ mixed >> 15) * 0x85ebca6bU | 1 : 0;
}

static KES_ALWAYS_INLINE uint32_t kes_word_at(const uint8_t *bytes, size_t word)
{
	return kes_pack_load(bytes + 4 * word, KES_HOST_BIG_ENDIAN);
}

/*
 * Each variant has these, for up to one block. @word is where in the record the block starts.
 *
 *   kes_block_matches   whether the words that count are the same
 *   kes_block_changes   a bit for each word that differs. Those after the end may be set
 *   kes_block_hash      the sum of each word times its factor
 */
#if KES_HAS_NEON

static KES_ALWAYS_INLINE uint8x16_t kes_block_equal(const uint8_t *a, const uint8_t *b)
{
	const uint8x16x4_t x = vld1q_u8_x4(a), y = vld1q_u8_x4(b);
#define KES_EQUAL(i)                                                                                         \
	vreinterpretq_u8_u32(vceqq_u32(vreinterpretq_u32_u8(x.val[i]), vreinterpretq_u32_u8(y.val[i])))
	return vuzp1q_u8(vuzp1q_u8(KES_EQUAL(0), KES_EQUAL(1)), vuzp1q_u8(KES_EQUAL(2), KES_EQUAL(3)));
#undef KES_EQUAL
}

static KES_ALWAYS_INLINE bool kes_block_matches(const uint8_t *a, const uint8_t *b, const uint8_t *counts,
						size_t size)
{
	(void)size;
	const uint8x16_t differ = vbicq_u8(vld1q_u8(counts), kes_block_equal(a, b));
	return !vgetq_lane_u64(vreinterpretq_u64_u8(vpmaxq_u8(differ, differ)), 0);
}

static KES_ALWAYS_INLINE uint32_t kes_block_changes(const uint8_t *a, const uint8_t *b, size_t size)
{
	(void)size;
	uint8x16_t bits =
		vbicq_u8(vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)), kes_block_equal(a, b));
	bits = vpaddq_u8(bits, bits);
	bits = vpaddq_u8(bits, bits);
	return vgetq_lane_u16(vreinterpretq_u16_u8(vpaddq_u8(bits, bits)), 0);
}

static KES_ALWAYS_INLINE uint32_t kes_block_hash(const uint8_t *bytes, const uint32_t *factors, size_t size)
{
	(void)size;
	const uint8x16x4_t words = vld1q_u8_x4(bytes);
	const uint32x4x4_t by = vld1q_u32_x4(factors);
	uint32x4_t sum = vmulq_u32(vreinterpretq_u32_u8(words.val[0]), by.val[0]);
	sum = vmlaq_u32(sum, vreinterpretq_u32_u8(words.val[1]), by.val[1]);
	sum = vmlaq_u32(sum, vreinterpretq_u32_u8(words.val[2]), by.val[2]);
	return vaddvq_u32(vmlaq_u32(sum, vreinterpretq_u32_u8(words.val[3]), by.val[3]));
}

#else

#ifdef __SSE2__

static KES_ALWAYS_INLINE uint32_t kes_block_changes(const uint8_t *a, const uint8_t *b, size_t size)
{
	(void)size;
#define KES_EQUAL(i)                                                                                         \
	_mm_cmpeq_epi32(_mm_loadu_si128((const void *)(a + (i))), _mm_loadu_si128((const void *)(b + (i))))
	return 0xffff ^
	       (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(KES_EQUAL(0), KES_EQUAL(16)),
							   _mm_packs_epi32(KES_EQUAL(32), KES_EQUAL(48))));
#undef KES_EQUAL
}

static KES_ALWAYS_INLINE bool kes_block_matches(const uint8_t *a, const uint8_t *b, const uint8_t *counts,
						size_t size)
{
	return !(kes_block_changes(a, b, size) &
		 (uint32_t)_mm_movemask_epi8(_mm_loadu_si128((const void *)counts)));
}

#else

static KES_ALWAYS_INLINE bool kes_block_matches(const uint8_t *a, const uint8_t *b, const uint8_t *counts,
						size_t size)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < KES_WORDS_BLOCK / 4; i++) {
		if (__builtin_expect(kes_word_at(a, i) != kes_word_at(b, i), 0) && counts[i])
			return false;
		// A word after the end does not count, so the size is checked only now and then.
		if (i % 2 && size <= 4 * i + 4)
			break;
	}
	return true;
}

static KES_ALWAYS_INLINE uint32_t kes_block_changes(const uint8_t *a, const uint8_t *b, size_t size)
{
	uint32_t changes = 0;
	for (size_t i = KES_MIN(size, (size_t)KES_WORDS_BLOCK) / 4; i--;)
		changes = 2 * changes + (kes_word_at(a, i) != kes_word_at(b, i));
	return changes;
}

#endif

static KES_ALWAYS_INLINE uint32_t kes_block_hash(const uint8_t *bytes, const uint32_t *factors, size_t size)
{
	uint32_t sum = 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < KES_WORDS_BLOCK / 4; i += 4) {
		sum += kes_word_at(bytes, i) * factors[i] + kes_word_at(bytes, i + 1) * factors[i + 1] +
		       kes_word_at(bytes, i + 2) * factors[i + 2] +
		       kes_word_at(bytes, i + 3) * factors[i + 3];
		if (size <= 4 * i + 16)
			break;
	}
	return sum;
}

#endif

static KES_ALWAYS_INLINE bool kes_words_match(const uint8_t *a, const uint8_t *b,
					      const struct kes_word_filter *filter, size_t size)
{
	bool matches = kes_block_matches(a, b, filter->counts, size);
	for (size_t at = KES_WORDS_BLOCK; __builtin_expect(at < size, 0) && matches; at += KES_WORDS_BLOCK)
		matches = kes_block_matches(a + at, b + at, filter->counts + at / 4, size - at);
	return matches;
}

/** A bit for each word that differs. */
static KES_ALWAYS_INLINE uint64_t kes_words_changed(const uint8_t *a, const uint8_t *b, size_t size)
{
	uint64_t changed = kes_block_changes(a, b, size);
	for (size_t at = KES_WORDS_BLOCK; __builtin_expect(at < size, 0); at += KES_WORDS_BLOCK)
		changed |= (uint64_t)kes_block_changes(a + at, b + at, size - at) << at / 4;
	return changed & UINT64_MAX >> (64 - size / 4);
}

/** Of the words that count. Its upper bits are the best. */
static KES_ALWAYS_INLINE uint32_t kes_words_hash(const uint8_t *bytes, const struct kes_word_filter *filter,
						 size_t size)
{
	uint32_t sum = kes_block_hash(bytes, filter->factors, size);
	for (size_t at = KES_WORDS_BLOCK; __builtin_expect(at < size, 0); at += KES_WORDS_BLOCK)
		sum += kes_block_hash(bytes + at, filter->factors + at / 4, size - at);
	return sum;
}
