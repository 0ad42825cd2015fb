/*
 * Allocates in every way, in threads, a signal handler, a library that it unloads, a child and a second
 * program. Each function counts for itself, and prints "NAME CALLS BYTES LIVE_BYTES". Built with -DLIBRARY,
 * it is that library. Usage: counted [LIBRARY]. Without one, it is a single process that calls only the
 * malloc family.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static void

struct count {
	size_t calls, bytes, live;
};

static void *volatile last;

static void *note(struct count *count, void *block, size_t size)
{
	if (!block)
		abort();
	*count = (struct count){ count->calls + 1, count->bytes + size, count->live + size };
	return last = block;
}

static void drop(struct count *count, void *block, size_t size)
{
	count->live -= size;
	free(block);
}

static void print(const char *name, struct count count)
{
	char line[100];
	const int size =
		snprintf(line, sizeof(line), "%s %zu %zu %zu\n", name, count.calls, count.bytes, count.live);
	if (write(STDOUT_FILENO, line, (size_t)size) != size)
		abort();
}

/* It keeps every seventh block. */
#define DEFINE(name, rounds, allocation)                                                                     \
	APART name(void)                                                                                     \
	{                                                                                                    \
		struct count count = { 0 };                                                                  \
		for (size_t i = 0; i < (rounds); i++) {                                                      \
			const size_t size = 64 * (1 + i % 5);                                                \
			void *block = NULL;                                                                  \
			block = note(&count, (allocation), size);                                            \
			if (i % 7)                                                                           \
				drop(&count, block, size);                                                   \
		}                                                                                            \
		print(#name, count);                                                                         \
	}

#ifdef LIBRARY
DEFINE(in_library, 50, malloc(size))

void run(void);
void run(void)
{
	in_library();
}
#else
DEFINE(by_malloc, 3000, malloc(size))
DEFINE(by_calloc, 100, calloc(size / 8, 8))
DEFINE(by_aligned_alloc, 100, aligned_alloc(64, size))
DEFINE(by_posix_memalign, 100, posix_memalign(&block, 64, size) ? NULL : block)
DEFINE(by_valloc, 10, valloc(size))
DEFINE(by_memalign, 100, memalign(64, size))
DEFINE(by_reallocarray, 100, reallocarray(NULL, size / 8, 8))
DEFINE(in_thread, 1000, malloc(size))
DEFINE(in_handler, 20, malloc(size))
DEFINE(in_child, 100, malloc(size))
DEFINE(after_exec, 100, malloc(size))

/* A block that cannot grow stays live. */
APART by_realloc(void)
{
	static volatile size_t too_much = SIZE_MAX - (1 << 20);
	struct count count = { 0 };
	void *block = NULL;
	for (size_t size = 10; size < 1000000; size *= 3) {
		count.live = 0;
		block = note(&count, realloc(block, size), size);
	}
	if (realloc(block, too_much))
		abort();
	print(__func__, count);
}

static char *or_null(char *mapped)
{
	return mapped == MAP_FAILED ? NULL : mapped;
}

/* It trims both ends of one mapping and makes a hole, and lets another grow. Reserved addresses do not count.
 */
APART by_mmap(void)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	struct count count = { 0 };
	char *first = note(&count, or_null(mmap(NULL, 20 * page, access, flags, -1, 0)), 20 * page);
	munmap(first, 2 * page);
	munmap(first + 17 * page, 3 * page);
	munmap(first + 8 * page, page);
	count.live -= 6 * page;
	char *second = note(&count, or_null(mmap(NULL, page - 1, access, flags, -1, 0)), page);
	note(&count, or_null(mremap(second, page, 50 * page, MREMAP_MAYMOVE)), 50 * page);
	count.live -= page;
	last = mmap(NULL, 1000 * page, PROT_NONE, flags, -1, 0);
	print(__func__, count);
}

static void *run_thread(void *unused)
{
	in_thread();
	return unused;
}

static void on_signal(int number)
{
	(void)number;
	in_handler();
}

/* The handler's stack ends at a page that cannot be read. */
static void run_handler(void)
{
	const size_t size = 256 << 10;
	char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(stack, size, PROT_READ | PROT_WRITE);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = size }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
}

static void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		abort();
	((void (*)(void))dlsym(library, "run"))();
	dlclose(library);
}

/* A child's free of its parent's block leaves that live. */
APART before_fork(char *program)
{
	struct count count = { 0 };
	void *block = note(&count, malloc(12345), 12345);
	for (int child = 0; child < 2; child++) {
		if (fork())
			continue;
		free(block);
		if (child)
			execl(program, program, "", "again", NULL);
		in_child();
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
	print(__func__, count);
}

int main(int argc, char **argv)
{
	if (argc > 2) {
		after_exec();
		return 0;
	}
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, run_thread, NULL);
	by_malloc();
	by_calloc();
	by_realloc();
	by_aligned_alloc();
	by_posix_memalign();
	by_valloc();
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	if (argc < 2)
		return 0;
	by_memalign();
	by_reallocarray();
	by_mmap();
	run_handler();
	run_library(argv[1]);
	before_fork(argv[0]);
	return 0;
}
#endif
