/* libzstd is the judge of every frame. */
#include <zstd.h>

#include "kernel/entropy/zstd_writer.h"
#include "support/unit.h"

/* A search that finds next to nothing. */
static const struct kes_repeat_search no_search = { .shortest = 255, .step = 128 };

/* Writes the @columns as one frame, checks that libzstd gives them back, and returns the frame's size. */
static size_t round_trip(struct kes_zstd_writer *writer, const struct kes_buf *columns, size_t count,
			 struct kes_repeat_search search)
{
	KES_AUTO(buf) struct kes_buf frame = { 0 }, all = { 0 };
	kes_zstd_writer_begin(writer, &frame);
	for (size_t i = 0; i < count; i++) {
		kes_buf_add_str(&all, kes_buf_str(&columns[i]));
		// From a copy of its exact size, so that the sanitizer sees any access outside it.
		KES_AUTO(free) uint8_t *copy = malloc(columns[i].size + !columns[i].size);
		memcpy(copy, kes_buf_str(&columns[i]).at, columns[i].size);
		kes_zstd_writer_add(writer, copy, columns[i].size, search, &frame);
	}
	kes_zstd_writer_end(writer, &frame);
	assert_false(frame.failed);

	KES_AUTO(free) uint8_t *back = malloc(all.size + 1);
	assert_int_equal(ZSTD_decompress(back, all.size, frame.data, frame.size), all.size);
	assert_true(kes_str_equal(kes_str_bytes(back, all.size), kes_buf_str(&all)));
	return frame.size;
}

static size_t size_alone(const struct kes_buf *column, struct kes_repeat_search search)
{
	KES_AUTO(free) struct kes_zstd_writer *writer = calloc(1, sizeof(*writer));
	kes_zstd_writer_init(writer);
	return round_trip(writer, column, 1, search);
}

/* A number below 2^@bits, whose own number of bits is spread evenly. */
static uint32_t any_magnitude(uint64_t *seed, uint32_t bits)
{
	return kes_test_random(seed, 1U << kes_test_random(seed, bits + 1));
}

/* Bytes of an alphabet, even or skewed, between repeats of any length and distance. */
static void fill(struct kes_buf *column, size_t size, uint64_t *seed)
{
	const uint32_t alphabet_bits = kes_test_random(seed, 9), spread = 1 + any_magnitude(seed, 6);
	const uint32_t first = any_magnitude(seed, 8), is_skewed = kes_test_random(seed, 2);
	const uint32_t fresh_bits = kes_test_random(seed, 17), repeat_bits = kes_test_random(seed, 17);
	const uint32_t offset_bits = kes_test_random(seed, 17);
	column->size = 0;
	uint8_t *bytes = kes_buf_reserve(column, size);
	for (size_t at = 0; at < size;) {
		for (uint32_t left = 1 + any_magnitude(seed, fresh_bits); left-- && at < size;)
			bytes[at++] =
				(uint8_t)(first +
					  spread * (is_skewed ? any_magnitude(seed, alphabet_bits)
							      : kes_test_random(seed, 1U << alphabet_bits)));
		const size_t offset = 1 + any_magnitude(seed, offset_bits) % at;
		for (uint32_t left = any_magnitude(seed, repeat_bits); left-- && at < size; at++)
			bytes[at] = bytes[at - offset];
	}
	column->size = size;
}

TEST(any_columns_come_back_exactly)
{
	KES_AUTO(free) struct kes_zstd_writer *writer = calloc(1, sizeof(*writer));
	kes_zstd_writer_init(writer);
	struct kes_buf columns[3] = { 0 };
	for (uint64_t round = 0, seed = 1; round < 1000; round++) {
		const size_t count = kes_test_random(&seed, KES_COUNT(columns) + 1);
		for (size_t i = 0; i < count; i++)
			fill(&columns[i], any_magnitude(&seed, round % 8 ? 13 : 18), &seed);
		const struct kes_repeat_search search = { (uint8_t)(4 + any_magnitude(&seed, 6)),
							  (uint8_t)(1 << any_magnitude(&seed, 2)),
							  (uint8_t)kes_test_random(&seed, 10) };
		round_trip(writer, columns, count, search);
	}
	for (size_t i = 0; i < KES_COUNT(columns); i++)
		kes_buf_free(&columns[i]);
}

static void shuffle(struct kes_buf *column)
{
	uint64_t seed = 2;
	for (size_t i = 1; i < column->size; i++) {
		const size_t other = kes_test_random(&seed, (uint32_t)i + 1);
		const uint8_t swapped = column->data[i];
		column->data[i] = column->data[other];
		column->data[other] = swapped;
	}
}

TEST(bytes_take_the_bits_that_their_odds_call_for)
{
	// Each byte is half as common as the one before, so they take two bits on average.
	KES_AUTO(buf) struct kes_buf column = { 0 };
	for (uint32_t i = 0; i < 11; i++)
		kes_buf_fill(&column, (char)(23 * i), 16384 >> i);
	shuffle(&column);
	assert_in_range(size_alone(&column, no_search), 8100, 8192 + 64);
}

TEST(a_tree_deeper_than_the_format_allows_is_flattened)
{
	KES_AUTO(buf) struct kes_buf column = { 0 };
	for (size_t i = 0, count = 1, next = 1; i < 22; i++, next += count, count = next - count)
		kes_buf_fill(&column, (char)i, count);
	shuffle(&column);
	// Fibonacci's numbers take 2.62 bits with no limit.
	assert_in_range(size_alone(&column, no_search), column.size * 260 / 800, column.size * 266 / 800);
}

TEST(every_alphabet_of_equal_odds_comes_back)
{
	for (uint32_t symbols = 1; symbols <= 256; symbols++) {
		KES_AUTO(buf) struct kes_buf column = { 0 };
		for (uint32_t i = 0; i < symbols; i++)
			kes_buf_fill(&column, (char)i, 12);
		shuffle(&column);
		assert_in_range(size_alone(&column, no_search), 1, column.size + 9);
	}
}

TEST(more_repeats_than_a_block_holds_go_into_the_next)
{
	KES_AUTO(buf) struct kes_buf column = { 0 };
	uint64_t seed = 3;
	for (size_t i = 0; i < 3 * (size_t)KES_ZSTD_SEQUENCES; i++) {
		kes_buf_add_text(&column, "word");
		kes_buf_add_char(&column, (char)kes_test_random(&seed, 256));
	}
	assert_in_range(size_alone(&column, (struct kes_repeat_search){ 4, 1, 9 }), column.size / 5,
			column.size * 2 / 5);
}

RUN_TESTS(T(any_columns_come_back_exactly), T(bytes_take_the_bits_that_their_odds_call_for),
	  T(a_tree_deeper_than_the_format_allows_is_flattened), T(every_alphabet_of_equal_odds_comes_back),
	  T(more_repeats_than_a_block_holds_go_into_the_next))
