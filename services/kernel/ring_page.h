/*
 * Pages of the kernel's ring buffer: a time, a commit word that holds the length and two loss
 * flags, then records. Each record starts with a 5-bit type or length and a 27-bit time delta.
 */
#pragma once

#include "kernel/event_format.h"

/** The kernel's own limit for a sub-buffer is 1 MiB. */
#define KES_PAGE_MAX (1u << 20)

/** The types in a record's header. The others are a length in words. */
enum {
	KES_RECORD_LONG = 0,
	KES_RECORD_PADDING = 29,
	KES_RECORD_TIME_EXTEND = 30,
	KES_RECORD_TIME_STAMP = 31,
};

#define KES_DELTA_BITS 27
#define KES_COMMIT_FOLLOWS_LOSS (UINT64_C(1) << 31)
#define KES_COMMIT_HAS_LOST_COUNT (UINT64_C(1) << 30)
/** A longer record has its length in a word of its own. */
#define KES_SHORT_RECORD_MAX ((KES_RECORD_PADDING - 1u) * 4)

/** The word that starts a record. It takes the low bits of @delta. */
static inline uint32_t kes_record_header(struct kes_abi abi, uint32_t type, uint64_t delta)
{
	const uint32_t low = (uint32_t)delta & ((1U << KES_DELTA_BITS) - 1);
	return abi.big_endian ? type << KES_DELTA_BITS | low : low << (32 - KES_DELTA_BITS) | type;
}

/** A page's commit word, for @size bytes of records. A count of @lost records other than 0 follows them. */
static inline uint64_t kes_page_commit(uint64_t size, bool follows_loss, uint64_t lost)
{
	return size | (follows_loss ? KES_COMMIT_FOLLOWS_LOSS : 0) | (lost ? KES_COMMIT_HAS_LOST_COUNT : 0);
}

struct kes_page_layout {
	struct kes_abi abi;
	uint32_t time_offset;
	uint32_t commit_offset;
	uint32_t data_offset;
	uint32_t page_size;
};

/** Reads events/header_page. The size of its commit word is the size of the kernel's long. */
int kes_page_layout_parse(struct kes_str header_page, bool big_endian, struct kes_page_layout *out,
			  struct kes_error *err);

/** A page, and a position among its records. It points into the caller's bytes. */
struct kes_page {
	const uint8_t *start;
	uint64_t time;        // of the page, then of the record last returned
	uint32_t used_bytes;  // header, records and any lost count: the rest of the page is unused
	bool follows_loss;
	bool has_lost_count;
	uint64_t lost_count;

	struct kes_abi abi;
	struct kes_cursor records;
};

/** False if the header does not fit @size or claims more than that. */
bool kes_page_open(const struct kes_page_layout *layout, const uint8_t *bytes, size_t size,
		   struct kes_page *page);

enum kes_page_step {
	KES_PAGE_RECORD,
	KES_PAGE_END,
	KES_PAGE_ZERO_TAIL,  // the length covered zeros after the last record, as on some Android kernels
	KES_PAGE_MALFORMED,  // the rest cannot be read
};

/** Moves to the next event, past time records and discarded ones. */
enum kes_page_step kes_page_next(struct kes_page *page, struct kes_ring_record *record);
