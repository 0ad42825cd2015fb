/* Reading text eight bytes at a time, in plain integers, so that every architecture runs the same code. */
#pragma once

#include "base/cursor.h"

#define KES_EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/** The first of the eight bytes is the lowest. */
static inline uint64_t kes_scan_load(const char *at)
{
	uint64_t word;
	memcpy(&word, at, sizeof(word));
	return KES_HOST_BIG_ENDIAN ? __builtin_bswap64(word) : word;
}

/** How many bytes at the start of @text lie from @lowest to '~', and are neither of the two stops. */
static inline size_t kes_scan_ascii(struct kes_str text, char lowest, char stop, char also_stop)
{
	size_t run = 0;
	for (; run + 8 <= text.size; run += 8) {
		// A byte borrows from the next, or carries into it, only if it ends the run itself.
		const uint64_t word = kes_scan_load(text.at + run), ones = KES_EVERY_BYTE(1);
		uint64_t ends = word | (word + ones) | (word - KES_EVERY_BYTE(lowest));
		if (stop || also_stop)
			ends |= ((word ^ KES_EVERY_BYTE(stop)) - ones) |
				((word ^ KES_EVERY_BYTE(also_stop)) - ones);
		if (ends &= KES_EVERY_BYTE(0x80))
			return run + (size_t)__builtin_ctzll(ends) / 8;
	}
	while (run < text.size && text.at[run] >= lowest && text.at[run] <= '~' && text.at[run] != stop &&
	       text.at[run] != also_stop)
		run++;
	return run;
}

/** Reads eight lower-case hex digits. False if they are anything else. */
static inline bool kes_scan_hex(const char *at, uint32_t *out)
{
	const uint64_t word = __builtin_bswap64(kes_scan_load(at));
	const uint64_t digits = (word + (word >> 6 & KES_EVERY_BYTE(1)) * 9) & KES_EVERY_BYTE(15);
	const uint64_t letters = (digits + KES_EVERY_BYTE(6)) >> 4 & KES_EVERY_BYTE(1);
	uint64_t value = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	value = (value | value >> 8) & UINT64_C(0x0000ffff0000ffff);
	*out = (uint32_t)(value | value >> 16);
	return word == digits + KES_EVERY_BYTE('0') + letters * ('a' - '0' - 10);
}
