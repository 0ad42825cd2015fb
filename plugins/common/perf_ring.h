/* One perf event on one CPU, and the ring that the kernel writes its records into. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

struct kes_perf_ring {
	int fd;
	uint32_t cpu;
	struct perf_event_mmap_page *page;
	const uint8_t *data;
	size_t size;            // of the data: a power of two
	uint64_t full_at;       // the position from which the ring was too full to be sure of; 0 for none
	size_t largest_record;  // its owner may set this, if it must also notice the loss of a sample
};

/** Opens the event for every task of @cpu, or for the calling thread alone if @cpu is negative. As open(). */
int kes_perf_event_open(const struct perf_event_attr *attributes, int32_t cpu);

/**
 * The same, with a ring, which has at least one page. Returns 0 or -errno; -ENODEV if the CPU is offline.
 */
int kes_perf_ring_open(struct kes_perf_ring *ring, const struct perf_event_attr *attributes, int32_t cpu,
		       size_t size);

/** Opens the event for the thread @pid, or with 0 the calling one, while it runs on @cpu. As open(). */
int kes_perf_event_open_for(const struct perf_event_attr *attributes, int32_t pid, int32_t cpu);

/** Gives the open event @fd a ring, which then owns it. It is closed after a failure. Returns 0 or -errno. */
int kes_perf_ring_map(struct kes_perf_ring *ring, int fd, int32_t cpu, size_t size);

typedef uint32_t __attribute__((may_alias)) kes_position_half;

/**
 * A half of the ring's head or tail. The low ones alone say how full it is, so only they are shared
 * atomically: 32-bit MIPS cannot do that with 64 bits.
 */
static inline kes_position_half *kes_perf_position_half(__u64 *position, bool is_high)
{
	return (kes_position_half *)position + (is_high != KES_HOST_BIG_ENDIAN);
}

/** How many bytes have yet to be read. */
static inline size_t kes_perf_ring_used(const struct kes_perf_ring *ring)
{
	return __atomic_load_n(kes_perf_position_half(&ring->page->data_head, false), __ATOMIC_ACQUIRE) -
	       (uint32_t)ring->page->data_tail;
}

/** Where in the data the oldest record's byte @offset lies. */
static inline size_t kes_perf_ring_place(const struct kes_perf_ring *ring, size_t offset)
{
	return (size_t)(ring->page->data_tail + offset) & (ring->size - 1);
}

/** Copies @size bytes, from @offset into the oldest record. */
void kes_perf_ring_copy(const struct kes_perf_ring *ring, size_t offset, void *target, size_t size);

/** The 8 bytes at @offset into the oldest record. They wrap only after a record whose size is no multiple
 * of 8. */
static inline uint64_t kes_perf_ring_word(const struct kes_perf_ring *ring, size_t offset)
{
	const size_t start = kes_perf_ring_place(ring, offset);
	uint8_t wrapped[8];
	if (start <= ring->size - sizeof(wrapped))
		return kes_load(ring->data + start, sizeof(wrapped), KES_HOST_BIG_ENDIAN);
	kes_perf_ring_copy(ring, offset, wrapped, sizeof(wrapped));
	return kes_load(wrapped, sizeof(wrapped), KES_HOST_BIG_ENDIAN);
}

/** The oldest record's header. False when the ring is empty. */
static inline bool kes_perf_ring_peek(const struct kes_perf_ring *ring, struct perf_event_header *header)
{
	if (!kes_perf_ring_used(ring))
		return false;
	const uint64_t word = kes_perf_ring_word(ring, 0);
	memcpy(header, &word, sizeof(*header));
	return header->size >= sizeof(*header);
}

/** The time at the end of the oldest record. A sample has it there only if it has no later field. */
uint64_t kes_perf_ring_trailing_time(const struct kes_perf_ring *ring,
				     const struct perf_event_header *header);

/**
 * A cursor over the oldest record, past its header. One that wraps around the ring's end is copied into
 * @spare, as far as it fits @capacity.
 */
struct kes_cursor kes_perf_ring_body(const struct kes_perf_ring *ring, const struct perf_event_header *header,
				     uint8_t *spare, size_t capacity);

/**
 * Gives the oldest record's room back to the kernel. Returns true if the ring was so full after that record
 * that the kernel may have dropped a fork, a name or a mapping. The kernel's own report of a loss says
 * neither what was lost nor since when, and waits for the CPU's next record, which may never come.
 */
bool kes_perf_ring_consume(struct kes_perf_ring *ring, const struct perf_event_header *header);

void kes_perf_ring_close(struct kes_perf_ring *ring);
