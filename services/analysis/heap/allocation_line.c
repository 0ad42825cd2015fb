#include "analysis/heap/allocation_line.h"

#include <strings.h>

#include "analysis/function_name.h"

static bool is_of_program(const struct kes_stack_tree *tree, struct kes_own_line own)
{
	return own.node && !own.is_library &&
	       tree->functions.at[own.line->function].origin == KES_ORIGIN_USER;
}

static bool is_allocator(const char *name)
{
	static const char *const names[] = { "malloc",        "calloc",   "realloc",
					     "reallocarray",  "free",     "posix_memalign",
					     "aligned_alloc", "memalign", "__libc_malloc" };
	for (size_t i = 0; i < KES_COUNT(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return kes_str_starts(kes_str_of(name), "operator new");
}

static bool is_named_like_wrapper(const char *name)
{
	static const char *const endings[] = { "alloc", "alloc0", "allocz",   "alloc_n",   "allocate",
					       "dup",   "dup0",   "memalign", "allocarray" };
	KES_AUTO(buf) struct kes_buf buf = { 0 };
	kes_function_name_add_plain(&buf, name, false);
	const char *plain = kes_buf_text(&buf);
	const size_t size = strlen(plain);
	for (size_t i = 0; i < KES_COUNT(endings); i++)
		if (size >= strlen(endings[i]) &&
		    strcasecmp(plain + size - strlen(endings[i]), endings[i]) == 0)
			return true;
	return strstr(name, "operator new") != NULL;
}

static bool is_wrapper(const struct kes_stack_tree *tree, const struct kes_stack_line *line)
{
	return line->returns == KES_RETURNS_MEMORY ||
	       (line->returns != KES_RETURNS_OTHER &&
		is_named_like_wrapper(tree->functions.at[line->function].name));
}

/* An allocator that is linked into the program may have lines, which are not the user's. */
static struct kes_own_line first_line_outside_allocator(const struct kes_stack_tree *tree, uint32_t stack)
{
	uint32_t outside = 0;
	for (uint32_t node = stack; node; node = tree->nodes.at[node].parent) {
		const struct kes_stack_function *function = kes_stack_function_at(tree, node);
		if (function->origin == KES_ORIGIN_USER && is_allocator(function->name))
			outside = tree->nodes.at[node].parent;
	}
	const struct kes_own_line own = kes_own_line_of(tree, outside);
	return is_of_program(tree, own) ? own : kes_own_line_of(tree, stack);
}

static const struct kes_stack_function *callee_of(const struct kes_stack_tree *tree, uint32_t stack,
						  struct kes_own_line own)
{
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[own.node].location];
	if (own.line > &tree->lines.at[location->first_line])
		return &tree->functions.at[own.line[-1].function];
	while (stack && tree->nodes.at[stack].parent != own.node)
		stack = tree->nodes.at[stack].parent;
	const struct kes_stack_function *callee = kes_stack_function_at(tree, stack);
	return callee->origin == KES_ORIGIN_USER ? callee : NULL;
}

struct kes_allocation_line kes_allocation_line_of(const struct kes_stack_tree *tree, uint32_t stack)
{
	const struct kes_own_line none = kes_own_line_of(tree, 0);
	struct kes_own_line own = first_line_outside_allocator(tree, stack);
	if (!is_of_program(tree, own))
		return (struct kes_allocation_line){ own, none, NULL };
	struct kes_own_line caller = kes_own_line_above(tree, own);
	// A line is not given up for a caller that has none.
	while (is_of_program(tree, caller) && (caller.line->line || !own.line->line) &&
	       is_wrapper(tree, own.line)) {
		own = caller;
		caller = kes_own_line_above(tree, own);
	}
	return (struct kes_allocation_line){ own, is_of_program(tree, caller) ? caller : none,
					     callee_of(tree, stack, own) };
}

void kes_allocation_line_add_key(const struct kes_stack_tree *tree, uint32_t stack, struct kes_buf *key)
{
	const struct kes_allocation_line line = kes_allocation_line_of(tree, stack);
	kes_own_line_add_key(tree, line.own, key);
	kes_own_line_add_key(tree, line.caller, key);
}

size_t kes_line_uses_add(struct kes_line_uses *uses, const struct kes_stack_tree *tree, uint32_t stack,
			 uint64_t group, size_t amount)
{
	uses->key.size = 0;
	kes_buf_add(&uses->key, &group, sizeof(group));
	kes_own_line_add_key(tree, kes_allocation_line_of(tree, stack).own, &uses->key);
	size_t *count = uses->failed || uses->key.failed
				? NULL
				: KES_INTERN_ITEM(&uses->keys, &uses->counts, kes_buf_str(&uses->key), 0);
	uses->failed = !count;
	return count ? *count += amount : 0;
}

void kes_auto_line_uses(struct kes_line_uses *uses)
{
	kes_intern_free(&uses->keys);
	KES_VEC_FREE(&uses->counts);
	kes_buf_free(&uses->key);
}
