#include "heap/ring/ring_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/scope.h"
#include "sampling/sampler.h"

enum {
	INTERVAL_BYTES_MAX = 1 << 30,
	BUFFER_KB_MIN = 256,
	BUFFER_KB_MAX = 256 << 10,
	// How many samples can be live at once. Each takes 8 bytes of the program's address space.
	BLOCKS_MIN = 1 << 18,
	BLOCKS_MAX = 1 << 22,
	WAKER_STACK_BYTES = 256 << 10,
	// Where caches alias, as on many MIPS, the kernel maps a shared file only at a multiple of up to
	// this.
	SHARED_ALIGNMENT = 256 << 10,
};

#define COVERED_HEAP_BYTES (UINT64_C(8) << 30)

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t frees_offset(const struct kes_ring_files *files)
{
	return KES_HOOK_RING_OFFSET + sizeof(struct kes_hook_ring) + ((size_t)1 << files->data_shift);
}

static int check_sizes(struct kes_ring_sizes sizes, struct kes_error *err)
{
	const uint32_t most_kb = (uint32_t)KES_MIN(kes_memory_available_kb() / 8, (uint64_t)BUFFER_KB_MAX);
	if (!sizes.interval_bytes || sizes.interval_bytes > INTERVAL_BYTES_MAX)
		return kes_fail(err, -EINVAL, "interval_bytes must be from 1 to %d", INTERVAL_BYTES_MAX);
	if (!sizes.stack_kb || sizes.stack_kb > KES_STACK_KB_MAX)
		return kes_fail(err, -EINVAL, "stack_size_kb must be from 1 to %u", KES_STACK_KB_MAX);
	if (sizes.buffer_kb < BUFFER_KB_MIN || sizes.buffer_kb > KES_MAX(most_kb, 1024U))
		return kes_fail(err, -EINVAL, "buffer_size_kb must be from %d to %u on this device",
				BUFFER_KB_MIN, KES_MAX(most_kb, 1024U));
	return 0;
}

int kes_ring_files_open(struct kes_ring_files *files, struct kes_ring_sizes sizes, int32_t clock,
			struct kes_error *err)
{
	*files = (struct kes_ring_files){ .wakeups = -1, .stack_bytes = sizes.stack_kb << 10 };
	KES_TRY(check_sizes(sizes, err));
	while (1U << files->data_shift < sizes.buffer_kb << 10)
		files->data_shift++;
	const uint64_t blocks = COVERED_HEAP_BYTES / sizes.interval_bytes;
	files->block_count = (uint32_t)KES_MAX(KES_MIN(blocks, (uint64_t)BLOCKS_MAX), (uint64_t)BLOCKS_MIN);
	const size_t bytes = frees_offset(files) + files->block_count * sizeof(struct kes_hook_free);
	files->order = (struct kes_hook_order){ sizes.interval_bytes,
						(uint32_t)((bytes + page_bytes() - 1) & -page_bytes()),
						(uint32_t)getpid(), clock };
	files->wakeups = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (files->wakeups < 0)
		return kes_fail_errno(err, "make an eventfd, which needs CONFIG_EVENTFD");
	files->held.list.next = &files->held.list;
	files->held.futex_offset =
		(long)(page_bytes() + KES_HOOK_RING_OFFSET + offsetof(struct kes_hook_ring, worker));
	return syscall(SYS_set_robust_list, &files->held, sizeof(files->held)) < 0
		       ? kes_fail_errno(err, "set up robust futexes, which need CONFIG_FUTEX")
		       : 0;
}

void kes_ring_files_close(struct kes_ring_files *files)
{
	if (files->held.list.next)
		syscall(SYS_set_robust_list, NULL, sizeof(files->held));
	kes_close(&files->wakeups);
}

uint32_t kes_ring_new_token(void)
{
	const uint64_t mixed =
		(kes_clock_ns(CLOCK_MONOTONIC) ^ (uint64_t)getpid() << 40) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(mixed >> 32) | 2;
}

/* A hook has no descriptor, so it wakes a futex. This thread passes that on to the worker's poll(). */
static void *pass_on_wakeups(void *context)
{
	const struct kes_ring_file *file = context;
	for (uint32_t seen = 0; !__atomic_load_n(&file->is_closing, __ATOMIC_SEQ_CST);) {
		syscall(SYS_futex, &file->ring->wakeups, FUTEX_WAIT, (int32_t)seen, NULL);
		seen = __atomic_load_n(&file->ring->wakeups, __ATOMIC_SEQ_CST);
		eventfd_write(file->files->wakeups, 1);
	}
	return NULL;
}

static int start_waker(struct kes_ring_file *file)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WAKER_STACK_BYTES);
	const int result = pthread_create(&file->waker, &attributes, pass_on_wakeups, file);
	pthread_attr_destroy(&attributes);
	return -result;
}

