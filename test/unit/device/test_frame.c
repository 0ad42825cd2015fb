#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "format/crc32.h"
#include "format/frame_reader.h"
#include "support/capture.h"
#include "support/unit.h"
#include "transport/address.h"
#include "transport/link.h"

TEST(the_crc_is_the_standard_one)
{
	assert_int_equal(kes_crc32((const uint8_t *)"123456789", 9), 0xcbf43926);

	uint64_t seed = 1;
	uint8_t bytes[1500] = { 0 };
	uint32_t bit_by_bit = UINT32_MAX;
	for (size_t size = 0; size < sizeof(bytes); size++) {
		assert_int_equal(kes_crc32(bytes, size), ~bit_by_bit);
		assert_int_equal(kes_crc32_add(kes_crc32(bytes, size / 3), bytes + size / 3, size - size / 3),
				 ~bit_by_bit);
		bit_by_bit ^= bytes[size] = (uint8_t)kes_test_random(&seed, 256);
		for (uint32_t i = 0; i < 8; i++)
			bit_by_bit = bit_by_bit >> 1 ^ (bit_by_bit & 1 ? 0xedb88320 : 0);
	}
}

TEST(the_header_has_its_documented_layout)
{
	const struct kes_frame frame = {
		KES_FRAME_DATA, KES_FRAME_ZSTD, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, NULL
	};
	const uint8_t expected[60] = { 0xf7,     'k',       'e',       's',      2,        1,
				       3,        [8] = 4,   [12] = 5,  [16] = 6, [24] = 7, [32] = 8,
				       [40] = 9, [48] = 10, [52] = 11, [56] = 12 };
	uint8_t header[KES_FRAME_HEADER_SIZE];
	kes_frame_header_store(&frame, header);
	assert_memory_equal(header, expected, sizeof(expected));
}

TEST(any_flipped_bit_of_a_frame_is_noticed)
{
	struct kes_error err;
	KES_AUTO(test_capture) struct kes_test_capture capture = { 0 };
	const char page[2000] = "compressible";
	kes_test_packet_page(1, (struct kes_str){ page, sizeof(page) }, &capture.packet);
	kes_test_capture_add(&capture, KES_FRAME_DATA, 0);
	uint8_t *bytes = capture.bytes.data + KES_CAPTURE_HEADER_SIZE;
	const size_t bits = 8 * (capture.bytes.size - KES_CAPTURE_HEADER_SIZE);
	assert_true(bits / 8 < 200);

	struct kes_frame_reader reader = { 0 };
	for (size_t bit = 0; bit <= bits; bit++) {
		const uint8_t mask = (uint8_t)(bit < bits ? 1 << bit % 8 : 0);
		bytes[bit / 8] ^= mask;
		struct kes_frame frame;
		KES_AUTO(message) Kestrace__FrameBody *body = NULL;
		if (kes_frame_header_parse(bytes, &frame)) {
			frame.body = bytes + KES_FRAME_HEADER_SIZE;
			kes_frame_reader_unpack(&reader, &frame, &body, &err);
		}
		assert_int_equal(body ? body->packets[0]->ftrace_pages->pages[0].len : 0,
				 mask ? 0 : sizeof(page));
		bytes[bit / 8] ^= mask;
	}
	kes_frame_reader_free(&reader);
}

