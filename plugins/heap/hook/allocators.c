/*
 * The malloc family. While the hook is dormant, each entry only tests one word and jumps on. The rest is kept
 * out of line, so that this needs no frame.
 */
#include <errno.h>

#include "heap/hook/hook.h"

/* Some take three words, whatever they use, so that they can jump on without setting a register. */
uintptr_t kes_malloc(uintptr_t size, uintptr_t second, uintptr_t third) KES_REPLACES("malloc");
uintptr_t kes_calloc(uintptr_t count, uintptr_t size, uintptr_t third) KES_REPLACES("calloc");
uintptr_t kes_realloc(uintptr_t old, uintptr_t size, uintptr_t third) KES_REPLACES("realloc");
uintptr_t kes_reallocarray(uintptr_t old, uintptr_t count, uintptr_t size) KES_REPLACES("reallocarray");
uintptr_t kes_memalign(uintptr_t alignment, uintptr_t size) KES_REPLACES("memalign");
uintptr_t kes_aligned_alloc(uintptr_t alignment, uintptr_t size) KES_REPLACES("aligned_alloc");
int kes_posix_memalign(uintptr_t *out, uintptr_t alignment, uintptr_t size) KES_REPLACES("posix_memalign");
uintptr_t kes_valloc(uintptr_t size) KES_REPLACES("valloc");
uintptr_t kes_pvalloc(uintptr_t size) KES_REPLACES("pvalloc");
uintptr_t kes_free(uintptr_t block, uintptr_t second, uintptr_t third) KES_REPLACES("free");
uintptr_t kes_free_sized(uintptr_t block) KES_REPLACES("free_sized");
uintptr_t kes_free_aligned_sized(uintptr_t block) KES_REPLACES("free_aligned_sized");

static uintptr_t fail_for_memory(void)
{
	if (kes_hook.libc.errno_location)
		*kes_hook.libc.errno_location() = ENOMEM;
	return 0;
}

/* *@next is read only once the hook has started. The C library may lack that function. */
KES_OUT_OF_LINE uintptr_t allocate(uintptr_t first, uintptr_t second, uintptr_t size,
				   const kes_hook_function *next, uintptr_t caller)
{
	const bool counts = kes_hook_begin_call();
	const uintptr_t block = KES_LIKELY(*next) ? (*next)(first, second, 0) : fail_for_memory();
	return counts ? kes_hook_end_call(block, size, caller) : block;
}

uintptr_t kes_malloc(uintptr_t size, uintptr_t second, uintptr_t third)
{
	if (kes_hook_is_dormant())
		return kes_hook.next.malloc(size, second, third);
	return allocate(size, second, size, &kes_hook.next.malloc, KES_CALLER);
}

uintptr_t kes_calloc(uintptr_t count, uintptr_t size, uintptr_t third)
{
	if (kes_hook_is_dormant())
		return kes_hook.next.calloc(count, size, third);
	return allocate(count, size, count * size, &kes_hook.next.calloc, KES_CALLER);
}

uintptr_t kes_memalign(uintptr_t alignment, uintptr_t size)
{
	return allocate(alignment, size, size, &kes_hook.next.memalign, KES_CALLER);
}

uintptr_t kes_aligned_alloc(uintptr_t alignment, uintptr_t size)
{
	return allocate(alignment, size, size, &kes_hook.next.aligned_alloc, KES_CALLER);
}

uintptr_t kes_valloc(uintptr_t size)
{
	return allocate(size, 0, size, &kes_hook.next.valloc, KES_CALLER);
}

uintptr_t kes_pvalloc(uintptr_t size)
{
	return allocate(size, 0, size, &kes_hook.next.pvalloc, KES_CALLER);
}

int kes_posix_memalign(uintptr_t *out, uintptr_t alignment, uintptr_t size)
{
	const bool counts = kes_hook_token() && kes_hook_begin_call();
	const int result = (int)kes_hook.next.posix_memalign((uintptr_t)out, alignment, size);
	if (counts)
		kes_hook_end_call(result ? 0 : *out, size, KES_CALLER);
	return result;
}

/* It counts as a free and an allocation. A null result for the size 0 means that the block was freed. */
KES_OUT_OF_LINE uintptr_t reallocate(uintptr_t old, uintptr_t size, uintptr_t caller)
{
	const bool counts = kes_hook_begin_call();
	const struct kes_hook_taken taken =
		old && kes_hook_may_be_sampled(old) ? kes_hook_take(old) : (struct kes_hook_taken){ 0 };
	const uintptr_t block = kes_hook.next.realloc(old, size, 0);
	if (taken.block)
		kes_hook_settle(taken, block || !size ? 0 : old);
	return counts ? kes_hook_end_call(block, size, caller) : block;
}

uintptr_t kes_realloc(uintptr_t old, uintptr_t size, uintptr_t third)
{
	if (kes_hook_is_dormant())
		return kes_hook.next.realloc(old, size, third);
	return reallocate(old, size, KES_CALLER);
}

/* By way of the loader's realloc(), as the C library does it: the program may have one of its own. */
uintptr_t kes_reallocarray(uintptr_t old, uintptr_t count, uintptr_t size)
{
	static const volatile kes_hook_function first_realloc = kes_realloc;
	uintptr_t bytes;
	return __builtin_mul_overflow(count, size, &bytes) ? fail_for_memory() : first_realloc(old, bytes, 0);
}

KES_OUT_OF_LINE uintptr_t release(uintptr_t block)
{
	if (kes_hook_is_ready() && block && kes_hook_may_be_sampled(block))
		kes_hook_write_free(block);
	return kes_hook.next.free(block, 0, 0);
}

uintptr_t kes_free(uintptr_t block, uintptr_t second, uintptr_t third)
{
	if (kes_hook_is_dormant() || KES_LIKELY(kes_hook.has_started && !kes_hook_may_be_sampled(block)))
		return kes_hook.next.free(block, second, third);
	return release(block);
}

/* C23's sized frees may do without their further arguments. */
uintptr_t kes_free_sized(uintptr_t block)
{
	static const volatile kes_hook_function first_free = kes_free;
	return first_free(block, 0, 0);
}

uintptr_t kes_free_aligned_sized(uintptr_t block)
{
	return kes_free_sized(block);
}
