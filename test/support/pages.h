/* Builds ring pages as a kernel of any word size and byte order would, for records of one kind. */
#pragma once

#include "base/buf.h"
#include "kernel/ring_page.h"

/** The event test/count: its records hold a pid and a number. */
#define KES_TEST_EVENT_ID 7
extern const char kes_test_format[];

struct kes_test_page {
	struct kes_abi abi;
	struct kes_buf bytes;
};

/** Adds the text of header_page. */
void kes_test_header_page(struct kes_abi abi, uint32_t page_size, struct kes_buf *out);
struct kes_page_layout kes_test_layout(struct kes_abi abi, uint32_t page_size);

void kes_test_page_begin(struct kes_test_page *page, uint64_t time);
void kes_test_page_word(struct kes_test_page *page, size_t size, uint64_t value);
void kes_test_page_header(struct kes_test_page *page, uint32_t type, uint32_t delta);
void kes_test_page_count(struct kes_test_page *page, uint32_t delta, uint32_t pid, uint32_t number);

/** Sets the commit word to the length so far, with @flags. */
void kes_test_page_end(struct kes_test_page *page, uint64_t flags);

static inline void kes_auto_test_page(struct kes_test_page *page)
{
	kes_buf_free(&page->bytes);
}

/** Adds @bytes after their size, which takes @size_bytes. */
void kes_test_page_sized(struct kes_test_page *page, size_t size_bytes, struct kes_str bytes);

/** Has @describe add its text to @out for each page of @packet, an FtracePages that is not encoded. */
void kes_test_pages_describe(const struct kes_page_layout *layout, struct kes_str packet,
			     void (*describe)(struct kes_page *page, struct kes_buf *out),
			     struct kes_buf *out);
