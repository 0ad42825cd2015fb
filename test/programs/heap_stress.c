/*
 * Threads that check their blocks' contents, under a timer's signals, while children are forked, spawned and
 * killed. Each round prints a checksum, which is always the same. It goes on until the file STOP exists.
 * Usage: heap_stress STOP
 */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	THREADS = 3,
	STEPS = 100,
	BLOCKS = 32,
};

/* Neither a block's contents nor errno may change behind its back. */
static uintptr_t churn(uint32_t seed)
{
	uint8_t *blocks[BLOCKS] = { 0 };
	size_t sizes[BLOCKS] = { 0 };
	uint32_t sum = 0;
	for (int step = 0; step < STEPS + BLOCKS; step++) {
		seed = seed * 1664525 + 1013904223;
		const size_t at = step < STEPS ? (seed >> 8) % BLOCKS : (size_t)(step - STEPS);
		const size_t size = 1 + (seed >> 12) % (seed >> 28 ? 4000 : 100000);
		if (blocks[at])
			sum = sum * 31 + blocks[at][0] + blocks[at][sizes[at] - 1];
		errno = EDOM;
		if (step >= STEPS || seed >> 31) {
			free(blocks[at]);
			blocks[at] = NULL;
		}
		if (step >= STEPS)
			continue;
		uint8_t *block = blocks[at] ? realloc(blocks[at], size) : calloc(1, size);
		if (!block)
			abort();
		sum += block[0] + (*(volatile int *)&errno != EDOM);
		block[0] = block[size - 1] = (uint8_t)(seed >> 16);
		blocks[at] = block;
		sizes[at] = size;
	}
	return sum;
}

static void *run_thread(void *seed)
{
	return (void *)churn((uint32_t)(uintptr_t)seed);
}

/* It may interrupt malloc(), so it only maps. */
static void on_timer(int number)
{
	const int saved = errno;
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	page[0] = (char)number;
	munmap(page, 1);
	errno = saved;
}

static volatile uintptr_t handlers_sum;

/* This one is raised outside malloc(), so it may allocate. */
static void on_request(int number)
{
	handlers_sum = churn((uint32_t)number);
}

static uintptr_t status_of(pid_t child)
{
	int status = 0;
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	return (uintptr_t)status;
}

static uintptr_t run_children(char *program)
{
	const pid_t forked = fork();
	if (!forked)
		_exit((int)(churn(7) % 100));
	const pid_t doomed = fork();
	if (!doomed)
		for (;;)
			churn(8);
	pid_t spawned;
	if (posix_spawn(&spawned, program, NULL, NULL, (char *[]){ program, NULL }, environ))
		abort();
	const uintptr_t sum = status_of(forked) + status_of(spawned);
	kill(doomed, SIGKILL);
	return sum + status_of(doomed);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return (int)(churn(9) % 100);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer, .sa_flags = SA_RESTART }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_request }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
	do {
		pthread_t threads[THREADS];
		for (uintptr_t i = 0; i < THREADS; i++)
			pthread_create(&threads[i], NULL, run_thread, (void *)i);
		raise(SIGUSR1);
		uintptr_t sum = handlers_sum + run_children(argv[0]);
		for (size_t i = 0; i < THREADS; i++) {
			void *result;
			pthread_join(threads[i], &result);
			sum += (uintptr_t)result;
		}
		printf("%u\n", (unsigned)sum);
		fflush(stdout);
	} while (access(argv[1], F_OK) < 0);
	return 0;
}
