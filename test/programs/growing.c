/*
 * Usage: growing FILE
 *
 * Grows in one way after another, by a different size each time, and first prints those sizes. Before the
 * first and after the last it stops itself. FILE is made, and mapped.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	MIB = 1 << 20,
	BLOCK_BYTES = 1000,
	SLACK_BYTES = 6 * MIB,
	LEAK_BYTES = 4 * MIB,
	STACK_BYTES = 3 * MIB,
	FILE_BYTES = 2 * MIB,
	SHARED_BYTES = 5 * MIB,
	MAPPED_BYTES = 1 * MIB,
	STATIC_BYTES = 1 * MIB,
	UNTOUCHED_BYTES = 32 * MIB,
	// One in so many blocks stays. They are close enough that an allocator can give back no page between
	// them.
	KEPT_ONE_IN = 3,
};

static char static_data[STATIC_BYTES] __attribute__((aligned(16384)));
static pthread_barrier_t barrier;
static void *volatile kept;

static void *must(void *pointer)
{
	if (!pointer || pointer == MAP_FAILED)
		abort();
	return pointer;
}

static void touch(volatile char *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += 512)
		bytes[at] = 1;
}

/* The kept blocks are the leak, and the freed ones between them are the slack. */
static void fragment(void)
{
	void *to_free = NULL;
	for (size_t i = 0; i < (SLACK_BYTES + LEAK_BYTES - MIB) / BLOCK_BYTES; i++) {
		void **block = must(malloc(BLOCK_BYTES));
		touch((char *)block, BLOCK_BYTES);
		kept = block;
		if (i % KEPT_ONE_IN) {
			*block = to_free;
			to_free = block;
		}
	}
	// The rest of the leak is one large block, which the kernel may join with the mappings beside it.
	touch(kept = must(malloc(MIB)), MIB);
	while (to_free) {
		void *next = *(void **)to_free;
		free(to_free);
		to_free = next;
	}
}

static void *use_stack(void *unused)
{
	char bytes[STACK_BYTES];
	touch(bytes, sizeof(bytes));
	pthread_barrier_wait(&barrier);
	for (;;)
		pause();
	return unused;
}

static void start_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, STACK_BYTES + MIB) ||
	    pthread_barrier_init(&barrier, NULL, 2) || pthread_create(&thread, &attributes, use_stack, NULL))
		abort();
	pthread_barrier_wait(&barrier);
}

static void map_file(const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT, 0600);
	if (fd < 0 || posix_fallocate(fd, 0, FILE_BYTES))
		abort();
	const volatile char *bytes = must(mmap(NULL, FILE_BYTES, PROT_READ, MAP_PRIVATE, fd, 0));
	for (size_t at = 0; at < FILE_BYTES; at += 512)
		(void)bytes[at];
}

static void map_anonymous(size_t size, int kind)
{
	touch(must(mmap(NULL, size, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0)), size);
}

/* Huge pages, and the libraries' code as it is first used, would add to the sizes. */
static void prepare(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (mlockall(MCL_CURRENT) || munlockall() || madvise(static_data, sizeof(static_data), MADV_DONTNEED))
		abort();
}

int main(int count, char **arguments)
{
	if (count != 2)
		return 2;
	printf("{\"live_heap_bytes\":%d,\"slack_bytes\":%d,\"stacks_bytes\":%d,\"other_anonymous_bytes\":%d,"
	       "\"files_bytes\":%d,\"shared_bytes\":%d}\n",
	       LEAK_BYTES, SLACK_BYTES, STACK_BYTES, MAPPED_BYTES + STATIC_BYTES, FILE_BYTES, SHARED_BYTES);
	fflush(stdout);
	prepare();
	raise(SIGSTOP);
	kept = must(malloc(UNTOUCHED_BYTES));
	map_anonymous(MAPPED_BYTES, MAP_PRIVATE);
	fragment();
	start_thread();
	map_file(arguments[1]);
	map_anonymous(SHARED_BYTES, MAP_SHARED);
	touch(static_data, sizeof(static_data));
	raise(SIGSTOP);
	return 0;
}
