/* What a track shows: one run, slice, instant or value; or several neighbours as one. */
#pragma once

#include "base/buf.h"

/** The most bytes that kes_item_encode() writes. */
#define KES_ITEM_BYTES_MAX 176u

/** As web/api.d.ts numbers them. */
enum kes_item_flag {
	KES_ITEM_NOT_KNOWN = 1,
	KES_ITEM_END_NOT_SEEN = 2,
	KES_ITEM_ERROR = 4,
};

/** Which of an item's details it has. */
enum kes_item_part {
	KES_ITEM_HAS_PID = 1,
	KES_ITEM_HAS_CPU = 2,
	KES_ITEM_HAS_WAKER = 4,
	KES_ITEM_HAS_VALUE = 128,
};

/** A number from names.h. */
typedef uint64_t kes_name;

struct kes_item {
	uint64_t from, to;
	uint64_t busy_ns;  // of a single item, this is all of its time or none
	uint64_t others;   // how many more items it stands for
	uint32_t flags;    // of any of them

	// These are of the longest.
	uint32_t parts;
	uint64_t longest_ns;  // set only if there are others
	kes_name name;
	uint32_t pid, cpu, stack;

	union {
		struct {
			uint32_t pid, cpu, stack;
			kes_name name;
			uint64_t time;
		} waker;  // only a single item has one
		struct {
			double last, min, max;
		} value;
	};
};

static inline uint64_t kes_item_longest_ns(const struct kes_item *item)
{
	return item->others ? item->longest_ns : item->to - item->from;
}

/** Makes @sum stand for @next too, which follows it. Of equally long items, the first error is shown. */
static inline void kes_item_merge(struct kes_item *sum, const struct kes_item *next)
{
	const uint64_t next_ns = kes_item_longest_ns(next);
	sum->longest_ns = kes_item_longest_ns(sum);
	if (next_ns > sum->longest_ns ||
	    (next_ns == sum->longest_ns && next->flags & ~sum->flags & KES_ITEM_ERROR)) {
		sum->longest_ns = next_ns;
		sum->parts = next->parts;
		sum->name = next->name;
		sum->pid = next->pid;
		sum->cpu = next->cpu;
		sum->stack = next->stack;
	}
	sum->parts &= ~(uint32_t)KES_ITEM_HAS_WAKER;
	sum->to = next->to;
	sum->busy_ns += next->busy_ns;
	sum->others += next->others + 1;
	sum->flags |= next->flags;
	if (!(next->parts & KES_ITEM_HAS_VALUE))
		return;
	sum->value.last = next->value.last;
	sum->value.min = next->value.min < sum->value.min ? next->value.min : sum->value.min;
	sum->value.max = next->value.max > sum->value.max ? next->value.max : sum->value.max;
}

/* These return where the bytes end. Times count from @base, which is no later than the item. */
uint8_t *kes_item_encode(uint8_t *at, const struct kes_item *item, uint64_t base);
const uint8_t *kes_item_decode(const uint8_t *at, uint64_t base, struct kes_item *out);

/** Reads a varint of the index's own bytes, which need no checks. */
static inline uint64_t kes_varint_load(const uint8_t **at)
{
	uint64_t value = *(*at)++;
	if (value < 0x80)
		return value;
	value &= 0x7f;
	for (uint32_t shift = 7;; shift += 7) {
		const uint64_t byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}
