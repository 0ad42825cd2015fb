/* Copies the running thread's stack, and never reads past its end. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "heap/hook/hook.h"

enum {
	OWN_STACK_BYTES_MAX = 64 << 20,
};

/* The kernel reads the set of signals before it finds that the operation is unknown. */
bool kes_hook_is_readable(uintptr_t address)
{
	return kes_hook.libc.syscall(SYS_rt_sigprocmask, -1L, address & -(uintptr_t)KES_SMALLEST_PAGE, NULL,
				     (long)(_NSIG / 8)) < 0 &&
	       *kes_hook.libc.errno_location() == EINVAL;
}

/* A thread's stack has a guard page at its bottom. Each page from @top down is tried once in its life. */
static bool is_above_guard(uintptr_t top, uintptr_t stack_pointer)
{
	struct kes_hook_thread *const thread = &kes_hook_thread;
	if (top - stack_pointer > OWN_STACK_BYTES_MAX)
		return false;
	if (!thread->stack_checked)
		thread->stack_checked = top & -(uintptr_t)KES_SMALLEST_PAGE;
	while (stack_pointer < thread->stack_checked && !thread->has_whole_stack) {
		thread->has_whole_stack = !kes_hook_is_readable(thread->stack_checked - KES_SMALLEST_PAGE);
		thread->stack_checked -= thread->has_whole_stack ? 0 : KES_SMALLEST_PAGE;
	}
	return stack_pointer >= thread->stack_checked;
}

/* A stack that the program has provided may lack the guard, and what lay below it may be gone by now. */
static bool is_still_readable(uintptr_t stack_pointer, uint32_t size)
{
	uintptr_t page = (stack_pointer | (KES_SMALLEST_PAGE - 1)) + 1;
	while (page - stack_pointer < size && kes_hook_is_readable(page))
		page += KES_SMALLEST_PAGE;
	return page - stack_pointer >= size;
}

struct kes_hook_stack kes_hook_stack_measure(uintptr_t stack_pointer, uint32_t most_bytes)
{
	if (!stack_pointer)
		return (struct kes_hook_stack){ .is_cut = true };
	// Any thread but the first has its thread-local variables at the top of its stack.
	const bool is_main = kes_hook_thread.is_main;
	const uintptr_t top = is_main ? kes_hook.main_stack_top : (uintptr_t)&kes_hook_thread;
	const uint32_t own_bytes =
		top - stack_pointer < most_bytes ? (uint32_t)(top - stack_pointer) : most_bytes;
	const bool is_own = is_above_guard(top, stack_pointer) &&
			    (is_main || is_still_readable(stack_pointer, own_bytes));
	const uint32_t size = is_own ? own_bytes : most_bytes;
	return (struct kes_hook_stack){ stack_pointer, size & -(uint32_t)sizeof(uintptr_t),
					!is_own || top - stack_pointer > most_bytes, is_own };
}

/* Not by memcpy(), which a sanitizer in the program would check. */
static void copy_words(void *target, uintptr_t from, uint32_t size)
{
	struct __attribute__((may_alias)) run {
		uintptr_t words[8];
	};
	typedef uintptr_t __attribute__((may_alias)) word;
	uint32_t at = 0;
	for (; size - at >= sizeof(struct run); at += (uint32_t)sizeof(struct run))
		*(struct run *)((char *)target + at) = *(const struct run *)(from + at);
	for (; at < size; at += (uint32_t)sizeof(word))
		*(volatile word *)((char *)target + at) = *(const word *)(from + at);
}

/*
 * What follows a coroutine's stack may be unmapped at any moment, so only the kernel can copy it safely. A
 * seccomp filter might kill the program for that call.
 */
static long copy_by_kernel(const struct kes_hook_stack *stack, void *target)
{
	const struct iovec to = { target, stack->size }, from = { (void *)stack->start, stack->size };
	return kes_hook.libc.syscall(SYS_prctl, (long)PR_GET_SECCOMP, 0L, 0L, 0L, 0L) > 0
		       ? -1
		       : kes_hook.libc.syscall(SYS_process_vm_readv, (long)kes_hook.control->own_pid, &to, 1L,
					       &from, 1L, 0L);
}

void kes_hook_stack_copy(struct kes_hook_stack *stack, void *target)
{
	if (!stack->size)
		return;
	const long copied = stack->is_own ? 0 : copy_by_kernel(stack, target);
	if (copied > 0) {
		stack->size = (uint32_t)copied;
		return;
	}
	const uint32_t rest_of_page = KES_SMALLEST_PAGE - (uint32_t)(stack->start % KES_SMALLEST_PAGE);
	if (!stack->is_own && stack->size > rest_of_page)
		stack->size = rest_of_page;
	copy_words(target, stack->start, stack->size);
}
