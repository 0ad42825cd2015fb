/* An allocator in front of glibc's. Its operator new does not go through malloc, and may throw. */
#include <cstddef>
#include <new>

extern "C" void *__libc_malloc(size_t size);

extern "C" void *malloc(size_t size)
{
	return __libc_malloc(size);
}

static char pool[1 << 20];
static size_t used;

__attribute__((noipa)) void *operator new(size_t size)
{
	if (size > sizeof(pool))
		throw std::bad_alloc();
	return pool + __atomic_fetch_add(&used, (size + 15) & ~size_t(15), __ATOMIC_RELAXED);
}

__attribute__((noipa)) void operator delete(void *) noexcept
{
}
