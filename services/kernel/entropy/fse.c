#include "kernel/entropy/fse.h"

static size_t largest_share(const struct kes_fse_shares *shares)
{
	size_t largest = 0;
	for (size_t i = 1; i < shares->symbols; i++)
		if (shares->of[i] > shares->of[largest])
			largest = i;
	return largest;
}

bool kes_fse_share(const uint16_t *counts, uint32_t symbols, uint32_t total, uint32_t log,
		   struct kes_fse_shares *shares)
{
	while (!counts[symbols - 1])
		symbols--;
	const bool is_mixed = counts[symbols - 1] < total;
	shares->log = is_mixed ? (uint8_t)log : 0;
	shares->symbols = (uint8_t)symbols;
	int spare = 1 << shares->log;
	const uint32_t scale = ((uint32_t)spare << 20) / total;
	for (size_t i = 0; i < symbols; i++) {
		shares->of[i] = (int16_t)(counts[i] ? KES_MAX((counts[i] * scale + (1 << 19)) >> 20, 1U) : 0);
		spare -= shares->of[i];
	}
	// The largest shares make up for the rounding, each with a quarter of itself at most.
	while (spare) {
		int16_t *share = &shares->of[largest_share(shares)];
		const int change = KES_MAX(spare, -(*share + 3) / 4);
		*share = (int16_t)(*share + change);
		spare -= change;
	}
	return is_mixed;
}

uint8_t *kes_fse_describe(const struct kes_fse_shares *shares, uint8_t *out)
{
	struct kes_bit_writer writer = kes_bits_begin(out);
	kes_bits_add(&writer, shares->log - (size_t)KES_FSE_LOG_MIN, 4);
	uint32_t largest = (1U << shares->log) + 1;  // of the values that can still come
	for (size_t i = 0; i < shares->symbols;) {
		const uint32_t share = (uint32_t)shares->of[i++], value = share + 1;
		// The smallest values take one bit less.
		const uint32_t bits = kes_highest_bit(largest), short_values = (2U << bits) - 1 - largest;
		kes_bits_add(&writer, value >> bits ? value + short_values : value,
			     bits + (value >= short_values));
		largest -= share;
		// After a share of 0 comes the number of further ones, up to 3 at a time.
		for (size_t zeros = 3; !share && zeros == 3; i += zeros) {
			for (zeros = 0; zeros < 3 && !shares->of[i + zeros];)
				zeros++;
			kes_bits_add(&writer, zeros, 2);
			kes_bits_flush(&writer);
		}
		kes_bits_flush(&writer);
	}
	return kes_bits_end(&writer);
}

void kes_fse_build(const struct kes_fse_shares *shares, struct kes_fse_table *table)
{
	const uint32_t log = table->log = shares->log, size = 1U << log, step = size / 2 + size / 8 + 3;
	uint8_t owners[1 << KES_FSE_LOG_MAX] = { 0 };
	uint32_t common = size;  // the states from here on are those of the rare symbols
	for (size_t i = 0; i < shares->symbols; i++)
		if (shares->of[i] < 0)
			owners[--common] = (uint8_t)i;

	uint16_t next[KES_FSE_SYMBOLS] = { 0 };
	for (uint32_t i = 0, used = 0, state = 0; i < shares->symbols; i++) {
		const uint32_t share = (uint32_t)abs(shares->of[i]);
		if (!share)
			continue;
		const uint32_t bits = log - kes_highest_bit(share);
		table->symbols[i] = (struct kes_fse_symbol){ (bits << 16) - (share << bits),
							     (int32_t)used - (int32_t)share };
		next[i] = (uint16_t)used;
		used += share;
		for (int left = shares->of[i]; left > 0; left--) {
			owners[state] = (uint8_t)i;
			do
				state = (state + step) & (size - 1);
			while (state >= common);
		}
	}
	for (uint32_t state = 0; state < size; state++)
		table->states[next[owners[state]]++] = (uint16_t)(size + state);
}
