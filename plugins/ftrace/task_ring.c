#include "ftrace/task_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cursor.h"
#include "base/scope.h"

enum {
	// A process takes about 120 bytes from fork to exit.
	RING_BYTES = 64 << 10,
	RECORD_MAX = 128,
};

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t ring_size(void)
{
	const size_t page = page_size();
	return KES_MAX(page, (size_t)RING_BYTES);
}

int kes_task_ring_open(struct kes_task_ring *ring, uint32_t cpu, int32_t clock_id)
{
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER3,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.comm = 1,
		.task = 1,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = RING_BYTES / 4,
		.use_clockid = clock_id >= 0,
		.clockid = KES_MAX(clock_id, 0),
	};
	KES_AUTO(fd)
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *mapping =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, page_size() + ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return errno ? -errno : -EIO;
	*ring = (struct kes_task_ring){ kes_take_fd(&fd), mapping };
	return 0;
}

/* A record may wrap around the end of the ring. */
static void copy_out(const struct kes_task_ring *ring, uint64_t position, uint8_t *target, size_t size)
{
	const uint8_t *data = (const uint8_t *)ring->page + page_size();
	const size_t start = (size_t)(position % ring_size()),
		     first_part = KES_MIN(size, ring_size() - start);
	memcpy(target, data + start, first_part);
	memcpy(target + first_part, data, size - first_part);
}

static bool decode(uint32_t type, struct kes_cursor cur, struct kes_task_change *change)
{
	*change = (struct kes_task_change){ .kind = KES_TASK_CHANGES_LOST };
	if (type == PERF_RECORD_COMM && cur.left >= 16) {
		change->kind = KES_TASK_NAMED;
		change->thread.tgid = kes_cursor_u32(&cur);
		change->thread.pid = kes_cursor_u32(&cur);
		kes_str_copy(change->thread.name, KES_COMM_SIZE, kes_cursor_str(&cur, cur.left - 8));
		change->time_ns = kes_cursor_u64(&cur);
	} else if (type == PERF_RECORD_FORK) {
		change->kind = KES_TASK_FORKED;
		change->thread.tgid = kes_cursor_u32(&cur);
		kes_cursor_u32(&cur);
		change->thread.pid = kes_cursor_u32(&cur);
		change->parent = kes_cursor_u32(&cur);
		change->time_ns = kes_cursor_u64(&cur);
	} else if (type != PERF_RECORD_LOST) {
		return false;
	}
	return !cur.overrun;
}

bool kes_task_ring_next(struct kes_task_ring *ring, struct kes_task_change *change)
{
	for (;;) {
		const uint64_t tail = ring->page->data_tail;
		if (tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
			return false;
		uint8_t bytes[RECORD_MAX];
		copy_out(ring, tail, bytes, sizeof(bytes));
		struct kes_cursor cur = { bytes, sizeof(bytes), KES_HOST_BIG_ENDIAN, false };
		const uint32_t type = kes_cursor_u32(&cur);
		kes_cursor_u16(&cur);
		const size_t size = kes_cursor_u16(&cur);
		if (size < sizeof(struct perf_event_header))
			return false;
		__atomic_store_n(&ring->page->data_tail, tail + size, __ATOMIC_RELEASE);
		cur.left = KES_MIN(cur.left, size - sizeof(struct perf_event_header));
		if (decode(type, cur, change))
			return true;
	}
}

void kes_task_ring_close(struct kes_task_ring *ring)
{
	munmap(ring->page, page_size() + ring_size());
	kes_close(&ring->fd);
}
