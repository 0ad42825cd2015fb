#include "support/pages.h"

#include "base/protobuf.h"
#include "packet.pb-c.h"

const char kes_test_format[] = "name: count\nID: 7\nformat:\n"
			       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			       "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
			       "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
			       "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			       "\tfield:u32 number;\toffset:8;\tsize:4;\tsigned:0;\n\n"
			       "print fmt: \"number=%u\", REC->number\n";

void kes_test_header_page(struct kes_abi abi, uint32_t page_size, struct kes_buf *out)
{
	const uint32_t data_offset = 8U + abi.long_size;
	kes_buf_printf(out,
		       "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		       "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		       "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		       abi.long_size, data_offset, page_size - data_offset);
}

struct kes_page_layout kes_test_layout(struct kes_abi abi, uint32_t page_size)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_test_header_page(abi, page_size, &text);
	struct kes_page_layout layout;
	struct kes_error err;
	if (kes_page_layout_parse(kes_buf_str(&text), abi.big_endian, &layout, &err) < 0)
		abort();
	return layout;
}

void kes_test_page_word(struct kes_test_page *page, size_t size, uint64_t value)
{
	uint8_t bytes[8];
	kes_store(bytes, size, page->abi.big_endian, value);
	kes_buf_add(&page->bytes, bytes, size);
}

void kes_test_page_begin(struct kes_test_page *page, uint64_t time)
{
	page->bytes.size = 0;
	kes_test_page_word(page, 8, time);
	kes_test_page_word(page, page->abi.long_size, 0);
}

void kes_test_page_header(struct kes_test_page *page, uint32_t type, uint32_t delta)
{
	kes_test_page_word(page, 4, page->abi.big_endian ? type << 27 | delta : delta << 5 | type);
}

void kes_test_page_count(struct kes_test_page *page, uint32_t delta, uint32_t pid, uint32_t number)
{
	kes_test_page_header(page, 3, delta);
	kes_test_page_word(page, 2, KES_TEST_EVENT_ID);
	kes_test_page_word(page, 2, 0);
	kes_test_page_word(page, 4, pid);
	kes_test_page_word(page, 4, number);
}

void kes_test_page_end(struct kes_test_page *page, uint64_t flags)
{
	kes_store(page->bytes.data + 8, page->abi.long_size, page->abi.big_endian,
		  (page->bytes.size - 8 - page->abi.long_size) | flags);
}

void kes_test_page_sized(struct kes_test_page *page, size_t size_bytes, struct kes_str bytes)
{
	kes_test_page_word(page, size_bytes, bytes.size);
	kes_buf_add_str(&page->bytes, bytes);
}

void kes_test_pages_describe(const struct kes_page_layout *layout, struct kes_str packet,
			     void (*describe)(struct kes_page *page, struct kes_buf *out),
			     struct kes_buf *out)
{
	KES_AUTO(message)
	Kestrace__Packet *message = kestrace__packet__unpack(NULL, packet.size, (const uint8_t *)packet.at);
	for (size_t i = 0; i < message->ftrace_pages->n_pages; i++) {
		const ProtobufCBinaryData bytes = message->ftrace_pages->pages[i];
		struct kes_page page;
		if (!kes_page_open(layout, bytes.data, bytes.len, &page))
			abort();
		describe(&page, out);
	}
}
