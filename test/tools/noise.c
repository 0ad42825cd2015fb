/*
 * A noisy line. Usage: noise PERIOD
 *
 * Copies standard input to standard output, and about once in PERIOD bytes changes, drops or adds one. It
 * writes a dot to standard error for each.
 */
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

static uint32_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)(*state >> 33);
}

int main(int argc, char **argv)
{
	uint64_t period, state = 1;
	if (argc != 2 || !kes_str_to_u64(kes_str_of(argv[1]), 10, &period) || !period)
		return fputs("usage: noise PERIOD\n", stderr) < 0 ? 1 : 2;
	uint8_t in[4096], out[2 * sizeof(in)];
	for (ssize_t got; (got = read(STDIN_FILENO, in, sizeof(in))) > 0;) {
		size_t size = 0;
		for (ssize_t i = 0; i < got; i++) {
			if (next_random(&state) % period) {
				out[size++] = in[i];
				continue;
			}
			for (uint32_t count = next_random(&state) % 3; count; count--)
				out[size++] = (uint8_t)next_random(&state);
			fputc('.', stderr);
		}
		if (kes_fd_write_all(STDOUT_FILENO, out, size) < 0)
			return 1;
	}
	return 0;
}
