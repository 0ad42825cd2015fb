/*
 * Finds where the allocator in a program or a library takes probes.
 *
 * The kernel's return probe replaces the return address, so an exception that passed it would end the
 * program. It is used only on the C functions. An operator new has a plain probe on each return instruction
 * instead, and none at all if it gets all its blocks from one of those functions.
 */
#pragma once

#include "arch/arch.h"
#include "base/elf_identity.h"
#include "base/error.h"
#include "base/vec.h"
#include "heap/uprobes/symbol_search.h"

/** What a function does with its arguments. */
enum kes_allocator_call {
	KES_CALL_FREE,            // (block)
	KES_CALL_MALLOC,          // (size)
	KES_CALL_CALLOC,          // (count, size)
	KES_CALL_MEMALIGN,        // (alignment, size)
	KES_CALL_POSIX_MEMALIGN,  // (&block, alignment, size)
	KES_CALL_REALLOC,         // (block, size)
	KES_CALL_REALLOCARRAY,    // (block, count, size)
	KES_CALL_NEW,             // (size), and it may throw
};

enum kes_site_role {
	KES_SITE_ENTRY,
	KES_SITE_RETURN,              // the kernel's return probe, which fires in the caller
	KES_SITE_RETURN_INSTRUCTION,  // of an operator new
	KES_SITE_ROLES,
};

struct kes_allocator_site {
	uint64_t offset;  // in the file
	enum kes_site_role role;
	enum kes_allocator_call call;  // of an entry
	const char *function;
	uint8_t code[4];  // the file's, at that offset
};

/** No two sites have the same offset and role. All zeros is an empty one. */
struct kes_allocator {
	KES_VEC(struct kes_allocator_site) sites;
};

/**
 * Adds the sites of the 64-bit file @fd, which is for @arch. It has none unless it defines malloc. Fails if
 * its allocator cannot be probed.
 */
int kes_allocator_find(int fd, const struct kes_elf_identity *file, const struct kes_arch *arch,
		       struct kes_allocator *out, struct kes_error *err);

#define KES_ALLOCATOR_SYMBOLS 35u

/** The symbols that the search needs. */
void kes_allocator_symbol_names(const char *names[KES_ALLOCATOR_SYMBOLS]);

/** As kes_allocator_find(), where those symbols come from a debug file. */
int kes_allocator_find_by(int fd, const struct kes_elf_identity *file, const struct kes_arch *arch,
			  const struct kes_defined_symbol symbols[KES_ALLOCATOR_SYMBOLS],
			  struct kes_allocator *out, struct kes_error *err);

static inline void kes_auto_allocator(struct kes_allocator *allocator)
{
	KES_VEC_FREE(&allocator->sites);
}
