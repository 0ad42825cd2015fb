/* As counted.c, for C++'s operators. It goes on allocating after one of them has thrown. */
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <new>

struct Plain {
	char bytes[48];
};

struct alignas(128) Aligned {
	char bytes[256];
};

static void *volatile last;

/* It keeps every seventh object. */
#define DEFINE(name, size, make, destroy)                                                                    \
	extern "C" __attribute__((noinline)) void name()                                                     \
	{                                                                                                    \
		for (int i = 0; i < 70; i++) {                                                               \
			auto *object = make;                                                                 \
			last = object;                                                                       \
			if (i % 7)                                                                           \
				destroy object;                                                              \
		}                                                                                            \
		std::printf("%s 70 %d %d\n", #name, 70 * (size), 10 * (size));                               \
	}

DEFINE(by_new, 48, new Plain, delete)
DEFINE(by_array_new, 480, new Plain[10], delete[])
DEFINE(by_nothrow_new, 48, new (std::nothrow) Plain, delete)
DEFINE(by_aligned_new, 256, new Aligned, delete)
DEFINE(by_aligned_array_new, 768, new (std::nothrow) Aligned[3], delete[])

int main()
{
	static volatile std::size_t too_much = SIZE_MAX - (1 << 20);
	static char buffer[BUFSIZ];
	std::setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	try {
		last = ::operator new(too_much);
		return 1;
	} catch (const std::bad_alloc &) {
		by_new();
	}
	by_array_new();
	by_nothrow_new();
	by_aligned_new();
	by_aligned_array_new();
	// It is so short that it could otherwise end before its RSS has been read.
	std::raise(SIGSTOP);
}
