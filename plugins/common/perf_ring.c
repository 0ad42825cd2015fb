#include "common/perf_ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scope.h"

enum {
	// A mapping with the longest path, after the report of a loss.
	RECORD_BYTES_MAX = 4096 + 256
};

int kes_perf_event_open_for(const struct perf_event_attr *attributes, int32_t pid, int32_t cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int kes_perf_event_open(const struct perf_event_attr *attributes, int32_t cpu)
{
	return kes_perf_event_open_for(attributes, cpu < 0 ? 0 : -1, cpu);
}

int kes_perf_ring_map(struct kes_perf_ring *ring, int fd, int32_t cpu, size_t size)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size = KES_MAX(size, page);
	// Otherwise the reader would take a page fault for each page, which costs as much as unwinding a
	// stack.
	void *mapping =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (mapping == MAP_FAILED) {
		kes_close(&fd);
		return errno ? -errno : -EIO;
	}
	*ring = (struct kes_perf_ring){ .fd = fd,
					.cpu = (uint32_t)cpu,
					.page = mapping,
					.data = (uint8_t *)mapping + page,
					.size = size };
	return 0;
}

int kes_perf_ring_open(struct kes_perf_ring *ring, const struct perf_event_attr *attributes, int32_t cpu,
		       size_t size)
{
	return kes_perf_ring_map(ring, kes_perf_event_open(attributes, cpu), cpu, size);
}

void kes_perf_ring_copy(const struct kes_perf_ring *ring, size_t offset, void *target, size_t size)
{
	const size_t start = kes_perf_ring_place(ring, offset),
		     first_part = KES_MIN(size, ring->size - start);
	memcpy(target, ring->data + start, first_part);
	memcpy((uint8_t *)target + first_part, ring->data, size - first_part);
}

uint64_t kes_perf_ring_trailing_time(const struct kes_perf_ring *ring, const struct perf_event_header *header)
{
	return kes_perf_ring_word(ring, header->size - sizeof(uint64_t));
}

struct kes_cursor kes_perf_ring_body(const struct kes_perf_ring *ring, const struct perf_event_header *header,
				     uint8_t *spare, size_t capacity)
{
	const size_t start = kes_perf_ring_place(ring, sizeof(*header)),
		     size = header->size - sizeof(*header);
	if (size <= ring->size - start)
		return (struct kes_cursor){ ring->data + start, size, KES_HOST_BIG_ENDIAN, false };
	kes_perf_ring_copy(ring, sizeof(*header), spare, KES_MIN(size, capacity));
	return (struct kes_cursor){ spare, KES_MIN(size, capacity), KES_HOST_BIG_ENDIAN, false };
}

bool kes_perf_ring_consume(struct kes_perf_ring *ring, const struct perf_event_header *header)
{
	const uint64_t tail = ring->page->data_tail;
	const size_t safe_bytes =
		ring->size - (ring->largest_record ? ring->largest_record
						   : KES_MIN(ring->size / 16, (size_t)RECORD_BYTES_MAX));
	const uint64_t next = tail + header->size;
	*kes_perf_position_half(&ring->page->data_tail, true) = (uint32_t)(next >> 32);
	__atomic_store_n(kes_perf_position_half(&ring->page->data_tail, false), (uint32_t)next,
			 __ATOMIC_SEQ_CST);
	// Only this frees room, so the ring is never fuller than it is just before a call.
	if (!ring->full_at && kes_perf_ring_used(ring) + header->size > safe_bytes)
		ring->full_at = tail + safe_bytes;
	if (!ring->full_at || next < ring->full_at)
		return false;
	ring->full_at = 0;
	return true;
}

void kes_perf_ring_close(struct kes_perf_ring *ring)
{
	munmap(ring->page, (size_t)(ring->data - (const uint8_t *)ring->page) + ring->size);
	kes_close(&ring->fd);
}
