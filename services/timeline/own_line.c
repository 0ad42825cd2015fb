#include "timeline/own_line.h"

#include "base/intern.h"

static bool starts_with_any(struct kes_str text, const char *words)
{
	for (struct kes_str rest = kes_str_of(words), word; (word = kes_str_word(&rest)).size;)
		if (word.size <= text.size && memcmp(text.at, word.at, word.size) == 0)
			return true;
	return false;
}

static bool is_system_library(const char *path)
{
	const char *slash = strrchr(path, '/');
	return starts_with_any(
		kes_str_of(slash ? slash + 1 : path),
		"libc.so libc-2. ld-linux ld-2. ld-musl ld-uClibc libuClibc libpthread libstdc++ "
		"libc++ libgcc_s libm.so libm-2. librt.so librt-2. libdl.so libdl-2. libatomic. "
		"libgomp. [vdso] [vectors] [sigpage]");
}

/* A toolchain's headers lie under /usr. So do the user's own sources, in a distribution's build: /usr/src. */
static bool is_system_header(const char *file)
{
	const struct kes_str path = kes_str_of(file);
	return strstr(file, "/include/c++/") || strstr(file, "/usr/include/") ||
	       (kes_str_starts(path, "/usr/") && !starts_with_any(path, "/usr/local/ /usr/src/") &&
		strstr(file, "/include/"));
}

/* A static program has these libraries in itself, so their code is told by its names and its files. */
static bool is_system_code(const char *function, const char *file)
{
	return is_system_header(file) || strstr(file, "/sysdeps/") || strstr(file, "/nptl/") ||
	       strstr(file, "/libio/") || strstr(file, "/rustc/") ||
	       starts_with_any(kes_str_of(function),
			       "std:: __gnu_cxx:: __gthread_ __libc_ __GI_ __pthread_ __lll_ _IO_") ||
	       strcmp(function, "_start") == 0;
}

static bool is_scheduler(const char *function)
{
	return starts_with_any(kes_str_of(function),
			       "__schedule schedule io_schedule preempt_schedule try_to_wake_up wake_up_ "
			       "__wake_up default_wake_function autoremove_wake_function swake_up");
}

static struct kes_own_line outer_line(const struct kes_stack_tree *tree, uint32_t node)
{
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[node].location];
	return (struct kes_own_line){ node, &tree->lines.at[location->first_line + location->line_count - 1],
				      false };
}

/* The first that is not among the @skipped innermost. Null if the location has none. */
static const struct kes_stack_line *own_line_in(const struct kes_stack_tree *tree,
						const struct kes_stack_location *location, uint32_t skipped)
{
	for (uint32_t i = skipped; i < location->line_count; i++) {
		const struct kes_stack_line *line = &tree->lines.at[location->first_line + i];
		if (line->line && !is_system_code(tree->functions.at[line->function].name, line->file))
			return line;
	}
	return NULL;
}

struct kes_own_line kes_own_line_of(const struct kes_stack_tree *tree, uint32_t stack)
{
	// The best first.
	enum {
		PROGRAM,
		LIBRARY_ENTRY,  // a name that the library documents
		LIBRARY,
		MISSING,
		KERNEL,
		ANY,
		CHOICES
	};
	uint32_t nodes[CHOICES] = { [ANY] = stack };
	for (uint32_t node = stack; node; node = tree->nodes.at[node].parent) {
		const struct kes_stack_location *location =
			&tree->locations.at[tree->nodes.at[node].location];
		const struct kes_stack_function *function = kes_stack_function_at(tree, node);
		size_t choice = function->origin == KES_ORIGIN_MISSING ? MISSING
				: function->origin == KES_ORIGIN_KERNEL && !is_scheduler(function->name)
					? KERNEL
					: ANY;
		if (function->origin == KES_ORIGIN_USER) {
			const bool is_library = is_system_library(tree->mappings.at[location->mapping].path);
			const struct kes_stack_line *line =
				is_library ? NULL : own_line_in(tree, location, 0);
			if (line)
				return (struct kes_own_line){ node, line, false };
			choice = is_library || is_system_code(function->name,
							      outer_line(tree, node).line->file)
					 ? (function->name[0] == '_' || function->is_unnamed ? LIBRARY
											     : LIBRARY_ENTRY)
					 : PROGRAM;
		}
		nodes[choice] = nodes[choice] ? nodes[choice] : node;
	}
	size_t best = 0;
	while (best < ANY && !nodes[best])
		best++;
	struct kes_own_line own = outer_line(tree, nodes[best]);
	own.is_library = best == LIBRARY_ENTRY || best == LIBRARY;
	return own;
}