/* The file never shrinks: a process may still have an earlier ring in it mapped, and would get SIGBUS. */
bool kes_ring_file_reserve_blocks(struct kes_ring_file *file, size_t count)
{
	if (count <= file->backed_blocks)
		return true;
	const size_t blocks = KES_MIN(2 * count, (size_t)file->files->block_count);
	const size_t bytes = frees_offset(file->files) + blocks * sizeof(struct kes_hook_free);
	struct stat status;
	if (count > blocks || fstat(file->fd, &status) < 0 ||
	    ((size_t)status.st_size < bytes && ftruncate(file->fd, (off_t)bytes) < 0))
		return false;
	file->backed_blocks = blocks;
	return true;
}

/* With room to align the file, and for a page before it. */
static size_t reserved_bytes(const struct kes_ring_file *file)
{
	return SHARED_ALIGNMENT + file->files->order.file_bytes;
}

static int map_file(struct kes_ring_file *file, int fd)
{
	const size_t bytes = file->files->order.file_bytes;
	if ((file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    !kes_ring_file_reserve_blocks(file, KES_HOOK_SLOTS + 1))
		return -errno;
	char *start = mmap(NULL, reserved_bytes(file), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		return -errno;
	char *shared = mmap(start + (SHARED_ALIGNMENT - (uintptr_t)start % SHARED_ALIGNMENT), bytes,
			    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
	if (shared == MAP_FAILED) {
		munmap(start, reserved_bytes(file));
		return -ENOMEM;
	}
	file->reserved = start;
	file->link = (struct robust_list *)(shared - page_bytes());
	file->control = (struct kes_hook_control *)shared;
	file->ring = (struct kes_hook_ring *)(shared + KES_HOOK_RING_OFFSET);
	file->data = (const uint8_t *)(file->ring + 1);
	file->frees = (struct kes_hook_free *)(shared + frees_offset(file->files));
	return 0;
}

static void unmap_file(const struct kes_ring_file *file)
{
	const size_t bytes = file->files->order.file_bytes;
	madvise(file->ring, bytes - KES_HOOK_RING_OFFSET, MADV_REMOVE);
	munmap(file->reserved, reserved_bytes(file));
}

/* The data is touched here, so that a lack of memory strikes the worker and not the program. */
static void format_ring(const struct kes_ring_file *file)
{
	const struct kes_ring_files *files = file->files;
	struct kes_hook_ring *ring = file->ring;
	__atomic_store_n(&ring->worker, 0, __ATOMIC_SEQ_CST);
	memset(ring, 0, frees_offset(files) - KES_HOOK_RING_OFFSET);
	ring->token = file->token;
	ring->version = KES_HOOK_VERSION;
	ring->stack_bytes = files->stack_bytes;
	ring->order = files->order;
	ring->data_shift = files->data_shift;
	ring->block_count = files->block_count;
	for (uint32_t i = 0; i < KES_HOOK_SLOTS; i++)
		ring->slots[i] =
			(struct kes_hook_slot){ .state = kes_slot_state(KES_SLOT_EMPTY, i), .block = i + 1 };
}

int kes_ring_file_open(struct kes_ring_files *files, int fd, uint32_t token, struct kes_ring_file *out,
		       struct kes_error *err)
{
	*out = (struct kes_ring_file){ .files = files, .token = token };
	int result = map_file(out, fd);
	if (result == 0) {
		format_ring(out);
		if ((result = start_waker(out)) < 0)
			unmap_file(out);
	}
	if (result < 0) {
		kes_close(&out->fd);
		return kes_fail(err, result, "make a buffer for the hook: %s", strerror(-result));
	}
	out->link->next = files->held.list.next;
	__atomic_store_n(&files->held.list.next, out->link, __ATOMIC_SEQ_CST);
	__atomic_store_n(&out->ring->worker, (uint32_t)syscall(SYS_gettid), __ATOMIC_SEQ_CST);
	return 0;
}

void kes_ring_file_wake_writers(const struct kes_ring_file *file)
{
	if (__atomic_exchange_n(&file->ring->has_waiters, 0, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &file->ring->tail_slot, FUTEX_WAKE, INT_MAX, NULL);
}

void kes_ring_file_close(struct kes_ring_file *file)
{
	__atomic_store_n(&file->ring->worker, 0, __ATOMIC_SEQ_CST);
	kes_ring_file_wake_writers(file);
	__atomic_store_n(&file->is_closing, true, __ATOMIC_SEQ_CST);
	__atomic_fetch_add(&file->ring->wakeups, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &file->ring->wakeups, FUTEX_WAKE, INT_MAX, NULL);
	pthread_join(file->waker, NULL);
	struct robust_list *before = &file->files->held.list;
	while (before->next != file->link)
		before = before->next;
	__atomic_store_n(&before->next, file->link->next, __ATOMIC_SEQ_CST);
	unmap_file(file);
	kes_close(&file->fd);
}
