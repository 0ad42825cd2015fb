/*
 * The one frame that stands for a whole stack in a table: the innermost line of the user's own code. The C
 * and C++ libraries, and what their headers inline, are passed over.
 */
#pragma once

#include "base/buf.h"
#include "timeline/stacks.h"

struct kes_own_line {
	uint32_t node;
	const struct kes_stack_line *line;  // never null
	bool is_library;  // the stack has nothing better than a function of the C or C++ library
};

/**
 * Where no such frame has a line, it is the innermost of the program's, or else of any user code. A stack
 * without user frames gives the label that says why, or else the kernel's frame that is nearest to the
 * scheduler.
 */
struct kes_own_line kes_own_line_of(const struct kes_stack_tree *tree, uint32_t stack);

/** The same choice among the frames that are outside @own's function: where that was called, or inlined. */
struct kes_own_line kes_own_line_above(const struct kes_stack_tree *tree, struct kes_own_line own);

/** Threads of any name share a line of a program. Other frames have equal keys only within a task's name. */
void kes_own_line_add_key(const struct kes_stack_tree *tree, struct kes_own_line own, struct kes_buf *key);

/** Whether it is a line of source in a program. */
static inline bool kes_own_line_is_known(const struct kes_stack_tree *tree, struct kes_own_line own)
{
	return own.line->line && !own.is_library &&
	       tree->functions.at[own.line->function].origin == KES_ORIGIN_USER;
}

/** The same choice within one frame of user code. Null if it has no such line. */
const struct kes_source_line *kes_own_line_in_place(const struct kes_place *place);

/**
 * Whether two stacks may be one and the same, of which more or less was found. Their kernel frames are equal,
 * and their programs' frames are for as long as both have any.
 */
bool kes_stacks_may_be_same(const struct kes_stack_tree *tree, uint32_t one, uint32_t other);

#define KES_PAGE_FAULT_CAUSE "page fault"

/** What a task sleeps in: its system call, "page fault", or else the kernel's function. "" if not known. */
struct kes_str kes_sleep_cause_of(const struct kes_stack_tree *tree, uint32_t stack);
