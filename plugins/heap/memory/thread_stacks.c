#include "heap/memory/thread_stacks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/map.h"
#include "base/scope.h"

enum {
	// The C library's block for the thread lies at the top, and its thread-local variables may lie above.
	THREAD_BLOCK_BYTES = 2048,
	THREAD_LOCAL_BYTES_MAX = 64 << 10,
	USUAL_STACK_BYTES_MAX = 8 << 20,
	GUARD_BYTES_MAX = 1 << 20,
	ARM64_GUARD_BYTES = 64 << 10,
	// glibc's arenas start at multiples of this, and each ends in an inaccessible part.
	ARENA_ALIGNMENT = 1 << 20,
	SCAN_WORDS = 1024,
	TID_DISTANCE_WORDS = 16,
};

/* glibc gives the kernel an address in each thread's block. */
static uint64_t robust_list_of(uint32_t tid)
{
	void *head = NULL;
	size_t size;
	return syscall(SYS_get_robust_list, (long)tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

/* 0 while the thread runs. The file ends with the stack pointer and the program counter. */
static uint64_t stack_pointer_of(int folder, uint32_t tid)
{
	char path[48], text[256];
	snprintf(path, sizeof(path), "task/%u/syscall", tid);
	if (kes_file_read_line(folder, path, text, sizeof(text)) < 0)
		return 0;
	struct kes_str before = { 0 }, last = { 0 };
	for (struct kes_str rest = kes_str_of(text), word; (word = kes_str_word(&rest)).size; last = word)
		before = last;
	uint64_t pointer;
	return before.size && kes_str_to_u64(before, 0, &pointer) ? pointer : 0;
}

/*
 * musl's block holds its own address, and the tid soon after. So does glibc's. Only the low halves of
 * addresses are compared, which serves both sizes of word and both byte orders.
 */
static uint64_t find_thread_block(int folder, uint32_t tid, uint64_t stack_pointer)
{
	KES_AUTO(fd) int memory = openat(folder, "mem", O_RDONLY | O_CLOEXEC);
	uint32_t words[SCAN_WORDS];
	uint64_t last_self = 0, last_tid = 0, at = stack_pointer & ~UINT64_C(3);
	while (memory >= 0 && at - stack_pointer + 4 < USUAL_STACK_BYTES_MAX) {
		const int64_t got = kes_fd_read_at(memory, at, (uint8_t *)words, sizeof(words));
		if (got < (int64_t)sizeof(*words))
			break;
		for (size_t i = 0; i < (size_t)got / sizeof(*words); i++, at += sizeof(*words)) {
			if (words[i] == (uint32_t)at || words[i] == (uint32_t)(at & ~UINT64_C(7)))
				last_self = at;
			if (words[i] == tid)
				last_tid = at;
			if (last_self && last_tid &&
			    at - KES_MIN(last_self, last_tid) <= TID_DISTANCE_WORDS * sizeof(*words))
				return at;
		}
	}
	return 0;
}

static void find_top(struct kes_stack_top *thread, int folder)
{
	if (thread->top || thread->was_scanned || (thread->top = robust_list_of(thread->tid)))
		return;
	const uint64_t pointer = stack_pointer_of(folder, thread->tid);
	thread->was_scanned = pointer;
	const uint64_t block = pointer ? find_thread_block(folder, thread->tid, pointer) : 0;
	thread->top = block ? block : pointer;
}

static int by_top(const void *left, const void *right)
{
	const struct kes_stack_top *a = left, *b = right;
	return KES_COMPARE(a->top, b->top);
}

bool kes_thread_stacks_update(struct kes_thread_stacks *stacks, int folder, uint32_t pid)
{
	KES_AUTO(map) struct kes_map known = { 0 };
	for (size_t i = 0; i < stacks->threads.count; i++)
		if (!kes_map_put(&known, stacks->threads.at[i].tid, i))
			return false;
	KES_AUTO(strings) struct kes_strings names = { 0 };
	const int listed = kes_dir_list(folder, "task", KES_DIR_ALL, &names, &(struct kes_error){ 0 });
	struct kes_thread_stacks next = { .largest_bytes = stacks->largest_bytes };
	if (listed == -ENOMEM || !KES_VEC_RESERVE(&next.threads, names.count))
		return false;
	for (size_t i = 0; i < names.count; i++) {
		uint64_t tid;
		size_t index;
		if (!kes_str_to_u64(kes_str_of(names.at[i]), 10, &tid) || tid == pid)
			continue;
		struct kes_stack_top *thread = &next.threads.at[next.threads.count++];
		*thread = kes_map_get(&known, tid, &index) ? stacks->threads.at[index]
							   : (struct kes_stack_top){ .tid = (uint32_t)tid };
		find_top(thread, folder);
	}
	KES_VEC_SORT(&next.threads, by_top);
	kes_thread_stacks_free(stacks);
	*stacks = next;
	return true;
}

static uint64_t round_up(uint64_t size, uint64_t page_bytes)
{
	return (size + page_bytes - 1) / page_bytes * page_bytes;
}

uint64_t kes_thread_stacks_size_in(struct kes_thread_stacks *stacks, struct kes_memory_range mapping,
				   uint64_t guard_bytes, bool is_marked)
{
	const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE), whole = mapping.end - mapping.start;
	const size_t below =
		KES_VEC_COUNT_LEADING(&stacks->threads, i, stacks->threads.at[i].top < mapping.end);
	const uint64_t top = below ? stacks->threads.at[below - 1].top : 0;
	if (top >= mapping.start && (is_marked || (guard_bytes && guard_bytes <= GUARD_BYTES_MAX))) {
		uint64_t size = round_up(top - mapping.start + THREAD_BLOCK_BYTES, page_bytes);
		if (size + KES_MIN(size / 16, (uint64_t)THREAD_LOCAL_BYTES_MAX) >= whole)
			size = whole;
		stacks->largest_bytes = KES_MAX(stacks->largest_bytes, size);
		return size;
	}
	// Its thread has ended and was not joined, or is running, or the C library keeps it for the next one.
	if ((guard_bytes != page_bytes && guard_bytes != ARM64_GUARD_BYTES) ||
	    (mapping.start % ARENA_ALIGNMENT == 0 && !is_marked))
		return 0;
	return KES_MIN(whole, stacks->largest_bytes && !is_marked
				      ? stacks->largest_bytes
				      : (uint64_t)USUAL_STACK_BYTES_MAX + THREAD_LOCAL_BYTES_MAX);
}

void kes_thread_stacks_free(struct kes_thread_stacks *stacks)
{
	KES_VEC_FREE(&stacks->threads);
}
