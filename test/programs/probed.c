/*
 * A program to probe: it makes system calls, and calls of its own, with arguments that the tests know.
 * Tests look for the marks. It exits with 0 only if its own arithmetic has come out right.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct leaf {
	int16_t numbers[4];
	const char *text;
};

struct branch {
	uint8_t tag;
	union {
		struct {
			uint32_t low : 3;
			int32_t middle : 5;
			uint32_t high : 12;
		};
		uint32_t all;
	};
	char name[8];
	struct leaf inner;
	const struct leaf *leaf;
	int64_t wide;
	int32_t grid[2][3];
};

struct pair {
	int32_t first, second;
};

int64_t inspect(int32_t count, const struct branch *branch, int64_t wide);
int32_t spread(struct pair pair, int32_t c, int32_t d, int32_t e, int32_t f, int32_t g, int32_t h, int32_t i,
	       int32_t j);
int32_t take_address(int32_t value);
int32_t nap(int32_t milliseconds, int32_t depth);

volatile int32_t sink = 1;
int32_t counter = 4242;
static int32_t *volatile escaped;
static volatile uint16_t private_counter = 77;

static void discard(int32_t value)
{
	(void)value;
}

// No compiler can see through a call of this, so each value that it is given has to exist.
static void (*volatile consume)(int32_t value) = discard;

static inline __attribute__((always_inline)) int32_t scaled(int32_t value, int32_t factor,
							    const volatile uint16_t *source)
{
	const int32_t product = value * factor + sink;
	consume(product);
	consume(value);  // mark: scaled
	consume(value + factor + *source);
	return product;
}

__attribute__((noinline)) int64_t inspect(int32_t count, const struct branch *branch, int64_t wide)
{
	const int32_t early = scaled(count, 3, &private_counter) * sink;
	consume(early);
	const int32_t shifted = count + 16;
	consume(count);  // mark: middle
	{
		const int32_t counter = scaled(early, 5, &private_counter) * sink;
		consume(counter);
		consume(count);  // mark: inner
		consume(counter + shifted);
		consume(counter);
	}
	consume(branch ? branch->tag + private_counter : 0);  // mark: late
	consume(early);
	return wide + count;
}

__attribute__((noinline)) int32_t spread(struct pair pair, int32_t c, int32_t d, int32_t e, int32_t f,
					 int32_t g, int32_t h, int32_t i, int32_t j)
{
	consume(c);
	consume(pair.first);  // mark: spread
	consume(pair.second);
	consume(pair.first);
	consume(c);
	consume(j);
	return pair.second + c + d + e + f + g + h + i + j;
}

__attribute__((noinline)) int32_t take_address(int32_t value)
{
	escaped = &value;
	consume(0);
	escaped = NULL;
	return value;
}

__attribute__((noinline)) int32_t nap(int32_t milliseconds, int32_t depth)
{
	if (depth)
		consume(nap(0, depth - 1));
	if (milliseconds)
		nanosleep(&(struct timespec){ milliseconds / 1000, milliseconds % 1000 * 1000000L }, NULL);
	return milliseconds + 1;
}

static int32_t call_the_kernel(void)
{
	char bytes[4321];
	const int fd = open("/dev/zero", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_APPEND);
	const ssize_t got = read(fd, bytes, sizeof(bytes));
	lseek(fd, (off_t)0x1234567890, SEEK_CUR);
	return got != sizeof(bytes) || open("/no/such \"file\"", O_RDONLY) >= 0;
}

int main(int argc, char **argv)
{
	static const struct leaf leaf = { { 1, -2, 3, -4 }, "far </b>\n" };
	const struct branch branch = {
		200,          { { 5, -3, 2748 } },         "near", { { 9, 8, 7, 6 }, NULL }, &leaf,
		-0x123456789, { { 1, 2, 3 }, { 4, 5, 6 } }
	};
	if (argc > 1 && strcmp(argv[1], "kernel") == 0)
		return call_the_kernel();
	for (int32_t i = 0; argc > 1 && i < 200; i++)
		nap(i == 150 ? 1000 : 0, sink);
	const int64_t first = inspect(-6 - sink, &branch, 0x500000003 * sink),
		      second = inspect(8 + sink, sink ? NULL : &branch, sink);
	return first != 0x4fffffffc || second != 10 || take_address(30 + sink) != 31 ||
	       spread((struct pair){ sink, 2 }, 3, 4, 5, 6, 7, 8, 9, -10 * sink) != 34;
}
