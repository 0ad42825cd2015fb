/* It fills a cache and stops itself. Then the cache replaces its blocks three times as fast as a leak grows.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	BLOCK_BYTES = 8000,
	ROUNDS = 200,
	ROUND_NS = 15000000,
	LEAKED_PER_ROUND = 8,
	REPLACED_PER_ROUND = 24,
};

static void *volatile cache[ROUNDS * REPLACED_PER_ROUND], *volatile last;

__attribute__((noinline)) static void replace_entry(int index)
{
	free(cache[index]);
	cache[index] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);  // mark: cache
}

__attribute__((noinline)) static void keep_message(void)
{
	last = memset(malloc(BLOCK_BYTES), 2, BLOCK_BYTES);  // mark: leak
}

int main(void)
{
	for (int i = 0; i < ROUNDS * REPLACED_PER_ROUND; i++)
		replace_entry(i);
	raise(SIGSTOP);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < REPLACED_PER_ROUND; i++)
			replace_entry(round * REPLACED_PER_ROUND + i);
		for (int i = 0; i < LEAKED_PER_ROUND; i++)
			keep_message();
		nanosleep(&(struct timespec){ .tv_nsec = ROUND_NS }, NULL);
	}
	return 0;
}
