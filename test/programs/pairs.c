/* Prints the nanoseconds of a malloc and free pair, some calls deep, with sizes from 16 to 512 bytes.
 * Usage: pairs COUNT [LIVE_MIB [stop]]. With the last, it stops itself at its start and at its end. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	DEPTH = 8,
	SETTLE_SECONDS = 2,
};

static void *volatile last;

__attribute__((noinline)) static void allocate(long count, int depth)
{
	if (depth)
		allocate(count, depth - 1);
	for (long i = 0; !depth && i < count; i++)
		free(last = malloc(16 * (size_t)(1 + i % 32)));
	last = NULL;
}

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

/* The recorder has finished starting by the time that is measured. */
int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	if (argc > 3)
		raise(SIGSTOP);
	for (long kib = argc > 2 ? 1024 * strtol(argv[2], NULL, 10) : 0; kib > 0; kib--)
		last = malloc(1024);
	allocate(count / 10, DEPTH);
	nanosleep(&(struct timespec){ .tv_sec = SETTLE_SECONDS }, NULL);
	const double start_ns = now_ns();
	allocate(count, DEPTH);
	printf("%.1f\n", (now_ns() - start_ns) / (double)count);
	if (argc > 3)
		raise(SIGSTOP);
	return 0;
}
