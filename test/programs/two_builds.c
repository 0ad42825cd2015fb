/*
 * Four functions that take 20%, 30%, 40% and 10% of the time, and then a sleep. With SLOWER, the first takes
 * half as long again, and the others have other addresses. With PAUSE_MS, it sleeps that long; and with
 * TICKS, so many times.
 */
#include <stdint.h>
#include <time.h>

#ifndef PAUSE_MS
#define PAUSE_MS 10
#endif
#ifndef TICKS
#define TICKS 1
#endif

static volatile uint32_t sink;

#define WORK(name, steps)                                                                                    \
	__attribute__((noinline)) static void name(void)                                                     \
	{                                                                                                    \
		for (uint32_t i = 0; i < (steps); i++)                                                       \
			sink += i;                                                                           \
	}

#ifdef SLOWER
__attribute__((used, aligned(4096))) static void padding(void)
{
	sink = 1;
}

// With the same count as scale(), the compiler would make one function of the two.
WORK(decode, 3000001)
#else
WORK(decode, 2000000)
#endif
WORK(scale, 3000000)
WORK(draw, 4000000)
WORK(mix, 1000000)

__attribute__((noinline)) static void settle(void)
{
	sink = (uint32_t)nanosleep(&(struct timespec){ .tv_nsec = PAUSE_MS * 1000000L }, NULL);
}

int main(void)
{
	decode();
	scale();
	draw();
	mix();
	for (uint32_t i = 0; i < TICKS; i++)
		settle();
	return 0;
}
