/*
 * The line that stands for an allocation: the innermost of the user's own code that is not in a wrapper of
 * the allocator, such as xmalloc().
 */
#pragma once

#include "base/intern.h"
#include "timeline/own_line.h"

struct kes_allocation_line {
	struct kes_own_line own;
	struct kes_own_line caller;            // of @own's function; its node is 0 if the program has none
	const struct kes_stack_function *via;  // that @own calls; null if that has no frame
};

struct kes_allocation_line kes_allocation_line_of(const struct kes_stack_tree *tree, uint32_t stack);

/**
 * Adds what stacks must share to make one row: their line and its caller's. So the callers
 * of a wrapper that is not recognised still have a row each.
 */
void kes_allocation_line_add_key(const struct kes_stack_tree *tree, uint32_t stack, struct kes_buf *key);

/** Finds the rows of a table that have the same line, and so need their callers shown. All zeros is a new
 * one. */
struct kes_line_uses {
	struct kes_intern keys;
	KES_VEC(size_t) counts;
	struct kes_buf key;
	bool failed;  // memory ran out
};

/** Counts @amount more rows with that line within @group, and returns how many there are now. */
size_t kes_line_uses_add(struct kes_line_uses *uses, const struct kes_stack_tree *tree, uint32_t stack,
			 uint64_t group, size_t amount);

void kes_auto_line_uses(struct kes_line_uses *uses);
