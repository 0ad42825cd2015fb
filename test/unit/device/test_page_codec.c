#include "kernel/page_codec.h"
#include "kernel/page_model.h"
#include "support/pages.h"
#include "support/unit.h"

static const struct kes_abi abis[] = { { 8, false }, { 4, false }, { 8, true }, { 4, true } };

/* The pages of one pack, each after its size. */
struct round_trip {
	struct kes_page_layout layout;
	struct kes_page_encoder *encoder;
	struct kes_page_decoder *decoder;
	struct kes_buf pages, pack;
	size_t packed_bytes;
};

static struct round_trip trip_for(struct kes_abi abi)
{
	struct round_trip trip = { .layout = kes_test_layout(abi, 4096), .decoder = kes_page_decoder_new() };
	trip.encoder = kes_page_encoder_new(&trip.layout);
	return trip;
}

static void kes_auto_round_trip(struct round_trip *trip)
{
	kes_page_encoder_free(trip->encoder);
	kes_page_decoder_free(trip->decoder);
	kes_buf_free(&trip->pages);
	kes_buf_free(&trip->pack);
}

/* From a copy of its exact size, so that the sanitizer sees any read outside it. */
static void add(struct round_trip *trip, struct kes_str page)
{
	struct kes_error err;
	KES_AUTO(free) char *copy = malloc(page.size + !page.size);
	memcpy(copy, page.at, page.size);
	assert_ok(kes_page_encoder_add(trip->encoder, (struct kes_str){ copy, page.size }, &err));
	kes_buf_add_varint(&trip->pages, page.size);
	kes_buf_add_str(&trip->pages, page);
}

static void finish_and_compare(struct round_trip *trip)
{
	struct kes_error err;
	trip->pack.size = 0;
	assert_ok(kes_page_encoder_finish(trip->encoder, &trip->pack, &err));
	assert_ok(kes_page_decoder_open(trip->decoder, &trip->layout, kes_buf_str(&trip->pack), &err));
	struct kes_str page;
	for (struct kes_cursor cur = { .at = trip->pages.data, .left = trip->pages.size }; cur.left;) {
		assert_int_equal(kes_page_decoder_next(trip->decoder, &page, &err), 1);
		assert_true(kes_str_equal(page, kes_cursor_str(&cur, kes_cursor_varint(&cur))));
	}
	assert_int_equal(kes_page_decoder_next(trip->decoder, &page, &err), 0);
	trip->pages.size = 0;
	trip->packed_bytes += trip->pack.size;
}

struct generator {
	uint64_t seed, time;
	uint32_t events;  // how many kinds
	uint32_t counter;
};

static uint32_t any_word(struct generator *generator)
{
	return kes_test_random(&generator->seed, 1 << 16) << 16 | kes_test_random(&generator->seed, 1 << 16);
}

/* Each word of each event follows a pattern, and all the patterns change now and then. */
static void add_event(struct generator *generator, struct kes_test_page *page)
{
	const uint32_t id = kes_test_random(&generator->seed, generator->events), words = 1 + id * 7 % 70;
	const uint32_t delta = any_word(generator) >> (5 + kes_test_random(&generator->seed, 27));
	generator->time += delta;
	kes_test_page_header(page, words > 28 ? 0 : words, delta);
	if (words > 28)
		kes_test_page_word(page, 4, 4 * words + 4);
	kes_test_page_word(page, 2, id);
	kes_test_page_word(page, 2, 0);
	for (uint32_t i = 1; i < words; i++) {
		const uint32_t values[] = { id,
					    i,
					    kes_test_random(&generator->seed, 2),
					    generator->counter++,
					    (uint32_t)generator->time - kes_test_random(&generator->seed, 99),
					    0,
					    any_word(generator) };
		kes_test_page_word(page, 4,
				   values[(id * id + i * i + generator->counter / 9000) % KES_COUNT(values)]);
	}
}

static void make_page(struct generator *generator, struct kes_test_page *page)
{
	kes_test_page_begin(page, generator->time);
	for (const uint32_t size = kes_test_random(&generator->seed, 3800); page->bytes.size < size;) {
		if (kes_test_random(&generator->seed, 40)) {
			add_event(generator, page);
			continue;
		}
		// A discarded record, a time extend or an absolute time.
		kes_test_page_header(page, 29 + kes_test_random(&generator->seed, 3), 1);
		kes_test_page_word(page, 4, 4);
	}
	kes_test_page_end(page, 0);
	if (kes_test_random(&generator->seed, 8) == 0)
		page->bytes.data[kes_test_random(&generator->seed, (uint32_t)page->bytes.size)] =
			(uint8_t)any_word(generator);
	if (kes_test_random(&generator->seed, 8) == 0)
		page->bytes.size = kes_test_random(&generator->seed, (uint32_t)page->bytes.size) >>
				   any_word(generator) % 9;
}

TEST(any_pages_come_back_exactly_whether_valid_or_not)
{
	static const uint32_t events[] = { 1, 2, 5, 30, 2000 };
	for (uint32_t round = 0; round < KES_COUNT(abis) * KES_COUNT(events); round++) {
		KES_AUTO(round_trip) struct round_trip trip = trip_for(abis[round % KES_COUNT(abis)]);
		KES_AUTO(test_page) struct kes_test_page page = { .abi = trip.layout.abi };
		struct generator generator = { round, UINT64_MAX - 5000000000,
					       events[round % KES_COUNT(events)], 0 };
		for (uint32_t i = 0; i < 120; i++) {
			make_page(&generator, &page);
			add(&trip, kes_buf_str(&page.bytes));
			if (kes_test_random(&generator.seed, 50) == 0)
				finish_and_compare(&trip);
		}
		finish_and_compare(&trip);
	}
}

