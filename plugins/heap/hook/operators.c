/*
 * C++'s operators new and delete. The C++ library's call malloc() and free(), and are only passed on. An
 * allocator such as jemalloc has its own, which do not, and those are counted here.
 */
#include "heap/hook/hook.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Each with its mangled name. A new has the one that does the same but throws nothing. */
#define NEWS(X)                                                                                              \
	X(new, "_Znw" SIZE, new_nothrow)                                                                     \
	X(new_nothrow, "_Znw" SIZE NOTHROW, new_nothrow)                                                     \
	X(new_aligned, "_Znw" SIZE ALIGNED, new_aligned_nothrow)                                             \
	X(new_aligned_nothrow, "_Znw" SIZE ALIGNED NOTHROW, new_aligned_nothrow)                             \
	X(array_new, "_Zna" SIZE, array_new_nothrow)                                                         \
	X(array_new_nothrow, "_Zna" SIZE NOTHROW, array_new_nothrow)                                         \
	X(array_new_aligned, "_Zna" SIZE ALIGNED, array_new_aligned_nothrow)                                 \
	X(array_new_aligned_nothrow, "_Zna" SIZE ALIGNED NOTHROW, array_new_aligned_nothrow)

#define DELETES(X)                                                                                           \
	X(delete, "_ZdlPv")                                                                                  \
	X(delete_nothrow, "_ZdlPv" NOTHROW)                                                                  \
	X(delete_sized, "_ZdlPv" SIZE)                                                                       \
	X(delete_aligned, "_ZdlPv" ALIGNED)                                                                  \
	X(delete_aligned_nothrow, "_ZdlPv" ALIGNED NOTHROW)                                                  \
	X(delete_sized_aligned, "_ZdlPv" SIZE ALIGNED)                                                       \
	X(array_delete, "_ZdaPv")                                                                            \
	X(array_delete_nothrow, "_ZdaPv" NOTHROW)                                                            \
	X(array_delete_sized, "_ZdaPv" SIZE)                                                                 \
	X(array_delete_aligned, "_ZdaPv" ALIGNED)                                                            \
	X(array_delete_aligned_nothrow, "_ZdaPv" ALIGNED NOTHROW)                                            \
	X(array_delete_sized_aligned, "_ZdaPv" SIZE ALIGNED)

#define AS_CONSTANT(name, ...) OPERATOR_##name,
#define AS_NAME(name, mangled, ...) mangled,

enum operator_kind {
	NEWS(AS_CONSTANT) DELETES(AS_CONSTANT) OPERATOR_COUNT
};

static const char *const names[] = { NEWS(AS_NAME) DELETES(AS_NAME) };

/* Each is looked up at its first call, because a C program may load the C++ library later. */
static uintptr_t next_operators[OPERATOR_COUNT];

static kes_hook_function find_operator(enum operator_kind kind)
{
	uintptr_t address = __atomic_load_n(&next_operators[kind], __ATOMIC_RELAXED);
	if (!address) {
		kes_hook_is_ready();
		address = kes_hook_find_next(names[kind]).address;
		__atomic_store_n(&next_operators[kind], address, __ATOMIC_RELAXED);
	}
	return (kes_hook_function)address;
}

/* An exception must not leave the thread marked as inside a call. So the one that throws is tried last. */
KES_OUT_OF_LINE uintptr_t allocate(uintptr_t size, uintptr_t second, uintptr_t third, enum operator_kind kind,
				   enum operator_kind quiet_kind, uintptr_t caller)
{
	static const char nothrow;
	const kes_hook_function next = find_operator(kind), quiet = find_operator(quiet_kind);
	if (!kes_hook_is_allocators((uintptr_t)next) || !kes_hook_is_allocators((uintptr_t)quiet) ||
	    !kes_hook_begin_call())
		return next(size, second, third);
	const bool is_aligned = quiet_kind == OPERATOR_new_aligned_nothrow ||
				quiet_kind == OPERATOR_array_new_aligned_nothrow;
	const uintptr_t block = kes_hook_end_call(
		quiet(size, is_aligned ? second : (uintptr_t)&nothrow, (uintptr_t)&nothrow), size, caller);
	return block || kind == quiet_kind ? block : next(size, second, third);
}

KES_OUT_OF_LINE uintptr_t release(uintptr_t block, uintptr_t second, uintptr_t third, enum operator_kind kind)
{
	const kes_hook_function next = find_operator(kind);
	if (block && kes_hook_is_allocators((uintptr_t)next) && kes_hook_may_be_sampled(block))
		kes_hook_write_free(block);
	return next(block, second, third);
}

#define DEFINE(name, mangled, slow_path)                                                                     \
	uintptr_t kes_##name(uintptr_t first, uintptr_t second, uintptr_t third) KES_REPLACES(mangled);      \
	uintptr_t kes_##name(uintptr_t first, uintptr_t second, uintptr_t third)                             \
	{                                                                                                    \
		const uintptr_t next = __atomic_load_n(&next_operators[OPERATOR_##name], __ATOMIC_RELAXED);  \
		if (KES_LIKELY(next && (kes_hook_is_dormant() || !kes_hook_is_allocators(next))))            \
			return ((kes_hook_function)next)(first, second, third);                              \
		return slow_path;                                                                            \
	}
#define DEFINE_NEW(name, mangled, quiet)                                                                     \
	DEFINE(name, mangled, allocate(first, second, third, OPERATOR_##name, OPERATOR_##quiet, KES_CALLER))
#define DEFINE_DELETE(name, mangled) DEFINE(name, mangled, release(first, second, third, OPERATOR_##name))

NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)

int kes_dlclose(uintptr_t handle) KES_REPLACES("dlclose");

/* The library that is closed may have had the operators. */
int kes_dlclose(uintptr_t handle)
{
	const int result = (int)((kes_hook_function)kes_hook_find_next("dlclose").address)(handle, 0, 0);
	for (size_t i = 0; i < OPERATOR_COUNT; i++)
		__atomic_store_n(&next_operators[i], 0, __ATOMIC_RELAXED);
	return result;
}
