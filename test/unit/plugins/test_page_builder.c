/* Pages that are written for perf's records, as the reader of the kernel's own pages finds them. */
#include <time.h>

#include "ftrace/drain/page_builder.h"
#include "ftrace_config.h"
#include "support/pages.h"

enum {
	PAGE_BYTES = 256
};

struct describer {
	struct kes_page_sink sink;  // must be first
	const struct kes_page_layout *layout;
	struct kes_buf
		*text;  // gets "[lost N]", "TIME:SIZE:LAST_BYTE" for each record, and "|" after each page
};

static void describe_page(struct kes_page *page, struct kes_buf *out)
{
	if (page->follows_loss)
		kes_buf_printf(out, "[lost %u] ", (uint32_t)page->lost_count);
	for (struct kes_ring_record record; kes_page_next(page, &record) == KES_PAGE_RECORD;)
		kes_buf_printf(out, "%u:%u:%u ", (uint32_t)page->time, record.size,
			       record.data[record.size - 1]);
	kes_buf_add_text(out, "| ");
}

static int describe(const struct kes_page_sink *sink, const struct kes_page_packet *sent,
		    struct kes_error *err __attribute__((unused)))
{
	const struct describer *describer = (const struct describer *)sink;
	kes_test_pages_describe(describer->layout, sent->bytes, describe_page, describer->text);
	return 0;
}

static void add(struct kes_page_builder *writer, uint64_t time_ns, size_t size)
{
	struct kes_error err;
	uint8_t bytes[PAGE_BYTES];
	memset(bytes, 7, sizeof(bytes));
	assert_ok(kes_page_builder_add(writer, time_ns, kes_str_bytes(bytes, size), &err));
}

TEST(records_keep_their_times_and_losses_their_places_in_either_byte_order)
{
	CONFIG("encoding: RAW");
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		const struct kes_page_layout layout = kes_test_layout(
			(struct kes_abi){ .long_size = 8, .big_endian = big_endian }, PAGE_BYTES);
		const struct kes_ftrace ftrace = { .setup =
							   &(struct kes_setup){ .clock_id = CLOCK_MONOTONIC },
						   .config = config,
						   .buffers[KES_BUFFER_PERF].layout = layout };
		KES_AUTO(buf) struct kes_buf text = { 0 };
		const struct describer describer = { { .take_packet = describe }, &layout, &text };
		KES_AUTO(page_packets)
		struct kes_page_packets *packets =
			kes_page_packets_new(&ftrace, KES_BUFFER_PERF, &describer.sink);
		struct kes_page_builder writer = { .layout = &layout, .packets = packets };
		add(&writer, 100, 10);
		add(&writer, 105, 112);
		add(&writer, 110, 116);  // too long for its header, and for the rest of the page
		add(&writer, 109, 8);
		kes_page_builder_note_loss(&writer, 5);
		add(&writer, 120, 228);  // no page holds it
		add(&writer, 130, 224);
		add(&writer, 140, 8);
		add(&writer, 140 + (1 << 27) - 1, 8);
		add(&writer, 140 + (2 << 27) - 1, 8);
		struct kes_error err;
		assert_ok(kes_page_builder_flush(&writer, &err));
		assert_ok(kes_page_packets_send(packets, &err));
		assert_string_equal(kes_buf_text(&text),
				    "100:12:0 105:112:7 | 110:116:7 110:8:7 | [lost 6] 130:224:7 | "
				    "140:8:7 134217867:8:7 | 268435595:8:7 | ");
		assert_true(writer.written == 8 && writer.lost == 6);
		kes_page_builder_free(&writer);
	}
}

RUN_TESTS(T(records_keep_their_times_and_losses_their_places_in_either_byte_order))
