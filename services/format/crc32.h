/* The checksum of frames and chunks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/** The checksum of some bytes that had the checksum @before, and then of these. */
uint32_t kes_crc32_add(uint32_t before, const uint8_t *bytes, size_t size);

/** CRC-32 as zlib and Ethernet have it. */
static inline uint32_t kes_crc32(const uint8_t *bytes, size_t size)
{
	return kes_crc32_add(0, bytes, size);
}
