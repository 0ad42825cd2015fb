/*
 * The parts of the hook, which is preloaded into the user's program. It links with no C library, so one build
 * serves glibc and musl. It has no lock of its own and never allocates, so that threads, forks and signal
 * handlers cannot make it wait. Unlike the rest of kestrace it has globals, since malloc() takes no context.
 */
#pragma once

#include <stddef.h>

#include "heap/hook/protocol.h"

#pragma GCC visibility push(hidden)

#define KES_SMALLEST_PAGE 4096u

#define KES_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KES_INLINE static inline __attribute__((always_inline))
#define KES_OUT_OF_LINE static __attribute__((noinline))

/** Ends the declaration of a function that takes the place of the C library's @name. */
#define KES_REPLACES(name) __asm__(name) __attribute__((visibility("default")))

/* lookup.c: symbols of the loaded objects. */

/** A function that takes and returns words. */
typedef uintptr_t (*kes_hook_function)(uintptr_t, uintptr_t, uintptr_t);

/** The file offset follows @fd in one or two words, depending on the C library, and perhaps after a gap. */
typedef void *(*kes_hook_mmap_function)(void *address, size_t size, int protection, int flags, int fd,
					uintptr_t, uintptr_t, uintptr_t);

struct kes_hook_symbol {
	uintptr_t address;     // 0 if there is none
	uintptr_t start, end;  // of its object
	bool is_shadowed;      // an object before the hook has it too
};

/** The definition that the program would have got without the hook. */
struct kes_hook_symbol kes_hook_find_next(const char *name);

/** What the hook uses of the C library itself, past any other library that wraps it. */
struct kes_hook_libc {
	int *(*errno_location)(void);
	long (*syscall)(long number, ...);
	int (*clock_gettime)(int clock, long time[2]);
	unsigned long (*getauxval)(unsigned long key);
	kes_hook_mmap_function mmap;
	int (*register_atfork)(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			       void *object);
};

/** False if the C library lacks any of them. */
bool kes_hook_find_libc(struct kes_hook_libc *out);

/* The state. */

/** A process's use of one ring. Other processes can write to that, so its sizes are checked and kept here. */
struct kes_hook_session {
	uint32_t token;
	struct kes_hook_ring *ring;
	size_t ring_bytes;  // that are mapped
	bool has_valid_sizes;
	struct kes_hook_order order;
	uint32_t stack_bytes, data_shift, block_count;
	uint32_t backed_blocks;  // so many are known to have their place within the file
	struct kes_hook_bucket
		*levels[KES_HOOK_LEVELS];  // of the table of sampled blocks; each is mapped when it is needed
	struct kes_hook_session *next_retired;
};

struct kes_hook_next {
	kes_hook_function malloc, calloc, realloc, free;
	kes_hook_function memalign, aligned_alloc, posix_memalign, valloc, pvalloc;
	kes_hook_function munmap;
	kes_hook_mmap_function mmap,
		large_mmap;  // the second is mmap64, which some C libraries define as a macro
	void *(*mremap)(void *address, size_t old_size, size_t size, int flags, ...);
};

struct kes_hook {
	struct kes_hook_control *control;  // never null. Until the hook has started, its token is not 0
	struct kes_hook_next next;
	bool has_started;
	uintptr_t allocator_start, allocator_end;  // of the object that has the next malloc
	uintptr_t main_stack_top;
	struct kes_hook_libc libc;
};

extern struct kes_hook kes_hook;

struct kes_hook_thread {
	uintptr_t bytes_left;  // an allocation of so many is sampled
	uint32_t token;        // for which that was drawn
	bool is_inside;        // an allocating call, so that the calls which it makes do not count
	bool is_main;
	uint8_t thinning;
	uint64_t thinning_ns;  // when the ring last said so
	uint64_t random;
	uintptr_t stack_checked;  // its own stack reaches down this far; or 0
	bool has_whole_stack;     // and no further
};

extern __thread struct kes_hook_thread kes_hook_thread __attribute__((tls_model("initial-exec")));

KES_INLINE uint32_t kes_hook_token(void)
{
	return __atomic_load_n(&kes_hook.control->token, __ATOMIC_RELAXED);
}

KES_INLINE bool kes_hook_is_dormant(void)
{
	return KES_LIKELY(!kes_hook_token());
}

/** Whether the code at @address belongs to the library that has the next malloc(). */
KES_INLINE bool kes_hook_is_allocators(uintptr_t address)
{
	return address >= kes_hook.allocator_start && address < kes_hook.allocator_end;
}

/* start.c */

/** Finds the next functions. False if it is too early for more: the C library has not been set up yet. */
bool kes_hook_start(void);

/** Whether the call at hand may count. The next functions are known once this has returned. */
KES_INLINE bool kes_hook_is_ready(void)
{
	return KES_LIKELY(kes_hook.has_started) || kes_hook_start();
}

uint64_t kes_hook_now_ns(int clock);

