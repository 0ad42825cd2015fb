/* Copies the running thread's stack, and never reads past its end. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "heap/hook/hook.h"

enum {
	SMALLEST_PAGE = 4096,
	// The kernel keeps twice as much free below the first thread's stack.
	OWN_STACK_BYTES_MAX = 64 << 20,
};

/* The kernel reads the set of signals before it finds that the operation is unknown. */
static bool is_readable(uintptr_t address)
{
	kes_hook.libc.syscall(SYS_rt_sigprocmask, -1L, address, NULL, (long)(_NSIG / 8));
	return *kes_hook.libc.errno_location() == EINVAL;
}

/*
 * Any thread but the first has its thread-local variables at the top of its stack, and a guard page at the
 * bottom. Each page between is tried once in the thread's life.
 */
static bool is_on_threads_stack(uintptr_t stack_pointer)
{
	struct kes_hook_thread *const thread = &kes_hook_thread;
	if (thread->is_main || (uintptr_t)thread - stack_pointer > OWN_STACK_BYTES_MAX)
		return false;
	if (!thread->stack_checked)
		thread->stack_checked = (uintptr_t)thread & -(uintptr_t)SMALLEST_PAGE;
	while (stack_pointer < thread->stack_checked && !thread->has_whole_stack) {
		thread->has_whole_stack = !is_readable(thread->stack_checked - SMALLEST_PAGE);
		thread->stack_checked -= thread->has_whole_stack ? 0 : SMALLEST_PAGE;
	}
	return stack_pointer >= thread->stack_checked;
}

struct kes_hook_stack kes_hook_stack_measure(uintptr_t stack_pointer, uint32_t most_bytes)
{
	const uintptr_t top = kes_hook.main_stack_top - stack_pointer <= OWN_STACK_BYTES_MAX
				      ? kes_hook.main_stack_top
			      : is_on_threads_stack(stack_pointer) ? (uintptr_t)&kes_hook_thread
								   : 0;
	const bool is_cut = !top || top - stack_pointer > most_bytes;
	const uint32_t size = !stack_pointer ? 0 : is_cut ? most_bytes : (uint32_t)(top - stack_pointer);
	return (struct kes_hook_stack){ stack_pointer, size & -(uint32_t)sizeof(uintptr_t), is_cut,
					top != 0 };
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
	const uint32_t rest_of_page = SMALLEST_PAGE - (uint32_t)(stack->start % SMALLEST_PAGE);
	if (!stack->is_own && stack->size > rest_of_page)
		stack->size = rest_of_page;
	copy_words(target, stack->start, stack->size);
}
