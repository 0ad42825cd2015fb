/*
 * Allocates through wrappers of many shapes, and prints each call's size and stack as make_samples takes
 * them. A line that should stand for an allocation is marked with its size. With -DALLOCATOR it is the
 * allocator.
 */
#include <execinfo.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef ALLOCATOR

extern const char __executable_start[], etext[];
void *__real_malloc(size_t size);

/* The first frame is this function's, which a hook leaves out too. */
void *__wrap_malloc(size_t size)
{
	void *frames[32];
	const int depth = backtrace(frames, 32);
	printf("%zu 7", size);
	for (int i = 1; i < depth && (char *)frames[i] > __executable_start && (char *)frames[i] < etext; i++)
		printf(" 1:%td", (char *)frames[i] - 1 - __executable_start);
	printf("\n");
	return __real_malloc(size);
}

#else

#ifdef INLINED
#define WRAPPER static inline __attribute__((always_inline))
#else
#define WRAPPER __attribute__((noinline))
#endif
#define CALLER __attribute__((noinline))

typedef void *handle;

struct item {
	char bytes[200];
};

void *volatile kept;

WRAPPER void *obtain(size_t size)
{
	void *block = malloc(size);
	if (!block)
		abort();
	return block;
}

WRAPPER handle obtain_zeros(size_t size)
{
	char *block = (char *)obtain(size);
	*(volatile char *)block = 0;
	return block;
}

WRAPPER void *by_tail_call(size_t size)
{
	return malloc(size);
}

WRAPPER uint8_t *bytes_for(int count)
{
	uint8_t *block = (uint8_t *)malloc((size_t)count);
	kept = block;
	return block;
}

WRAPPER struct item *item_alloc(size_t size)
{
	struct item *item = (struct item *)malloc(size);
	kept = item;
	return item;
}

/* Its type does not show that it is a wrapper. */
WRAPPER void get_into(void *volatile *out, size_t size)
{
	*out = malloc(size);  // mark: 108 mark: 109
}

/* Nor is this one, despite its name. */
CALLER void test_alloc(int more)
{
	kept = malloc(110 + (size_t)more);  // mark: 110
}

CALLER void on_message(void)
{
	kept = obtain(101);        // mark: 101
	kept = obtain(102);        // mark: 102
	kept = obtain_zeros(103);  // mark: 103
	kept = by_tail_call(104);  // mark: 104
	kept = bytes_for(105);     // mark: 105
	kept = item_alloc(106);    // mark: 106
	get_into(&kept, 108);      // mark: caller_108
	get_into(&kept, 109);      // mark: caller_109
	kept = NULL;
}

CALLER void *work(void *argument)
{
	kept = obtain(111);  // mark: 111
	return argument;
}

CALLER void *thread_main(void *argument)
{
	kept = work(argument);
	return argument;
}

#ifdef __cplusplus
#include <vector>

CALLER void *operator new(size_t size)
{
	return obtain(size);
}

template <typename T> struct Pool {
	CALLER T *allocate(size_t count)
	{
		T *block = (T *)::operator new(count * sizeof(T));
		kept = block;
		return block;
	}
};

CALLER void use_classes()
{
	static std::vector<char> list;
	kept = new item;                     // mark: 200
	list.resize(201);                    // mark: 201
	kept = Pool<short>().allocate(101);  // mark: 202
}
#endif

int main(int argc, char **argv)
{
	pthread_t thread;
	on_message();
	test_alloc(argc - 1);
#ifdef __cplusplus
	use_classes();
#endif
	return pthread_create(&thread, NULL, thread_main, argv) || pthread_join(thread, NULL);
}

#endif