/** Tells the worker of memory that is the hook's, at that place of the control page's list. */
KES_INLINE void kes_hook_note_own(size_t place, const void *start, size_t size)
{
	kes_hook.control->own[place].start = (uintptr_t)start;
	kes_hook.control->own[place].end = (uintptr_t)start + size;
}

/** Zeroed memory that the program does not know of. Null if there is none. */
void *kes_hook_map(size_t size);
void kes_hook_unmap(void *address, size_t size);

/* session.c */

struct kes_hook_visit {
	struct kes_hook_session *session;  // null if nothing is to be recorded
	int saved_errno;
	unsigned long saved_signals[16 / sizeof(long)];
};

/**
 * Between these two, the session stays mapped, and no signal handler runs on this thread. The first also
 * switches the hook on or off, if the worker has asked for that or is gone.
 */
void kes_hook_enter(struct kes_hook_visit *visit);
void kes_hook_leave(const struct kes_hook_visit *visit);

/** Uses the ring that the environment's @value names, if that is still there. */
void kes_hook_join_command(const char *value);

/** For a new child, which still has its parent's control page: changes to @own, and returns the token for
 * that. */
uint32_t kes_hook_inherit_session(struct kes_hook_control *own, bool may_keep_ring);

/* blocks.c: the addresses of the sampled blocks that are live. */

#define KES_HOOK_FILTER_BITS 14u

/** How many of them have each hash. */
extern uint32_t kes_hook_filter[1U << KES_HOOK_FILTER_BITS];

KES_INLINE uint32_t *kes_hook_filter_of(uintptr_t address)
{
	return &kes_hook_filter[(uint32_t)(address >> 3) * 0x9e3779b1U >> (32 - KES_HOOK_FILTER_BITS)];
}

KES_INLINE bool kes_hook_may_be_sampled(uintptr_t address)
{
	return __atomic_load_n(kes_hook_filter_of(address), __ATOMIC_RELAXED);
}

/** False when memory is out. */
bool kes_hook_blocks_add(struct kes_hook_session *session, uintptr_t address, uint32_t block);

/** Returns the block's number, or 0 if it is not there. */
uint32_t kes_hook_blocks_take(struct kes_hook_session *session, uintptr_t address);

/** No other thread may be using the session. */
void kes_hook_blocks_clear(struct kes_hook_session *session);

/* stack.c */

/** Whether the page of @address can be read now. It changes errno. */
bool kes_hook_is_readable(uintptr_t address);

struct kes_hook_stack {
	uintptr_t start;
	uint32_t size;
	bool is_cut;
	bool is_own;  // the thread's own stack, and not a coroutine's or a signal handler's
};

struct kes_hook_stack kes_hook_stack_measure(uintptr_t stack_pointer, uint32_t most_bytes);

/** Copies as much as can be read safely, and sets the size to that. */
void kes_hook_stack_copy(struct kes_hook_stack *stack, void *target);

/* ring_writer.c */

struct kes_hook_event {
	enum kes_hook_call call;
	uintptr_t address, size, old_address;
	uintptr_t caller;
	uint8_t thinning;
};

/** Sets the thread's thinning by how full the ring is, and by what the worker wants. */
void kes_hook_update_thinning(const struct kes_hook_session *session);

/** It waits for room only if every call is to be taken. */
void kes_hook_write(const struct kes_hook_event *event);

/** A sampled block that has been taken out of the table. */
struct kes_hook_taken {
	uint32_t block;  // 0 for none
	uint32_t token, pid;
};

/** Call it before the block is freed, since another thread may then get its address. */
void kes_hook_write_free(uintptr_t address);

/** The same in two steps, for a call that may fail. @address is 0 if the block was freed after all. */
struct kes_hook_taken kes_hook_take(uintptr_t address);
void kes_hook_settle(struct kes_hook_taken taken, uintptr_t address);

/* sampling.c */

/** For an allocation that has used up the thread's bytes, or is its first in a session. */
void kes_hook_sample(uintptr_t address, uintptr_t size, uintptr_t caller);

/** Writes an event that has a stack, unless it is thinned out. */
void kes_hook_write_thinned(struct kes_hook_event *event);

/* These bracket an allocating call. The second is needed only if the first returns true. */

KES_INLINE bool kes_hook_begin_call(void)
{
	if (!kes_hook_is_ready() || kes_hook_thread.is_inside)
		return false;
	return kes_hook_thread.is_inside = true;
}

KES_INLINE uintptr_t kes_hook_end_call(uintptr_t address, uintptr_t size, uintptr_t caller)
{
	struct kes_hook_thread *const thread = &kes_hook_thread;
	if (KES_LIKELY(address && size < thread->bytes_left && thread->token == kes_hook_token()))
		thread->bytes_left -= size;
	else if (address)
		kes_hook_sample(address, size, caller);
	thread->is_inside = false;
	return address;
}

#define KES_CALLER ((uintptr_t)__builtin_return_address(0))

#pragma GCC visibility pop