TEST(a_page_of_the_largest_size_overfills_every_table_and_still_comes_back)
{
	for (uint32_t words = 1; words <= 64; words *= 4) {
		KES_AUTO(round_trip) struct round_trip trip = trip_for(abis[0]);
		KES_AUTO(test_page) struct kes_test_page page = { .abi = abis[0] };
		struct generator generator = { .seed = words };
		kes_test_page_begin(&page, 0);
		for (uint32_t count = 0; page.bytes.size < KES_PAGE_MAX - 300; count++) {
			kes_test_page_header(&page, words > 28 ? 0 : words, any_word(&generator) >> 5);
			for (uint32_t i = 0; i < words; i++)
				kes_test_page_word(&page, 4,
						   words > 28 && i == 0 ? 4 * words
						   : i < 2              ? count * 65537 % 0x3000300
									: any_word(&generator));
		}
		add(&trip, kes_buf_str(&page.bytes));
		assert_true(kes_page_encoder_is_full(trip.encoder));
		finish_and_compare(&trip);
		assert_false(kes_page_encoder_is_full(trip.encoder));
	}
}

static void add_counting_pages(struct round_trip *trip, uint32_t pages)
{
	KES_AUTO(test_page) struct kes_test_page page = { .abi = trip->layout.abi };
	for (uint32_t number = 0; number < pages * 250;) {
		kes_test_page_begin(&page, number * UINT64_C(1000));
		for (uint32_t i = 0; i < 250; i++, number++)
			kes_test_page_count(&page, i ? 1000 : 0, 40 + number % 3, number * 77777);
		kes_test_page_end(&page, 0);
		add(trip, kes_buf_str(&page.bytes));
	}
}

TEST(a_counter_is_learnt_in_either_byte_order)
{
	for (size_t i = 0; i < KES_COUNT(abis); i++) {
		KES_AUTO(round_trip) struct round_trip trip = trip_for(abis[i]);
		add_counting_pages(&trip, 40);
		finish_and_compare(&trip);
		// No two of the 10,000 records are the same, and each has 16 bytes.
		assert_in_range(trip.packed_bytes, 1, 10000 / 2);
	}
}

/*
 * Packs 10,000 pairs of records, and returns how many words were sent as differences. A pair's first record
 * has one of 16 values. With @tells_next, that value chooses the second.
 */
static uint64_t moving_words_in_pairs(bool tells_next)
{
	KES_AUTO(round_trip) struct round_trip trip = trip_for(abis[0]);
	KES_AUTO(test_page) struct kes_test_page page = { .abi = trip.layout.abi };
	uint64_t seed = 1;
	for (uint32_t pages = 0; pages < 80; pages++) {
		kes_test_page_begin(&page, 0);
		for (uint32_t i = 0; i < 125; i++) {
			const uint32_t value = kes_test_random(&seed, 16);
			kes_test_page_count(&page, 0, 40, value);
			kes_test_page_header(&page, 1, 0);
			kes_test_page_word(&page, 2, KES_TEST_EVENT_ID + 1 + (tells_next ? value : 0));
			kes_test_page_word(&page, 2, 0);
		}
		kes_test_page_end(&page, 0);
		add(&trip, kes_buf_str(&page.bytes));
	}
	finish_and_compare(&trip);
	struct kes_cursor sizes = { .at = trip.pack.data, .left = trip.pack.size };
	for (size_t i = 0; i < KES_COLUMN_MOVE_LOW; i++)
		kes_cursor_varint(&sizes);
	return kes_cursor_varint(&sizes);
}

TEST(a_word_of_few_values_is_sent_as_a_difference_unless_it_tells_what_follows)
{
	assert_in_range(moving_words_in_pairs(false), 9000, 10000);
	assert_in_range(moving_words_in_pairs(true), 0, 1000);
}

static int decode_all(struct round_trip *trip, struct kes_str pack, struct kes_error *err)
{
	int result = kes_page_decoder_open(trip->decoder, &trip->layout, pack, err);
	for (struct kes_str page;
	     result >= 0 && (result = kes_page_decoder_next(trip->decoder, &page, err)) > 0;)
		assert_in_range(page.size, 0, KES_PAGE_MAX);
	return result;
}

TEST(a_pack_that_is_cut_short_or_has_its_columns_moved_is_refused)
{
	struct kes_error err;
	KES_AUTO(round_trip) struct round_trip trip = trip_for(abis[0]);
	add_counting_pages(&trip, 2);
	finish_and_compare(&trip);
	for (size_t size = 0; size < trip.pack.size; size++)
		assert_refused(decode_all(&trip, kes_str_bytes(trip.pack.data, size), &err), "do not decode");
	// The first column's size takes two bytes.
	trip.pack.data[0]--;
	trip.pack.data[2]++;
	assert_refused(decode_all(&trip, kes_buf_str(&trip.pack), &err), "do not decode");
}

RUN_TESTS(T(any_pages_come_back_exactly_whether_valid_or_not),
	  T(a_page_of_the_largest_size_overfills_every_table_and_still_comes_back),
	  T(a_counter_is_learnt_in_either_byte_order),
	  T(a_word_of_few_values_is_sent_as_a_difference_unless_it_tells_what_follows),
	  T(a_pack_that_is_cut_short_or_has_its_columns_moved_is_refused))
