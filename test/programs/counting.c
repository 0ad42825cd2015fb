/*
 * Calls every function of the allocator, and prints its own count of each process's calls as JSON. It is also
 * C++. It does what each line of its input says: "all", "pairs COUNT", "exec PATH", or "spin", which ends at
 * the signal USR1.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __cplusplus
#include <new>
extern "C" {
#endif

enum {
	ROUNDS = 6,
	CHILDREN = 3
};

static unsigned long allocations, allocated_bytes, live_bytes;
static volatile size_t too_much = SIZE_MAX / 4;
static __thread void *slot_off_the_stack;
static __thread int has_had_a_round;
static sem_t go;
static volatile sig_atomic_t is_done;

static void *counted(void *block, size_t size)
{
	if (!block)
		abort();
	__atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
	__atomic_add_fetch(&allocated_bytes, size, __ATOMIC_RELAXED);
	return block;
}

static void leak(void *block, size_t size)
{
	counted(block, size);
	__atomic_add_fetch(&live_bytes, size, __ATOMIC_RELAXED);
}

/* Only in a thread's first round, so that these lines cannot rank above the one that keeps leaking. */
static void leak_once(void *block, size_t size)
{
	if (has_had_a_round)
		free(counted(block, size));
	else
		leak(block, size);
}

__attribute__((noipa)) void *wrapper(size_t size)
{
	void *block = malloc(size);
	memset(block, 1, 1);
	return block;
}

__attribute__((noipa)) void use_all(void)
{
	free(counted(wrapper(9001), 9001));
	leak(wrapper(5003), 5003);  // mark: leak
	free(counted(calloc(7, 13), 91));
	void *grown = counted(realloc(NULL, 17), 17);
	grown = counted(realloc(grown, 3001), 3001);
	if (realloc(grown, too_much) || malloc(too_much))
		abort();
	leak_once(realloc(grown, 19), 19);
	free(counted(reallocarray(NULL, 3, 23), 69));
	free(counted(aligned_alloc(64, 128), 128));
	leak_once(memalign(256, 29), 29);
	free(counted(valloc(31), 31));
	void *slot;
	if (posix_memalign(&slot, 128, 37) || !posix_memalign(&slot, 3, 1))
		abort();
	free(counted(slot, 37));
#ifndef SLOTS_ON_THE_STACK
	if (posix_memalign(&slot_off_the_stack, 128, 41))
		abort();
	leak_once(slot_off_the_stack, 41);
#endif
	free(NULL);
#ifdef __cplusplus
	operator delete(counted(operator new(43), 43));
	operator delete[](counted(operator new[](47), 47));
	leak(operator new(53, std::nothrow), 53);
#endif
	has_had_a_round = 1;
}

/* The exception is a block too, which the program cannot count. */
__attribute__((noipa)) void fail_to_allocate(void)
{
#ifdef __cplusplus
	try {
		operator delete(operator new(too_much));
		abort();
	} catch (const std::bad_alloc &) {
	}
#endif
}

static void *use_rounds(void *waits)
{
	if (waits)
		sem_wait(&go);
	for (int i = 0; i < ROUNDS; i++) {
		use_all();
		fail_to_allocate();
	}
	return NULL;
}

static void print_count(void)
{
	dprintf(1, "{\"pid\": %d, \"allocations\": %lu, \"allocated_bytes\": %lu, \"live_bytes\": %lu}\n",
		(int)getpid(), allocations, allocated_bytes, live_bytes);
}

/* They take turns on one CPU, and end one after another, which is when the kernel mixes up their events. */
static void run_children(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(0, &one);
	for (int i = 0; i < CHILDREN; i++) {
		if (fork())
			continue;
		sched_setaffinity(0, sizeof(one), &one);
		allocations = allocated_bytes = live_bytes = 0;
		has_had_a_round = 0;
		for (int round = 0; round < 2 * i + 1; round++) {
			use_all();
			sched_yield();
		}
		print_count();
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

static void run_all(pthread_t early)
{
	pthread_t late;
	pthread_create(&late, NULL, use_rounds, NULL);
	sem_post(&go);
	use_rounds(NULL);
	pthread_join(early, NULL);
	pthread_join(late, NULL);
	run_children();
	print_count();
}

__attribute__((noipa)) void run_pairs(long count)
{
	struct timespec start, end;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long i = 0; i < count; i++)
		free(malloc(100));
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	dprintf(1, "{\"pair_ns\": %ld}\n",
		((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / count);
}

static void on_signal(int number)
{
	is_done = number;
}

static void spin(void)
{
	signal(SIGUSR1, on_signal);
	dprintf(1, "\"spinning\"\n");
	for (size_t size = 1; !is_done; size = size % 60000 + 997) {
		char *block = (char *)calloc(1, size);
		if (block[size - 1]++)
			abort();
		free(block);
	}
}

int main(void)
{
	pthread_t early;
	sem_init(&go, 0, 0);
	pthread_create(&early, NULL, use_rounds, &go);
	for (char line[64]; dprintf(1, "\"ready\"\n") > 0 && fgets(line, sizeof(line), stdin);) {
		if (line[0] == 'a')
			run_all(early);
		else if (line[0] == 'p')
			run_pairs(strtol(line + strlen("pairs"), NULL, 10));
		else if (line[0] == 'e')
			execl(strtok(line + strlen("exec"), " \n"), "counting", (char *)NULL);
		else
			spin();
	}
	return 0;
}

#ifdef __cplusplus
}
#endif