static struct kes_link *open_pair(uint32_t limit, int *other)
{
	struct kes_error err;
	int pair[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	struct kes_link *link = NULL;
	assert_ok(kes_link_open(pair[0], limit, &link, &err));
	*other = pair[1];
	return link;
}

TEST(a_link_gives_whole_frames_then_says_that_it_closed)
{
	struct kes_error err;
	KES_AUTO(fd) int other = -1;
	KES_AUTO(link) struct kes_link *link = open_pair(100, &other);
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	struct kes_frame frame = { .frame_class = KES_FRAME_DATA,
				   .body_size = 3,
				   .body = (const uint8_t *)"abc" };
	kes_frame_append(&frame, &bytes);
	for (size_t i = 0; i < bytes.size; i++) {
		assert_int_equal(kes_link_next(link, &frame, &err), 0);
		assert_int_equal(kes_fd_write_all(other, bytes.data + i, 1), 0);
		kes_link_exchange(link);
	}
	kes_close(&other);
	kes_link_exchange(link);
	assert_int_equal(kes_link_next(link, &frame, &err), 1);
	assert_memory_equal(frame.body, "abc", 3);
	assert_int_equal(kes_link_next(link, &frame, &err), -ECONNRESET);
}

TEST(a_link_refuses_noise_and_a_frame_over_its_limit_from_the_header_alone)
{
	for (int noise = 0; noise < 2; noise++) {
		struct kes_error err;
		KES_AUTO(fd) int other = -1;
		KES_AUTO(link) struct kes_link *link = open_pair(1024, &other);
		struct kes_frame frame = { .body_size = 1025 };
		uint8_t header[KES_FRAME_HEADER_SIZE] = "GET / HTTP/1.1";
		if (!noise)
			kes_frame_header_store(&frame, header);
		assert_int_equal(kes_fd_write_all(other, header, sizeof(header)), 0);
		assert_refused(kes_link_await(link, KES_NEVER, &frame, &err),
			       noise ? "not a kestrace frame" : "limit of 1 KiB");
	}
}

TEST(addresses_parse_or_say_how_to_write_one)
{
	struct kes_error err;
	struct kes_address address;
	assert_ok(kes_address_parse("tcp://board", &address, &err));
	assert_int_equal(address.port, KES_DEFAULT_PORT);
	assert_ok(kes_address_parse("tcp://[::1]:99/", &address, &err));
	assert_string_equal(address.host, "::1");
	assert_int_equal(address.port, 99);
	assert_ok(kes_address_parse("unix:/a b", &address, &err));
	assert_string_equal(address.path.sun_path, "/a b");
	assert_refused(kes_address_parse("board:22", &address, &err), "write tcp://HOST");
	assert_refused(kes_address_parse("tcp://b:65536", &address, &err), "up to 65535");
	assert_refused(kes_address_parse("tcp://::1", &address, &err), "[brackets]");
	assert_refused(kes_address_parse("tcp://[::1", &address, &err), "[brackets]");
	assert_refused(kes_address_parse("tcp://[::1]99", &address, &err), "[brackets]");
}

TEST(a_packet_that_is_not_copied_makes_the_same_frame_as_one_that_is)
{
	struct kes_error err;
	static const uint8_t packet[20000] = { 1, 2, 3 };
	struct kes_frame frame = { .frame_class = KES_FRAME_DATA, .first_ns = 5, .watermark_ns = 4 };
	uint8_t head[KES_FRAME_HEAD_MAX];
	KES_AUTO(buf) struct kes_buf uncopied = { 0 }, copied = { 0 };
	kes_buf_add(&uncopied, head,
		    kes_frame_head_store(frame, kes_str_bytes(packet, sizeof(packet)), head));
	kes_buf_add(&uncopied, packet, sizeof(packet));

	struct kes_frame_writer writer = { .stays_plain = true };
	kes_frame_writer_add(&writer, packet, sizeof(packet));
	assert_ok(kes_frame_writer_seal(&writer, &frame, &err));
	kes_frame_append(&frame, &copied);
	kes_frame_writer_free(&writer);
	assert_true(kes_str_equal(kes_buf_str(&uncopied), kes_buf_str(&copied)));
}

RUN_TESTS(T(the_crc_is_the_standard_one), T(a_packet_that_is_not_copied_makes_the_same_frame_as_one_that_is),
	  T(the_header_has_its_documented_layout), T(any_flipped_bit_of_a_frame_is_noticed),
	  T(a_link_gives_whole_frames_then_says_that_it_closed),
	  T(a_link_refuses_noise_and_a_frame_over_its_limit_from_the_header_alone),
	  T(addresses_parse_or_say_how_to_write_one))
