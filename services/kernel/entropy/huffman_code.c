#include "kernel/entropy/huffman_code.h"

#include "kernel/entropy/fse.h"

enum {
	// Counts are sorted only by their four highest bits.
	BUCKETS = 14 * 8,
	NO_SYMBOL = 256,
	// A description has at most so many plain weights, or fewer bytes of compressed ones.
	PLAIN_WEIGHTS_MAX = 128,
	WEIGHTS_WORTH_COMPRESSING = 16,
};

static size_t bucket_of(uint32_t count)
{
	const uint32_t dropped = kes_highest_bit(count | 8) - 3;
	return 8 * dropped + (count >> dropped);
}

/* Lists the symbols that occur, the rarest first, and returns how many they are. */
static size_t sort_symbols(const uint16_t counts[256], uint8_t sorted[256], uint32_t *last_symbol)
{
	uint16_t firsts[BUCKETS], nexts[256];
	for (size_t i = 0; i < BUCKETS; i++)
		firsts[i] = NO_SYMBOL;
	size_t found = 0, last = 0;
	for (size_t four = 0; four < 256; four += 4) {
		uint64_t any;
		memcpy(&any, counts + four, sizeof(any));
		if (!any)
			continue;
#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++) {
			if (!counts[four + i])
				continue;
			uint16_t *first = &firsts[bucket_of(counts[last = four + i])];
			nexts[last] = *first;
			*first = (uint16_t)last;
		}
	}
	for (size_t i = 0; i < BUCKETS; i++)
		for (size_t symbol = firsts[i]; symbol != NO_SYMBOL; symbol = nexts[symbol])
			sorted[found++] = (uint8_t)symbol;
	*last_symbol = (uint32_t)last;
	return found;
}

/* Builds the tree, and counts its leaves at each depth. Those that are too deep count as at the limit. */
static void count_depths(const uint16_t counts[256], const uint8_t *sorted, size_t leaves, uint16_t *at_depth)
{
	// Inner nodes are made in order of weight, and become children in that order.
	uint32_t weights[256];
	uint8_t inner_before[256];  // how many inner nodes are children of the nodes before this one
	uint32_t leaf_weight = counts[sorted[0]];
	for (size_t made = 0, leaf = 0, inner = 0; made < leaves - 1; made++) {
		inner_before[made] = (uint8_t)inner;
		weights[made] = UINT32_MAX;
		uint32_t sum = 0;
#pragma GCC unroll 2
		for (int child = 0; child < 2; child++) {
			if (weights[inner] < leaf_weight) {
				sum += weights[inner++];
			} else {
				sum += leaf_weight;
				leaf_weight = ++leaf < leaves ? counts[sorted[leaf]] : UINT32_MAX;
			}
		}
		weights[made] = sum;
	}
	// The inner nodes of one depth are those from `first` to before `end`.
	for (size_t depth = 1, first = leaves - 2, end = leaves - 1; first < end; depth++) {
		const size_t children = 2 * (end - first);
		end = first;
		first = inner_before[first];
		at_depth[KES_MIN(depth, (size_t)KES_HUFFMAN_BITS_MAX)] +=
			(uint16_t)(children - (end - first));
	}
}

/* Makes room for the leaves that were too deep, by moving the deepest of the others down. */
static void limit_depths(uint16_t *at_depth)
{
	uint32_t space = 0;
	for (size_t depth = 1; depth <= KES_HUFFMAN_BITS_MAX; depth++)
		space = 2 * space + at_depth[depth];
	for (; space > 1 << KES_HUFFMAN_BITS_MAX; space--) {
		size_t depth = KES_HUFFMAN_BITS_MAX - 1;
		while (!at_depth[depth])
			depth--;
		at_depth[depth]--;
		at_depth[depth + 1] += 2;
		at_depth[KES_HUFFMAN_BITS_MAX]--;
	}
}

