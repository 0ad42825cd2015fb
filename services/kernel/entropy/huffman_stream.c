#include "kernel/entropy/huffman_stream.h"

#include "base/simd.h"

enum {
	CODES_PER_FLUSH = KES_BITS_ROOM / KES_HUFFMAN_BITS_MAX,
};

static KES_ALWAYS_INLINE void add_codes(const size_t *codes, const uint8_t *bytes, const size_t count,
					struct kes_bit_writer *writer)
{
	size_t bits = 0, sum = 0;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		const size_t entry = codes[bytes[i]];
		bits = bits << entry % KES_BITS_WORD | entry >> 8;
		sum += entry;
	}
	kes_bits_add(writer, bits, sum & 0xff);
	kes_bits_flush(writer);
}

#if KES_HAS_NEON
enum {
	CHUNK = 16,
	// One instruction looks up the bytes below this.
	SMALL_BYTES = 32,
	// Eight codes of this length fit between two flushes.
	SHORT_BITS = KES_BITS_ROOM / 8,
};

/*
 * Adds the codes of the whole chunks before @end, and returns where those start. It adds none unless nearly
 * all bytes are small and have short codes.
 */
static KES_ALWAYS_INLINE const uint8_t *add_chunks(const struct kes_huffman_code *code, const uint8_t *bytes,
						   const uint8_t *end, struct kes_bit_writer *writer)
{
	uint8_t codes[SMALL_BYTES], lengths[SMALL_BYTES];
	uint32_t odds = 0;
	for (size_t i = 0; i < SMALL_BYTES; i++) {
		const uint8_t length = (uint8_t)code->of[i];
		codes[i] = (uint8_t)(code->of[i] >> 8);
		lengths[i] = length <= SHORT_BITS ? length : 0;
		odds += lengths[i] ? 1U << SHORT_BITS >> length : 0;
	}
	if (odds < (1 << SHORT_BITS) * 15 / 16)
		return end;
	const uint8x16x2_t code_table = vld1q_u8_x2(codes), length_table = vld1q_u8_x2(lengths);
	for (const uint8_t *rest = bytes + (size_t)(end - bytes) % CHUNK; end > rest;) {
		const uint8x16_t chunk = vrev64q_u8(vld1q_u8(end -= CHUNK)),
				 lengths_1 = vqtbl2q_u8(length_table, chunk);
		if (__builtin_expect(!vminvq_u8(lengths_1), 0)) {
			for (size_t at = CHUNK; at; at -= 4)
				add_codes(code->of, end + at - 4, 4, writer);
			continue;
		}
		// Neighbours are joined three times over. A shift takes its count from the lane's lowest
		// byte.
		uint16x8_t codes_2 = (uint16x8_t)vqtbl2q_u8(code_table, chunk);
		codes_2 = (codes_2 & 0xff) | vshlq_u16(codes_2 >> 8, (int16x8_t)lengths_1);
		const uint16x8_t lengths_2 = vpaddlq_u8(lengths_1);
		uint32x4_t codes_4 = (uint32x4_t)codes_2;
		codes_4 = (codes_4 & 0xffff) | vshlq_u32(codes_4 >> 16, (int32x4_t)lengths_2);
		const uint32x4_t lengths_4 = vpaddlq_u16(lengths_2);
		uint64x2_t codes_8 = (uint64x2_t)codes_4;
		codes_8 = (codes_8 & UINT32_MAX) | vshlq_u64(codes_8 >> 32, (int64x2_t)lengths_4);
		const uint64x2_t lengths_8 = vpaddlq_u32(lengths_4);
		kes_bits_add(writer, codes_8[1], lengths_8[1]);
		kes_bits_flush(writer);
		kes_bits_add(writer, codes_8[0], lengths_8[0]);
		kes_bits_flush(writer);
	}
	return end;
}
#endif

uint8_t *kes_huffman_write(const struct kes_huffman_code *code, const uint8_t *bytes, size_t size,
			   uint8_t *out)
{
	struct kes_bit_writer writer = kes_bits_begin(out);
	const uint8_t *at = bytes + size;
#if KES_HAS_NEON
	if (size >= 16 * (size_t)CHUNK)
		at = add_chunks(code, bytes, at, &writer);
#endif
	for (const uint8_t *rest = bytes + (size_t)(at - bytes) % (2 * (size_t)CODES_PER_FLUSH); at > rest;) {
		add_codes(code->of, at -= CODES_PER_FLUSH, CODES_PER_FLUSH, &writer);
		add_codes(code->of, at -= CODES_PER_FLUSH, CODES_PER_FLUSH, &writer);
	}
	while (at > bytes)
		add_codes(code->of, --at, 1, &writer);
	return kes_bits_end_marked(&writer);
}
