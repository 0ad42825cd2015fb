#include "kernel/entropy/byte_counts.h"

#include "base/scope.h"
#include "base/simd.h"

enum {
	CHUNK = 16,
	// An estimate rests on at least so many bytes.
	SAMPLE_BYTES = 3000,
	STRIDE_MAX = 7,
};

/* Counts one chunk in every @stride, that many times. Returns how many bytes it has covered. */
static size_t count_chunks(const uint8_t *bytes, size_t size, size_t stride, uint16_t counts[256])
{
	const size_t covered = size - size % (stride * CHUNK);
	for (const uint8_t *end = bytes + covered; bytes < end; bytes += stride * CHUNK) {
#pragma GCC unroll 16
		for (size_t i = 0; i < CHUNK; i++) {
			size_t byte = bytes[i];
			const uint16_t count = counts[byte];
			// Without this GCC scales the index in an instruction of its own.
			__asm__("" : "+r"(byte) : "r"(count));
			counts[byte] = (uint16_t)(count + stride);
		}
	}
	return covered;
}

#if KES_HAS_NEON
/* Bit N of byte B says whether 32 * N + B has a count. */
static uint8x16x2_t map_of(const uint16_t counts[256])
{
	uint8x16x2_t map = { 0 };
	for (size_t at = 256; at;) {
#pragma GCC unroll 2
		for (size_t half = 2; half--;) {
			at -= CHUNK;
			const uint8x16_t some = vqmovn_high_u16(vqmovn_u16(vld1q_u16(counts + at)),
								vld1q_u16(counts + at + 8));
			map.val[half] = vsliq_n_u8(vtstq_u8(some, some), map.val[half], 1);
		}
	}
	return map;
}

static KES_ALWAYS_INLINE uint8x16_t are_in_map(uint8x16x2_t map, const uint8_t *bytes)
{
	const uint8x16_t chunk = vld1q_u8(bytes),
			 bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
	return vandq_u8(vqtbl2q_u8(map, vandq_u8(chunk, vdupq_n_u8(31))),
			vqtbl1q_u8(bits, vshrq_n_u8(chunk, 5)));
}

/* Gives a count to each byte that the sample has missed. @size is a multiple of CHUNK. */
static void count_missed(const uint8_t *bytes, size_t size, uint16_t counts[256])
{
	uint8x16x2_t map = map_of(counts);
	for (const uint8_t *end = bytes + size; bytes < end; bytes += CHUNK) {
		if (__builtin_expect(vminvq_u8(are_in_map(map, bytes)), 1))
			continue;
		for (size_t i = 0; i < CHUNK; i++)
			if (!counts[bytes[i]])
				counts[bytes[i]] = 1;
		map = map_of(counts);
	}
}
#endif

void kes_byte_counts(const uint8_t *bytes, size_t size, uint16_t counts[256])
{
	// Looking for what a sample has missed is cheaper than counting only with vector instructions.
	const size_t stride = KES_HAS_NEON && size >= 2 * (size_t)SAMPLE_BYTES
				      ? KES_MIN(size / SAMPLE_BYTES, (size_t)STRIDE_MAX)
				      : 1;
	const size_t covered = count_chunks(bytes, size, stride, counts);
	for (size_t at = covered; at < size; at++)
		counts[bytes[at]]++;
#if KES_HAS_NEON
	if (stride > 1)
		count_missed(bytes, covered, counts);
#endif
}
