#include "kernel/entropy/zstd_writer.h"

#include "kernel/entropy/byte_counts.h"
#include "kernel/entropy/literals.h"

enum {
	// Lengths and offsets have 16 bits. No repeat reaches into an earlier block.
	BLOCK_MAX = KES_BYTE_COUNTS_SIZE_MAX,
	BLOCK_HEADER_SIZE = 3,
	LAST_BLOCK = 1,
	PLAIN_BLOCK = 0 << 1,
	COMPRESSED_BLOCK = 2 << 1,
	// What a sequence adds to an offset, and takes from a length.
	BIAS = 3,
	SAME_OFFSET = 1,
};

/* The magic number; no size and no checksum; a window of 128 KiB. */
static const uint8_t frame_header[] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3 };

void kes_zstd_writer_init(struct kes_zstd_writer *writer)
{
	kes_sequence_tables_init(&writer->predefined);
}

void kes_zstd_writer_begin(struct kes_zstd_writer *writer, struct kes_buf *out)
{
	kes_buf_add(out, frame_header, sizeof(frame_header));
	writer->last_block_at = 0;
}

static KES_ALWAYS_INLINE uint64_t load(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* Where the bytes from @at on first differ from those @offset before them. */
static KES_ALWAYS_INLINE const uint8_t *end_of_repeat(const uint8_t *at, size_t offset, const uint8_t *end)
{
	for (; end - at >= 8; at += 8) {
		const uint64_t differences = load(at) ^ load(at - offset);
		if (differences)
			return at + __builtin_ctzll(differences) / 8;
	}
	while (at < end && *at == *(at - offset))
		at++;
	return at;
}

/* Returns how many sequences it found. If they fill the writer, it cuts *@size to where they end. */
static size_t find_repeats(struct kes_zstd_writer *writer, const uint8_t *bytes, size_t *size,
			   struct kes_repeat_search search)
{
	const size_t hashed = KES_MIN((size_t)search.shortest, (size_t)8), unhashed_bits = 64 - 8 * hashed;
	const size_t step = search.step, limit = *size < 8 ? 0 : *size - 7;
	struct kes_sequence *sequence = writer->sequences;
	size_t last_offset = 0;
	for (size_t at = 0, taken = 0; at < limit;) {
		const uint64_t word = load(bytes + at) << unhashed_bits;
		uint16_t *place =
			&writer->places[word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KES_ZSTD_HASH_BITS)];
		const size_t earlier = *place;
		*place = (uint16_t)at;
		if (__builtin_expect(earlier >= at || load(bytes + earlier) << unhashed_bits != word, 1)) {
			at += step + ((at - taken) >> search.patience) * step;
			continue;
		}
		const size_t offset = at - earlier;
		const size_t end =
			(size_t)(end_of_repeat(bytes + at + hashed, offset, bytes + *size) - bytes);
		size_t start = at;
		while (start > taken && start > offset && bytes[start - 1] == bytes[start - 1 - offset])
			start--;
		at = (end + step - 1) & ~(step - 1);
		if (end - start < search.shortest)
			continue;
		sequence->parts[KES_SEQUENCE_LITERALS] = (uint16_t)(start - taken);
		sequence->parts[KES_SEQUENCE_OFFSET] =
			(uint16_t)(offset == last_offset && start > taken ? SAME_OFFSET : offset + BIAS);
		sequence->parts[KES_SEQUENCE_MATCH] = (uint16_t)(end - start - BIAS);
		last_offset = offset;
		taken = end;
		if (++sequence == writer->sequences + KES_ZSTD_SEQUENCES) {
			*size = end;
			break;
		}
	}
	return (size_t)(sequence - writer->sequences);
}

/* Moves the bytes that are in no repeat to the front, and returns how many they are. */
static size_t gather_literals(const struct kes_sequence *sequences, size_t count, uint8_t *bytes, size_t size)
{
	uint8_t *to = bytes;
	const uint8_t *from = bytes, *end = bytes + size;
	for (const struct kes_sequence *at = sequences; at < sequences + count; at++) {
		const size_t length = at->parts[KES_SEQUENCE_LITERALS];
		if (length <= 16 && from - to >= 16 && end - from >= 16)
			memcpy(to, from, 16);
		else
			memmove(to, from, length);
		to += length;
		from += length + at->parts[KES_SEQUENCE_MATCH] + BIAS;
	}
	memmove(to, from, (size_t)(end - from));
	return (size_t)(to - bytes) + (size_t)(end - from);
}

/* Returns how many of the bytes the block holds. */
static size_t add_block(struct kes_zstd_writer *writer, uint8_t *bytes, size_t size,
			struct kes_repeat_search search, struct kes_buf *out)
{
	const size_t count = find_repeats(writer, bytes, &size, search);
	const size_t literals = gather_literals(writer->sequences, count, bytes, size);
	uint8_t *header = kes_buf_reserve(out, BLOCK_HEADER_SIZE + kes_literals_room(literals) +
						       kes_sequences_room(count));
	if (!header)
		return size;
	uint8_t *start = header + BLOCK_HEADER_SIZE, *end = kes_literals_write(bytes, literals, start);
	end = kes_sequences_write(&writer->predefined, writer->sequences, count, end);
	const bool is_plain = !count && (size_t)(end - start) >= size;
	if (is_plain)
		end = mempcpy(start, bytes, size);
	kes_bits_store(header, BLOCK_HEADER_SIZE,
		       (is_plain ? PLAIN_BLOCK : COMPRESSED_BLOCK) | (size_t)(end - start) << 3);
	writer->last_block_at = out->size;
	out->size += (size_t)(end - header);
	return size;
}

void kes_zstd_writer_add(struct kes_zstd_writer *writer, uint8_t *column, size_t size,
			 struct kes_repeat_search search, struct kes_buf *out)
{
	for (size_t at = 0; at < size;)
		at += add_block(writer, column + at, KES_MIN(size - at, (size_t)BLOCK_MAX), search, out);
}

void kes_zstd_writer_end(struct kes_zstd_writer *writer, struct kes_buf *out)
{
	if (writer->last_block_at)
		out->data[writer->last_block_at] |= LAST_BLOCK;
	else
		kes_buf_add(out, (const uint8_t[BLOCK_HEADER_SIZE]){ LAST_BLOCK | PLAIN_BLOCK },
			    BLOCK_HEADER_SIZE);
}
