#include "format/crc32.h"

#include "base/cursor.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

/* The CRC of a byte is linear in its bits, so the compiler can fill a table from eight values. */
#define BITS_1(sum, a) (sum), (sum) ^ (a)
#define BITS_2(sum, a, b) BITS_1(sum, a), BITS_1((sum) ^ (b), a)
#define BITS_4(sum, a, b, c, d)                                                                              \
	BITS_2(sum, a, b), BITS_2((sum) ^ (c), a, b), BITS_2((sum) ^ (d), a, b),                             \
		BITS_2((sum) ^ (c) ^ (d), a, b)
#define BITS_6(sum, e, f, ...)                                                                               \
	BITS_4(sum, __VA_ARGS__), BITS_4((sum) ^ (e), __VA_ARGS__), BITS_4((sum) ^ (f), __VA_ARGS__),        \
		BITS_4((sum) ^ (e) ^ (f), __VA_ARGS__)
#define TABLE(a, b, c, d, e, f, g, h)                                                                        \
	BITS_6(0, e, f, a, b, c, d), BITS_6(g, e, f, a, b, c, d), BITS_6(h, e, f, a, b, c, d),               \
		BITS_6((g) ^ (h), e, f, a, b, c, d)

/* Slicing by 8: row N is for a byte that has N more after it in its word. */
static const uint32_t tables[8][256] = {
	{ TABLE(0x77073096U, 0xee0e612cU, 0x076dc419U, 0x0edb8832U, 0x1db71064U, 0x3b6e20c8U, 0x76dc4190U,
		0xedb88320U) },
	{ TABLE(0x191b3141U, 0x32366282U, 0x646cc504U, 0xc8d98a08U, 0x4ac21251U, 0x958424a2U, 0xf0794f05U,
		0x3b83984bU) },
	{ TABLE(0x01c26a37U, 0x0384d46eU, 0x0709a8dcU, 0x0e1351b8U, 0x1c26a370U, 0x384d46e0U, 0x709a8dc0U,
		0xe1351b80U) },
	{ TABLE(0xb8bc6765U, 0xaa09c88bU, 0x8f629757U, 0xc5b428efU, 0x5019579fU, 0xa032af3eU, 0x9b14583dU,
		0xed59b63bU) },
	{ TABLE(0x3d6029b0U, 0x7ac05360U, 0xf580a6c0U, 0x30704bc1U, 0x60e09782U, 0xc1c12f04U, 0x58f35849U,
		0xb1e6b092U) },
	{ TABLE(0xcb5cd3a5U, 0x4dc8a10bU, 0x9b914216U, 0xec53826dU, 0x03d6029bU, 0x07ac0536U, 0x0f580a6cU,
		0x1eb014d8U) },
	{ TABLE(0xa6770bb4U, 0x979f1129U, 0xf44f2413U, 0x33ef4e67U, 0x67de9cceU, 0xcfbd399cU, 0x440b7579U,
		0x8816eaf2U) },
	{ TABLE(0xccaa009eU, 0x4225077dU, 0x844a0efaU, 0xd3e51bb5U, 0x7cbb312bU, 0xf9766256U, 0x299dc2edU,
		0x533b85daU) },
};

static uint32_t add_words(uint32_t crc, const uint8_t *bytes, size_t words)
{
	for (; words--; bytes += 8) {
		const uint32_t low = (uint32_t)kes_load(bytes, 4, false) ^ crc;
		crc = tables[7][low & 0xff] ^ tables[6][low >> 8 & 0xff] ^ tables[5][low >> 16 & 0xff] ^
		      tables[4][low >> 24] ^ tables[3][bytes[4]] ^ tables[2][bytes[5]] ^ tables[1][bytes[6]] ^
		      tables[0][bytes[7]];
	}
	return crc;
}

#ifdef __aarch64__
/* ARMv8.0 may lack the instruction. */
static uint32_t add_words_quickly(uint32_t crc, const uint8_t *bytes, size_t words)
{
	if (!(getauxval(AT_HWCAP) & HWCAP_CRC32))
		return add_words(crc, bytes, words);
	for (; words >= 16; words -= 16, bytes += 128) {
#pragma GCC unroll 8
		for (size_t i = 0; i < 128; i += 16)
			__asm__(".arch_extension crc\n\tcrc32x %w0, %w0, %1\n\tcrc32x %w0, %w0, %2"
				: "+&r"(crc)
				: "r"(kes_load(bytes + i, 8, false)), "r"(kes_load(bytes + i + 8, 8, false)));
	}
	return add_words(crc, bytes, words);
}
#else
#define add_words_quickly add_words
#endif

uint32_t kes_crc32_add(uint32_t before, const uint8_t *bytes, size_t size)
{
	uint32_t crc = add_words_quickly(~before, bytes, size / 8);
	for (size_t i = size / 8 * 8; i < size; i++)
		crc = tables[0][(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}