size_t kes_huffman_build(const uint16_t counts[256], struct kes_huffman_code *code)
{
	uint8_t sorted[256];
	*code = (struct kes_huffman_code){ 0 };
	const size_t symbols = sort_symbols(counts, sorted, &code->last_symbol);
	if (symbols < 2)
		return 0;
	count_depths(counts, sorted, symbols, code->with_length);
	limit_depths(code->with_length);

	uint32_t next[KES_HUFFMAN_BITS_MAX + 1];
	size_t bits = 0;
	const uint8_t *symbol = sorted;
	for (uint32_t length = KES_HUFFMAN_BITS_MAX, first = 0; length; length--) {
		next[length] = first << 8 | length;
		first = (first + code->with_length[length]) / 2;
		for (const uint8_t *end = symbol + code->with_length[length]; symbol < end; symbol++) {
			code->of[*symbol] = length;
			bits += (size_t)counts[*symbol] * length;
		}
	}
	code->longest = (uint32_t)code->of[sorted[0]];
	for (size_t *entry = code->of; entry <= code->of + code->last_symbol; entry++) {
		const size_t length = *entry;
		if (length) {
			*entry = next[length];
			next[length] += 1 << 8;
		}
	}
	return bits;
}

static size_t length_of(const struct kes_huffman_code *code, size_t symbol)
{
	return code->of[symbol] & 0xff;
}

static uint32_t weight_of(const struct kes_huffman_code *code, size_t length)
{
	return length ? code->longest + 1 - (uint32_t)length : 0;
}

/* Returns null if all the weights are the same. */
static uint8_t *compress_weights(const struct kes_huffman_code *code, uint8_t *out)
{
	uint16_t counts[KES_HUFFMAN_BITS_MAX + 1] = { (uint16_t)(code->last_symbol + 1) };
	for (size_t length = 1; length <= code->longest; length++)
		counts[0] -= counts[weight_of(code, length)] = code->with_length[length];
	counts[weight_of(code, length_of(code, code->last_symbol))]--;
	struct kes_fse_shares shares;
	if (!kes_fse_share(counts, code->longest + 1, code->last_symbol, KES_FSE_LOG_MIN, &shares))
		return NULL;
	struct kes_fse_table table;
	kes_fse_build(&shares, &table);
	// From here on the table is looked up by length, not by weight.
	for (size_t low = 1, high = code->longest; low < high; low++, high--) {
		const struct kes_fse_symbol swapped = table.symbols[low];
		table.symbols[low] = table.symbols[high];
		table.symbols[high] = swapped;
	}

	// Two states take turns. The decoder starts with the one for the even symbols.
	struct kes_bit_writer writer = kes_bits_begin(kes_fse_describe(&shares, out));
	size_t left = code->last_symbol - 2;
	uint32_t even = kes_fse_begin(&table, length_of(code, left + left % 2));
	uint32_t odd = kes_fse_begin(&table, length_of(code, left + 1 - left % 2));
	if (left % 2)
		even = kes_fse_encode(&table, even, length_of(code, --left), &writer);
	for (; left; left -= 2) {
		odd = kes_fse_encode(&table, odd, length_of(code, left - 1), &writer);
		even = kes_fse_encode(&table, even, length_of(code, left - 2), &writer);
		kes_bits_flush(&writer);
	}
	kes_bits_add_low(&writer, odd, table.log);
	kes_bits_add_low(&writer, even, table.log);
	return kes_bits_end_marked(&writer);
}

uint8_t *kes_huffman_describe(const struct kes_huffman_code *code, uint8_t *out)
{
	// The last symbol's weight follows from the others.
	const size_t count = code->last_symbol;
	uint8_t *end = count >= WEIGHTS_WORTH_COMPRESSING ? compress_weights(code, out + 1) : NULL;
	if (end && (size_t)(end - out) <= (count > PLAIN_WEIGHTS_MAX ? PLAIN_WEIGHTS_MAX : count / 2)) {
		*out = (uint8_t)(end - out - 1);
		return end;
	}
	if (count > PLAIN_WEIGHTS_MAX)
		return NULL;
	*out++ = (uint8_t)(PLAIN_WEIGHTS_MAX - 1 + count);
	for (size_t i = 0; i < count; i += 2)
		*out++ = (uint8_t)(weight_of(code, length_of(code, i)) << 4 |
				   (i + 1 < count ? weight_of(code, length_of(code, i + 1)) : 0));
	return out;
}
