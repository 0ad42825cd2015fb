#include "kernel/entropy/literals.h"

#include "kernel/entropy/byte_counts.h"
#include "kernel/entropy/huffman_stream.h"

enum literals_type {
	PLAIN,
	ONE_BYTE,
	CODED
};

enum {
	// A table takes time to make and to read, so it needs so many bytes, and must save so many.
	WORTH_CODING = 64,
	LEAST_GAIN = 16,
	ONE_STREAM_MAX = 1023,
	STREAMS = 4,
};

/* Returns null if the section would be no shorter than a plain one. */
static uint8_t *write_coded(const struct kes_huffman_code *code, const uint8_t *bytes, size_t size,
			    uint8_t *out)
{
	const size_t format = size <= ONE_STREAM_MAX ? 0 : size < 1 << 14 ? 2 : 3;
	const size_t header_size = format ? format + 2 : 3, size_bits = 4 * header_size - 2;
	uint8_t *const start = out + header_size, *end = kes_huffman_describe(code, start);
	if (!end)
		return NULL;
	// The sizes of all streams but the last come first.
	const size_t streams = format ? STREAMS : 1, each = (size + streams - 1) / streams;
	uint8_t *sizes = end;
	end += 2 * (streams - 1);
	for (size_t i = 0; i < streams; i++) {
		uint8_t *stream = end;
		end = kes_huffman_write(code, bytes + i * each, KES_MIN(each, size - i * each), stream);
		if (i < streams - 1)
			sizes = kes_bits_store(sizes, 2, (uint64_t)(end - stream));
	}
	kes_bits_store(out, header_size,
		       CODED | format << 2 | (size | (uint64_t)(end - start) << size_bits) << 4);
	return (size_t)(end - out) <= size ? end : NULL;
}

static uint8_t *write_header(enum literals_type type, size_t size, uint8_t *out)
{
	return size < 1 << 5    ? kes_bits_store(out, 1, type | size << 3)
	       : size < 1 << 12 ? kes_bits_store(out, 2, type | 1 << 2 | size << 4)
				: kes_bits_store(out, 3, type | 3 << 2 | size << 4);
}

uint8_t *kes_literals_write(const uint8_t *bytes, size_t size, uint8_t *out)
{
	if (size >= WORTH_CODING) {
		uint16_t counts[256] = { 0 };
		kes_byte_counts(bytes, size, counts);
		struct kes_huffman_code code;
		const size_t bits = kes_huffman_build(counts, &code);
		if (!bits)
			return kes_bits_store(write_header(ONE_BYTE, size, out), 1, bytes[0]);
		// A description takes at least a bit for each symbol up to the last.
		uint8_t *end = bits / 8 + code.last_symbol / 8 + LEAST_GAIN < size
				       ? write_coded(&code, bytes, size, out)
				       : NULL;
		if (end)
			return end;
	}
	return mempcpy(write_header(PLAIN, size, out), bytes, size);
}
