/* A small program with calls that are inlined two deep, a call through the PLT, and some data. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "lines.h"

volatile int32_t lines_sink = 1;

static inline __attribute__((always_inline)) int32_t middle(int32_t value)
{
	lines_sink = value;
	return innermost(value + 1) * 3;  // mark: middle
}

static __attribute__((noinline)) int32_t hidden(int32_t count)
{
	int32_t total = 0;
	for (int32_t i = 0; i < count; i++)
		total += middle(i);  // mark: hidden
	return total;
}

int main(int argc, char **argv)
{
	if (argc > 5)
		abort();
	return puts(argv[0]) + hidden(argc * lines_sink);
}
