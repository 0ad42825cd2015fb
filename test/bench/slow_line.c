/*
 * A slow line. Usage: slow_line BYTES_PER_SECOND
 *
 * Copies standard input to standard output. No byte arrives sooner than it would over a line of that rate.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"

int main(int argc, char **argv)
{
	uint64_t rate, free_ns = 0;
	if (argc != 2 || !kes_str_to_u64(kes_str_of(argv[1]), 10, &rate) || !rate)
		return fputs("usage: slow_line BYTES_PER_SECOND\n", stderr) < 0 ? 1 : 2;
	uint8_t bytes[128];
	for (ssize_t got; (got = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0;) {
		// Waking up a little late does not make the line slower.
		const uint64_t now_ns = kes_clock_ns(CLOCK_MONOTONIC);
		free_ns = (now_ns < free_ns + KES_NS_PER_MS ? free_ns : now_ns) +
			  (uint64_t)got * KES_NS_PER_S / rate;
		const struct timespec until = { (time_t)(free_ns / KES_NS_PER_S),
						(long)(free_ns % KES_NS_PER_S) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		if (kes_fd_write_all(STDOUT_FILENO, bytes, (size_t)got) < 0)
			return 1;
	}
	return 0;
}
