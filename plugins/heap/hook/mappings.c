/* The program's own anonymous mappings. The allocator's are left out, since its blocks are counted. */
#include <elf.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "heap/hook/hook.h"

/* The offset is passed on in as many words as any C library takes. */
void *kes_mmap(void *address, size_t size, int protection, int flags, int fd, ...) KES_REPLACES("mmap");
void *kes_mmap64(void *address, size_t size, int protection, int flags, int fd, ...) KES_REPLACES("mmap64");
int kes_munmap(uintptr_t address, uintptr_t size) KES_REPLACES("munmap");
void *kes_mremap(void *address, size_t old_size, size_t size, int flags, ...) KES_REPLACES("mremap");

static bool begin_call(uintptr_t caller)
{
	return !kes_hook_is_dormant() && kes_hook_is_ready() && kes_hook_token() &&
	       !kes_hook_is_allocators(caller) && kes_hook_begin_call();
}

/* It is written before the call, since another thread may get the range right after it. */
static void write_unmapping(enum kes_hook_call call, uintptr_t address, uintptr_t size)
{
	if (size && address + size > address && address % kes_hook.libc.getauxval(AT_PAGESZ) == 0)
		kes_hook_write(&(struct kes_hook_event){ .call = call, .address = address, .size = size });
}

struct request {
	void *address;
	size_t size;
	int protection, flags, fd;
};

/* A range with no access only reserves addresses. */
static void *map(const kes_hook_mmap_function *next, struct request request, va_list rest, uintptr_t caller)
{
	uintptr_t offset[3] = { 0, 0, 0 };
	for (size_t i = 0; i < (sizeof(uintptr_t) == 4 ? 3 : 1); i++)
		offset[i] = va_arg(rest, uintptr_t);
	const bool counts = begin_call(caller);
	if (counts && request.flags & MAP_FIXED)
		write_unmapping(KES_CALL_UNMAP, (uintptr_t)request.address, request.size);
	void *mapped = (*next)(request.address, request.size, request.protection, request.flags, request.fd,
			       offset[0], offset[1], offset[2]);
	if (!counts)
		return mapped;
	if (mapped != MAP_FAILED && request.flags & MAP_ANONYMOUS && request.protection != PROT_NONE)
		kes_hook_write_thinned(&(struct kes_hook_event){ KES_CALL_MAP, (uintptr_t)mapped,
								 request.size, 0, caller, 0 });
	kes_hook_thread.is_inside = false;
	return mapped;
}

void *kes_mmap(void *address, size_t size, int protection, int flags, int fd, ...)
{
	va_list rest;
	va_start(rest, fd);
	void *mapped = map(&kes_hook.next.mmap, (struct request){ address, size, protection, flags, fd },
			   rest, KES_CALLER);
	va_end(rest);
	return mapped;
}

void *kes_mmap64(void *address, size_t size, int protection, int flags, int fd, ...)
{
	va_list rest;
	va_start(rest, fd);
	void *mapped = map(&kes_hook.next.large_mmap,
			   (struct request){ address, size, protection, flags, fd }, rest, KES_CALLER);
	va_end(rest);
	return mapped;
}

int kes_munmap(uintptr_t address, uintptr_t size)
{
	if (begin_call(KES_CALLER)) {
		write_unmapping(KES_CALL_UNMAP, address, size);
		kes_hook_thread.is_inside = false;
	}
	return (int)kes_hook.next.munmap(address, size, 0);
}

/* After a failure, the old range counts as mapped again, by this caller. */
void *kes_mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *target = va_arg(rest, void *);
	va_end(rest);
	const bool counts = begin_call(KES_CALLER);
	const bool moves = counts && !(flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED));
	if (counts && flags & MREMAP_FIXED)
		write_unmapping(KES_CALL_UNMAP, (uintptr_t)target, size);
	if (moves)
		write_unmapping(KES_CALL_BEGIN_MOVE, (uintptr_t)address, old_size);
	void *mapped = kes_hook.next.mremap(address, old_size, size, flags, target);
	const bool has_failed = mapped == MAP_FAILED;
	if (moves)
		kes_hook_write_thinned(&(struct kes_hook_event){
			KES_CALL_END_MOVE, (uintptr_t)(has_failed ? address : mapped),
			has_failed ? old_size : size, (uintptr_t)address, KES_CALLER, 0 });
	if (counts)
		kes_hook_thread.is_inside = false;
	return mapped;
}
