/*
 * Three callers share one wrapper: a large cache that stops growing, buffers that come and go, and a steady
 * leak. It prints the bytes that it has leaked. With an argument, it stops itself first; with
 * two, at the end too.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	CACHE_ENTRIES = 900,
	CACHE_ENTRY_BYTES = 100000,
	ROUNDS = 128,
	ROUND_NS = 12000000,
	MESSAGES = 64,
	MESSAGE_BYTES = 8000,
};

static void *volatile cache[CACHE_ENTRIES], *volatile last;
static size_t leaked;

__attribute__((noinline)) static void *grab(size_t size)
{
	void *block = malloc(size);
	if (!block)
		abort();
	return block;
}

__attribute__((noinline)) static void fill_cache(void)
{
	for (int i = 0; i < CACHE_ENTRIES; i++)
		cache[i] = grab(CACHE_ENTRY_BYTES);  // mark: cache
}

__attribute__((noinline)) static void use_buffer(size_t size)
{
	last = grab(size);  // mark: buffer
	free(last);
}

__attribute__((noinline)) static void keep_message(void)
{
	last = memset(grab(MESSAGE_BYTES), 1, MESSAGE_BYTES);  // mark: leak
	leaked += MESSAGE_BYTES;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		raise(SIGSTOP);
	fill_cache();
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < MESSAGES; i++) {
			use_buffer(16 + 16 * (size_t)i);
			keep_message();
		}
		nanosleep(&(struct timespec){ .tv_nsec = ROUND_NS }, NULL);
	}
	printf("%zu\n", leaked);
	fflush(stdout);
	if (argc > 2)
		raise(SIGSTOP);
	return 0;
}
