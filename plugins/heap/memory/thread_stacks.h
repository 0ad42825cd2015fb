/*
 * Finds where the stacks of a process's threads end. /proc/PID/maps does not label them, and the kernel joins
 * a stack and the anonymous memory above it into one mapping.
 */
#pragma once

#include "base/vec.h"
#include "heap/memory/process.h"

struct kes_stack_top {
	uint32_t tid;
	uint64_t top;  // within a few pages; 0 if it is not known
	bool was_scanned;
};

/** Kept from one reading of a process to the next. All zeros is a new one. */
struct kes_thread_stacks {
	KES_VEC(struct kes_stack_top) threads;  // in order of their tops
	uint64_t largest_bytes;                 // of the stacks that have been found
};

/** Brings the list of threads up to date. @folder is /proc/@pid. False when memory is out. */
bool kes_thread_stacks_update(struct kes_thread_stacks *stacks, int folder, uint32_t pid);

/**
 * How many bytes at the start of an anonymous @mapping are a stack. @guard_bytes is the size of the
 * inaccessible mapping right below it, or 0. With @is_marked, the kernel shows that it was mapped as a stack.
 */
uint64_t kes_thread_stacks_size_in(struct kes_thread_stacks *stacks, struct kes_memory_range mapping,
				   uint64_t guard_bytes, bool is_marked);

void kes_thread_stacks_free(struct kes_thread_stacks *stacks);