struct kes_own_line kes_own_line_above(const struct kes_stack_tree *tree, struct kes_own_line own)
{
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[own.node].location];
	const uint32_t index = (uint32_t)(own.line - tree->lines.at) - location->first_line;
	const struct kes_stack_line *line = own_line_in(tree, location, index + 1);
	return line ? (struct kes_own_line){ own.node, line, false }
		    : kes_own_line_of(tree, tree->nodes.at[own.node].parent);
}

void kes_own_line_add_key(const struct kes_stack_tree *tree, struct kes_own_line own, struct kes_buf *key)
{
	if (kes_own_line_is_known(tree, own))
		kes_buf_add_str(key,
				KES_KEY_OF(own.line->function, (uintptr_t)own.line->file, own.line->line));
	else
		kes_buf_add_str(key, KES_KEY_OF(tree->nodes.at[own.node].location,
						kes_stack_find(tree, own.node, KES_ORIGIN_TASK), 0));
}

const struct kes_source_line *kes_own_line_in_place(const struct kes_place *place)
{
	for (size_t i = 0; i < place->frames.count && !is_system_library(kes_str_of(place->symbol.module).at);
	     i++) {
		const struct kes_source_line *line = &place->frames.at[i];
		if (line->line && !line->is_approximate &&
		    !is_system_code(kes_str_of(line->function).at, kes_str_of(line->file).at))
			return line;
	}
	return NULL;
}

/* The first frame from @node outwards that is the kernel's, or a program's; or 0. */
static uint32_t next_telling_frame(const struct kes_stack_tree *tree, uint32_t node)
{
	for (; node; node = tree->nodes.at[node].parent) {
		const enum kes_frame_origin origin = kes_stack_function_at(tree, node)->origin;
		const uint32_t mapping = tree->locations.at[tree->nodes.at[node].location].mapping;
		if (origin == KES_ORIGIN_KERNEL ||
		    (origin == KES_ORIGIN_USER && !is_system_library(tree->mappings.at[mapping].path)))
			break;
	}
	return node;
}

/* A compiler may make several calls of one line. */
static bool is_same_place(const struct kes_stack_tree *tree, uint32_t one, uint32_t other)
{
	const struct kes_stack_location *a = &tree->locations.at[one], *b = &tree->locations.at[other];
	bool is_same = a->line_count == b->line_count;
	for (uint32_t i = 0; one != other && is_same && i < a->line_count; i++) {
		const struct kes_stack_line *x = &tree->lines.at[a->first_line + i],
					    *y = &tree->lines.at[b->first_line + i];
		is_same = x->line && x->line == y->line && x->file == y->file && x->function == y->function;
	}
	return is_same;
}

bool kes_stacks_may_be_same(const struct kes_stack_tree *tree, uint32_t one, uint32_t other)
{
	if (!one || !other)
		return one == other;
	while ((one = next_telling_frame(tree, one)) && (other = next_telling_frame(tree, other))) {
		if (!is_same_place(tree, tree->nodes.at[one].location, tree->nodes.at[other].location))
			return false;
		one = tree->nodes.at[one].parent;
		other = tree->nodes.at[other].parent;
	}
	const uint32_t rest = next_telling_frame(tree, one ? one : other);
	return !rest || kes_stack_function_at(tree, rest)->origin != KES_ORIGIN_KERNEL;
}

/* The name of the system call that a function of the kernel is the entry of; or nothing. */
static struct kes_str call_of(struct kes_str function)
{
	struct kes_str name = { 0 };
	if (starts_with_any(function, "sys_ SyS_"))
		name = kes_str_skip(function, strlen("sys_"));
	else if (kes_str_starts(function, "ksys_"))
		name = kes_str_skip(function, strlen("ksys_"));
	else if (kes_str_starts(function, "__") && !kes_str_starts(function, "__sys_trace"))
		kes_str_find(function, "_sys_", &name);
	name.size -= kes_str_ends(name, "_time32") ? strlen("_time32") : 0;
	return name;
}

struct kes_str kes_sleep_cause_of(const struct kes_stack_tree *tree, uint32_t stack)
{
	struct kes_str cause = kes_str_of("");
	for (; stack; stack = tree->nodes.at[stack].parent) {
		const struct kes_stack_function *function = kes_stack_function_at(tree, stack);
		const struct kes_str name = kes_str_of(function->name);
		if (function->origin != KES_ORIGIN_KERNEL || function->is_unnamed)
			continue;
		if (call_of(name).size)
			cause = call_of(name);
		else if (starts_with_any(name, "handle_mm_fault do_page_fault do_user_addr_fault"))
			cause = kes_str_of(KES_PAGE_FAULT_CAUSE);
		else if (!cause.size && !is_scheduler(function->name))
			cause = name;
	}
	return cause;
}
