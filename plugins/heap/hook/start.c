/* Sets the hook up in a new program, and again in each child that it forks. */
#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "heap/hook/hook.h"

extern char **environ;

/* These stand in for a control page: before there is one, and if there cannot be one. */
static struct kes_hook_control unstarted = { .token = 1 }, unusable;

struct kes_hook kes_hook = { .control = &unstarted };
__thread struct kes_hook_thread kes_hook_thread;

#ifdef __ARM_EABI__
/* The unwind tables name these, but an unwinder brings its own. */
__asm__(".globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n"
	".hidden __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n"
	".set __aeabi_unwind_cpp_pr0, 0\n"
	".set __aeabi_unwind_cpp_pr1, 0");
#endif

uint64_t kes_hook_now_ns(int clock)
{
	long time[2] = { 0, 0 };
	kes_hook.libc.clock_gettime(clock, time);
	return (uint64_t)time[0] * 1000000000U + (uint64_t)time[1];
}

static void *map_anonymous(void *address, size_t size, int flags)
{
	void *mapped =
		kes_hook.libc.mmap(address, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0, 0, 0);
	return mapped == MAP_FAILED ? NULL : mapped;
}

void *kes_hook_map(size_t size)
{
	return map_anonymous(NULL, size, MAP_PRIVATE | MAP_NORESERVE);
}

void kes_hook_unmap(void *address, size_t size)
{
	kes_hook.libc.syscall(SYS_munmap, address, size);
}

static void find_next_functions(void)
{
	struct kes_hook_next *next = &kes_hook.next;
#define FIND(name) (next->name = (__typeof__(next->name))kes_hook_find_next(#name).address)
	FIND(malloc);
	FIND(calloc);
	FIND(realloc);
	FIND(free);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(pvalloc);
	FIND(munmap);
	FIND(mmap);
	FIND(mremap);
#undef FIND
	next->large_mmap = (kes_hook_mmap_function)kes_hook_find_next("mmap64").address;
	next->large_mmap = next->large_mmap ? next->large_mmap : next->mmap;
}

/* A worker finds the page only once it has its magic number. */
static struct kes_hook_control *make_control_page(void)
{
	struct kes_hook_control *control = map_anonymous(NULL, sizeof(*control), MAP_SHARED);
	if (!control)
		return &unusable;
	control->version = KES_HOOK_VERSION;
	control->pid = control->own_pid = (uint32_t)kes_hook.libc.syscall(SYS_getpid);
	control->image = (uint32_t)kes_hook_now_ns(CLOCK_MONOTONIC) * 0x9e3779b1U >> 24;
	return control;
}

static void publish_control_page(void)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	kes_hook.control->magic = KES_HOOK_MAGIC;
}

/* A child in a pid namespace does not know its pid outside, so it stays dormant until the worker tells it. */
static void after_fork(void)
{
	struct kes_hook_control *parent = kes_hook.control;
	if (parent == &unusable)
		return;
	const int saved_errno = *kes_hook.libc.errno_location();
	struct kes_hook_control *own = make_control_page();
	const bool may_keep_ring = own != &unusable && kes_hook_token() && parent->pid == parent->own_pid &&
				   kes_hook.libc.syscall(SYS_getppid) != 0;
	own->token = kes_hook_inherit_session(own, may_keep_ring);
	own->order = parent->order;
	own->trouble = parent->trouble == KES_HOOK_BYPASSED ? KES_HOOK_BYPASSED : KES_HOOK_FINE;
	kes_hook_thread.token = 0;
	// A signal handler may have forked in the middle of a call, which still reads the old page.
	map_anonymous(parent, sizeof(*parent), MAP_PRIVATE | MAP_FIXED);
	publish_control_page();
	*kes_hook.libc.errno_location() = saved_errno;
}

static const char *find_variable(const char *name)
{
	for (char *const *entry = environ; entry && *entry; entry++) {
		size_t at = 0;
		while (name[at] && name[at] == (*entry)[at])
			at++;
		if (!name[at] && (*entry)[at] == '=')
			return *entry + at + 1;
	}
	return NULL;
}

/* The array of the environment lies just above the first frame, unless the program has moved it already. */
static uintptr_t find_main_stack_top(void)
{
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0), array = (uintptr_t)environ;
	return array > here && array < kes_hook.libc.getauxval(AT_RANDOM)
		       ? array
		       : kes_hook.libc.getauxval(AT_RANDOM);
}

static void open_control_page(void)
{
	const int saved_errno = *kes_hook.libc.errno_location();
	const struct kes_hook_symbol allocator = kes_hook_find_next("malloc");
	kes_hook.allocator_start = allocator.start;
	kes_hook.allocator_end = allocator.end;
	kes_hook.main_stack_top = find_main_stack_top();
	kes_hook_thread.is_main = true;
	kes_hook.control = make_control_page();
	// Whoever starts a set-user-id program must not get to see its stacks.
	const char *ring = kes_hook.libc.getauxval(AT_SECURE) ? NULL : find_variable(KES_HOOK_VARIABLE);
	if (allocator.is_shadowed)
		kes_hook.control->trouble = KES_HOOK_BYPASSED;
	else if (ring && kes_hook.control != &unusable)
		kes_hook_join_command(ring);
	publish_control_page();
	*kes_hook.libc.errno_location() = saved_errno;
}

/* Other libraries' constructors run before the hook's, so the first allocation starts it. */
static void start(bool is_last_chance)
{
	static bool has_libc;
	if (!kes_hook.next.malloc) {
		has_libc = kes_hook_find_libc(&kes_hook.libc);
		find_next_functions();
	}
	if (!environ && !is_last_chance)
		return;
	if (has_libc)
		open_control_page();
	else
		kes_hook.control = &unusable;
	kes_hook.has_started = true;
}

bool kes_hook_start(void)
{
	start(false);
	return kes_hook.has_started;
}

__attribute__((constructor)) static void on_load(void)
{
	if (!kes_hook.has_started)
		start(true);
	if (kes_hook.control != &unusable)
		kes_hook.libc.register_atfork(NULL, NULL, after_fork, NULL);
}
