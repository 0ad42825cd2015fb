#include "kernel/entropy/sequences.h"

enum table_mode {
	PREDEFINED,
	ONE_CODE,
	DESCRIBED
};

enum {
	LITERALS = KES_SEQUENCE_LITERALS,
	OFFSET = KES_SEQUENCE_OFFSET,
	MATCH = KES_SEQUENCE_MATCH,
	WORTH_OWN_TABLES = 32,
};

static const struct kes_fse_shares predefined_shares[KES_SEQUENCE_PARTS] = {
	[LITERALS] = { 6, 36, { 4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
				2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1 } },
	[OFFSET] = { 5, 29, { 1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
			      1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1 } },
	[MATCH] = { 6, 53, { 1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
			     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
			     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1 } },
};

/* How many of a length's low bits follow its code. */
static const uint8_t literals_bits[] = {
	[16] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
};
static const uint8_t match_bits[] = {
	[32] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15
};

void kes_sequence_tables_init(struct kes_sequence_tables *predefined)
{
	for (size_t part = 0; part < KES_SEQUENCE_PARTS; part++)
		kes_fse_build(&predefined_shares[part], &predefined->of[part]);
}

static uint32_t literals_code(uint32_t length)
{
	return length < 16   ? length
	       : length < 24 ? 8 + length / 2
	       : length < 32 ? 14 + length / 4
	       : length < 64 ? KES_MIN(18 + length / 8, 24U)
			     : 19 + kes_highest_bit(length);
}

static uint32_t match_code(uint32_t length)
{
	return length < 32    ? length
	       : length < 40  ? 16 + length / 2
	       : length < 48  ? 26 + length / 4
	       : length < 64  ? 32 + length / 8
	       : length < 128 ? KES_MIN(36 + length / 16, 42U)
			      : 36 + kes_highest_bit(length);
}

/* Where a word cannot hold three states, or three lengths and an offset. */
static KES_ALWAYS_INLINE void flush_if_narrow(struct kes_bit_writer *writer)
{
	if (KES_BITS_WORD < 64)
		kes_bits_flush(writer);
}

static uint8_t *write_stream(const struct kes_fse_table *const tables[KES_SEQUENCE_PARTS],
			     const struct kes_sequence *first, size_t count, uint8_t *out)
{
	const struct kes_fse_table *literals = tables[LITERALS], *offset = tables[OFFSET],
				   *match = tables[MATCH];
	struct kes_bit_writer writer = kes_bits_begin(out);
	const struct kes_sequence *at = first + count - 1;
	uint32_t literals_state = kes_fse_begin(literals, at->codes[LITERALS]);
	uint32_t offset_state = kes_fse_begin(offset, at->codes[OFFSET]);
	uint32_t match_state = kes_fse_begin(match, at->codes[MATCH]);
	for (;;) {
		// Most lengths are short, and their code says it all.
		if (literals_bits[at->codes[LITERALS]] | match_bits[at->codes[MATCH]]) {
			kes_bits_add_low(&writer, at->parts[LITERALS], literals_bits[at->codes[LITERALS]]);
			kes_bits_flush(&writer);
			kes_bits_add_low(&writer, at->parts[MATCH], match_bits[at->codes[MATCH]]);
		}
		flush_if_narrow(&writer);
		kes_bits_add_low(&writer, at->parts[OFFSET], at->codes[OFFSET]);
		flush_if_narrow(&writer);
		if (at == first)
			break;
		at--;
		offset_state = kes_fse_encode(offset, offset_state, at->codes[OFFSET], &writer);
		match_state = kes_fse_encode(match, match_state, at->codes[MATCH], &writer);
		literals_state = kes_fse_encode(literals, literals_state, at->codes[LITERALS], &writer);
		kes_bits_flush(&writer);
	}
	kes_bits_add_low(&writer, match_state, match->log);
	kes_bits_add_low(&writer, offset_state, offset->log);
	kes_bits_add_low(&writer, literals_state, literals->log);
	return kes_bits_end_marked(&writer);
}

uint8_t *kes_sequences_write(const struct kes_sequence_tables *predefined, struct kes_sequence *sequences,
			     size_t count, uint8_t *out)
{
	if (count >= 128)
		*out++ = (uint8_t)(128 + (count >> 8));
	*out++ = (uint8_t)count;
	if (!count)
		return out;

	uint16_t counts[KES_SEQUENCE_PARTS][KES_FSE_SYMBOLS] = { 0 };
	for (struct kes_sequence *at = sequences; at < sequences + count; at++) {
		counts[LITERALS][at->codes[LITERALS] = (uint8_t)literals_code(at->parts[LITERALS])]++;
		counts[OFFSET][at->codes[OFFSET] = (uint8_t)kes_highest_bit(at->parts[OFFSET])]++;
		counts[MATCH][at->codes[MATCH] = (uint8_t)match_code(at->parts[MATCH])]++;
	}
	uint8_t *modes = out++;
	*modes = PREDEFINED;
	struct kes_fse_table own[KES_SEQUENCE_PARTS];
	const struct kes_fse_table *tables[] = { &predefined->of[0], &predefined->of[1], &predefined->of[2] };
	for (size_t part = 0; count >= WORTH_OWN_TABLES && part < KES_SEQUENCE_PARTS; part++) {
		// There are at least as many states as sequences, or else as codes.
		const uint32_t log = count <= 32 || (part == OFFSET && count < 256) ? 5
				     : count < 512                                  ? 6
				     : count < 2048                                 ? 7
										    : 8;
		struct kes_fse_shares shares;
		const bool is_mixed = kes_fse_share(counts[part], predefined_shares[part].symbols,
						    (uint32_t)count, log, &shares);
		out = is_mixed ? kes_fse_describe(&shares, out) : kes_bits_store(out, 1, shares.symbols - 1U);
		*modes |= (uint8_t)((is_mixed ? DESCRIBED : ONE_CODE) << (6 - 2 * part));
		kes_fse_build(&shares, &own[part]);
		tables[part] = &own[part];
	}
	return write_stream(tables, sequences, count, out);
}
