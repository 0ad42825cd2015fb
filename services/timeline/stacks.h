/*
 * Stacks, each kept once by its content, as a tree whose roots are the names of tasks. A stack is the number
 * of its innermost node. Each address is named once, and memory grows with the distinct stacks alone. Names
 * are escaped for a terminal, so they are UTF-8 with no control characters.
 */
#pragma once

#include "capture/reader.h"
#include "capture/stack.h"

enum kes_frame_origin {
	KES_ORIGIN_TASK,
	KES_ORIGIN_MISSING,  // stands for the frames that a stack lacks
	KES_ORIGIN_GUESSED,  // marks a stack that was found without tables, and so may lack frames anywhere
	KES_ORIGIN_NOTE,     // an event, or a mode that has no stack
	KES_ORIGIN_USER,
	KES_ORIGIN_KERNEL,
};

/** The label of a stack whose user frames the device had no time for. */
#define KES_NOT_TAKEN "[stack not taken]"
/** That of live blocks which no site accounts for, as in a ring that has lost their sites' last rows. */
#define KES_NOT_IN_CAPTURE "[stack not in the capture]"
#define KES_ANY_TASK (UINT32_MAX - 2)

struct kes_stack_function {
	const char *name;
	const char *module;  // "" for none
	enum kes_frame_origin origin;
	bool is_unnamed;
};

struct kes_stack_line {
	uint32_t function;
	uint32_t line;
	const char *file;  // "" if not known
	enum kes_return_kind returns;
};

struct kes_stack_mapping {
	const char *path;
	struct kes_build_id id;
	uint64_t start, end, offset;
};

struct kes_stack_location {
	uint64_t address;
	uint32_t mapping;
	uint32_t first_line, line_count;  // the innermost first; there is one at least
	struct kes_binary *binary;        // what the lines came from; may be null
	// Where it was first seen, for kes_stack_location_place().
	struct {
		uint64_t address, session_ns;
		uint32_t space;
		bool is_return;
	} seen;
};

struct kes_stack_node {
	uint32_t parent;  // which comes before it; 0 for a task
	uint32_t location;
};

/** Node 0 is the root, which stands for no stack. Mapping 0 is the kernel's. */
struct kes_stack_tree {
	KES_VEC(struct kes_stack_function) functions;
	KES_VEC(struct kes_stack_line) lines;
	KES_VEC(struct kes_stack_mapping) mappings;
	KES_VEC(struct kes_stack_location) locations;
	KES_VEC(struct kes_stack_node) nodes;
	const char *unnamed_reason;  // for the first user address outside kestraced that has no name
};

/** The function that holds a location's code: not one that was inlined into it. */
static inline uint32_t kes_stack_outer_function(const struct kes_stack_tree *tree, uint32_t location)
{
	const struct kes_stack_location *at = &tree->locations.at[location];
	return tree->lines.at[at->first_line + at->line_count - 1].function;
}

static inline const struct kes_stack_function *kes_stack_function_at(const struct kes_stack_tree *tree,
								     uint32_t node)
{
	return &tree->functions.at[kes_stack_outer_function(tree, tree->nodes.at[node].location)];
}

/** The innermost frame of @stack that has that origin; or 0. */
static inline uint32_t kes_stack_find(const struct kes_stack_tree *tree, uint32_t stack,
				      enum kes_frame_origin origin)
{
	while (stack && kes_stack_function_at(tree, stack)->origin != origin)
		stack = tree->nodes.at[stack].parent;
	return stack;
}

/** Looks up all that is known of the address at @node. False if that is a label. */
bool kes_stack_location_place(struct kes_capture *capture, const struct kes_stack_tree *tree, uint32_t node,
			      struct kes_place *out);

/** Whether the node @task is that of kestraced, whose own code nobody needs names for. */
static inline bool kes_stack_is_agent(const struct kes_stack_tree *tree, uint32_t task)
{
	return strcmp(kes_stack_function_at(tree, task)->name, KES_AGENT_COMM) == 0;
}

struct kes_stacks;

/** Null when memory is out. @reader names the tasks; without one, only labels can be added. */
struct kes_stacks *kes_stacks_new(struct kes_reader *reader);
void kes_stacks_free(struct kes_stacks *stacks);

const struct kes_stack_tree *kes_stacks_tree(const struct kes_stacks *stacks);

/** Whether memory has run out. From then on, the functions below may give 0. */
bool kes_stacks_have_failed(const struct kes_stacks *stacks);

/* These return a location. */
uint32_t kes_stacks_label_location(struct kes_stacks *stacks, enum kes_frame_origin origin, const char *name);
/** Of a whole function of the kernel, by its entry: without what was inlined there. */
uint32_t kes_stacks_function_location(struct kes_stacks *stacks, uint64_t address, uint64_t session_ns);

/** Of the kernel's call that returns to @address. */
uint32_t kes_stacks_call_location(struct kes_stacks *stacks, uint64_t address, uint64_t session_ns);

/* These return a stack. */
uint32_t kes_stacks_push(struct kes_stacks *stacks, uint32_t parent, uint32_t location);
uint32_t kes_stacks_of_task(struct kes_stacks *stacks, uint32_t pid, uint64_t session_ns);
/** A task, or with KES_ANY_TASK none in particular, and a label that says why there are no frames. */
uint32_t kes_stacks_missing(struct kes_stacks *stacks, uint32_t pid, uint64_t session_ns, const char *why);
/** Of a record that has a stack, or of one that begins a system call. */
uint32_t kes_stacks_of_record(struct kes_stacks *stacks, const struct kes_record *record,
			      const struct kes_stack *stack);
