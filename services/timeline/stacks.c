#include "timeline/stacks.h"

#include "base/escape.h"
#include "base/intern.h"
#include "symbols/names.h"
#include "symbols/user/spaces.h"

enum site {
	SITE_EXACT,
	SITE_RETURN,
	SITE_FUNCTION,
	SITE_COUNT,
};

/* What the keys of the locations that need more than one number start with. */
enum key_kind {
	KEY_LABEL,
	KEY_MODULE_CODE,
	KEY_ANONYMOUS_CODE,
};

struct kes_stacks {
	struct kes_reader *reader;
	struct kes_stack_tree tree;
	struct kes_intern function_keys, mapping_keys;
	// Locations: in the core kernel by address, in a user's file by its key, and all others.
	struct kes_map in_kernel[SITE_COUNT], in_files;
	struct kes_intern other_keys;
	KES_VEC(uint32_t) other_locations;
	// A hash table of node numbers, 0 for empty. The keys are the nodes themselves, for there may be many
	// millions.
	uint32_t *node_slots;
	size_t node_slot_count;
	struct kes_pool pool;  // if it has failed, so has all this
	struct kes_buf scratch, escaped;
	bool is_in_agent;  // the sample that is being added
};

static const char *keep_text(struct kes_stacks *stacks, struct kes_str text)
{
	stacks->escaped.size = 0;
	kes_escape_terminal(&stacks->escaped, text);
	stacks->pool.failed |= stacks->escaped.failed || stacks->scratch.failed;
	return kes_pool_text(&stacks->pool, kes_buf_str(&stacks->escaped));
}

static uint32_t fail(struct kes_stacks *stacks)
{
	stacks->pool.failed = true;
	return 0;
}

/* Equal texts from the pool are equal pointers. */
static uint32_t add_function(struct kes_stacks *stacks, struct kes_stack_function function)
{
	size_t number;
	if (stacks->pool.failed ||
	    !kes_intern_add(&stacks->function_keys,
			    KES_KEY_OF((uintptr_t)function.name, (uintptr_t)function.module, function.origin),
			    &number) ||
	    (number == stacks->tree.functions.count && !KES_VEC_PUSH(&stacks->tree.functions, function)))
		return fail(stacks);
	return (uint32_t)number;
}

static void add_line(struct kes_stacks *stacks, struct kes_stack_function function,
		     const struct kes_source_line *source)
{
	const struct kes_stack_line line = { add_function(stacks, function),
					     source && !source->is_approximate ? source->line : 0,
					     keep_text(stacks, kes_str_of(source ? source->file : NULL)),
					     source ? source->returns : KES_RETURNS_NOT_KNOWN };
	if (!KES_VEC_PUSH(&stacks->tree.lines, line))
		fail(stacks);
}

/* Its lines are those that were added last. */
static uint32_t add_location(struct kes_stacks *stacks, struct kes_stack_location location)
{
	location.line_count = (uint32_t)stacks->tree.lines.count - location.first_line;
	return !stacks->pool.failed && KES_VEC_PUSH(&stacks->tree.locations, location)
		       ? (uint32_t)stacks->tree.locations.count - 1
		       : fail(stacks);
}

/* @location has its mapping, and where it was seen. */
static uint32_t add_place(struct kes_stacks *stacks, const struct kes_place *place,
			  enum kes_frame_origin origin, struct kes_stack_location location)
{
	location.address = place->address;
	location.first_line = (uint32_t)stacks->tree.lines.count;
	location.binary = place->binary;
	const char *module = place->symbol.name ? place->symbol.module : place->region;
	struct kes_stack_function function = { .module = keep_text(stacks, kes_str_of(module)),
					       .origin = origin };
	for (size_t i = 0; i + 1 < place->frames.count; i++) {
		const char *name = place->frames.at[i].function;
		function.name = keep_text(stacks, kes_str_of(name ? name : "?"));
		add_line(stacks, function, &place->frames.at[i]);
	}
	stacks->scratch.size = 0;
	if (place->symbol.name)
		kes_name_add(&stacks->scratch, place->symbol.name, KES_NAME_GROUP);
	else
		kes_buf_printf(&stacks->scratch, "[%s]", module ? module : "kernel");
	function.name = keep_text(stacks, kes_buf_str(&stacks->scratch));
	function.is_unnamed = !place->symbol.name;
	add_line(stacks, function, place->frames.count ? &place->frames.at[place->frames.count - 1] : NULL);
	return add_location(stacks, location);
}

static bool find_other(const struct kes_stacks *stacks, struct kes_str key, uint32_t *location)
{
	size_t number;
	if (!kes_intern_find(&stacks->other_keys, key, &number) || number >= stacks->other_locations.count)
		return false;
	*location = stacks->other_locations.at[number];
	return true;
}

/* These two return @location. */
static uint32_t keep_other(struct kes_stacks *stacks, struct kes_str key, uint32_t location)
{
	size_t number;
	return !stacks->pool.failed && kes_intern_add(&stacks->other_keys, key, &number) &&
			       KES_VEC_PUSH(&stacks->other_locations, location)
		       ? location
		       : fail(stacks);
}

static uint32_t keep_in(struct kes_stacks *stacks, struct kes_map *map, uint64_t key, uint32_t location)
{
	return kes_map_put(map, key, location) ? location : fail(stacks);
}

static uintptr_t identity_of(struct kes_stacks *stacks, const char *text)
{
	return (uintptr_t)kes_pool_text(&stacks->pool, kes_str_of(text));
}

uint32_t kes_stacks_label_location(struct kes_stacks *stacks, enum kes_frame_origin origin, const char *name)
{
	const struct kes_str key = KES_KEY_OF(KEY_LABEL, origin, identity_of(stacks, name));
	uint32_t found;
	if (find_other(stacks, key, &found))
		return found;
	const struct kes_stack_location location = { .first_line = (uint32_t)stacks->tree.lines.count };
	add_line(stacks,
		 (struct kes_stack_function){ keep_text(stacks, kes_str_of(name[0] ? name : "\"\"")),
					      keep_text(stacks, kes_str_of("")), origin, false },
		 NULL);
	return keep_other(stacks, key, add_location(stacks, location));
}

static uint32_t kernel_location(struct kes_stacks *stacks, uint64_t address, enum site site,
				uint64_t session_ns)
{
	size_t index;
	if (kes_map_get(&stacks->in_kernel[site], address, &index))
		return (uint32_t)index;
	// An address in the core kernel always has the same name. Any other may change, as modules come and
	// go.
	struct kes_resolver *resolver = kes_capture_resolver(kes_reader_capture(stacks->reader));
	struct kes_symbol symbol = { 0 };
	const bool is_core =
		kes_resolver_name(resolver, address - (site == SITE_RETURN), session_ns, &symbol) &&
		!symbol.module;
	const struct kes_str key =
		KES_KEY_OF(KEY_MODULE_CODE, address, site, is_core ? 0 : identity_of(stacks, symbol.name),
			   identity_of(stacks, symbol.module));
	uint32_t location;
	if (!is_core && find_other(stacks, key, &location))
		return location;
	struct kes_place place;
	(site == SITE_RETURN ? kes_resolver_caller : kes_resolver_place)(resolver, address, session_ns,
									 &place);
	if (site == SITE_FUNCTION && place.frames.count)
		place.frames = (struct kes_source_frames){ place.frames.at + place.frames.count - 1, 1 };
	location = add_place(
		stacks, &place, KES_ORIGIN_KERNEL,
		(struct kes_stack_location){ .seen = { address, session_ns, 0, site == SITE_RETURN } });
	return is_core ? keep_in(stacks, &stacks->in_kernel[site], address, location)
		       : keep_other(stacks, key, location);
}

uint32_t kes_stacks_function_location(struct kes_stacks *stacks, uint64_t address, uint64_t session_ns)
{
	return kernel_location(stacks, address, SITE_FUNCTION, session_ns);
}

uint32_t kes_stacks_call_location(struct kes_stacks *stacks, uint64_t address, uint64_t session_ns)
{
	return kernel_location(stacks, address, SITE_RETURN, session_ns);
}

/* One mapping stands for a part of a file in every process. Returns 0 when memory is out. */
static uint32_t mapping_of(struct kes_stacks *stacks, const struct kes_user_code *code)
{
	const struct kes_mapping *found = &code->mapping;
	size_t number;
	if (stacks->pool.failed ||
	    !kes_intern_add(&stacks->mapping_keys, KES_KEY_OF(code->file, found->offset), &number))
		return fail(stacks);
	if (number + 1 == stacks->tree.mappings.count &&
	    !KES_VEC_PUSH(&stacks->tree.mappings,
			  (struct kes_stack_mapping){ code->file ? keep_text(stacks, kes_str_of(found->path))
								 : "[anonymous]",
						      found->id, code->file ? found->start : 0,
						      code->file ? found->end : INT64_MAX, found->offset }))
		return fail(stacks);
	return (uint32_t)number + 1;
}

/* A reason that does not name its file gets that before it. */
static const char *keep_reason(struct kes_stacks *stacks, const struct kes_place *place)
{
	stacks->scratch.size = 0;
	if (place->region && !strstr(place->reason, place->region))
		kes_buf_printf(&stacks->scratch, "an address in %s: ", place->region);
	kes_buf_add_text(&stacks->scratch, place->reason);
	return keep_text(stacks, kes_buf_str(&stacks->scratch));
}

static uint32_t user_location(struct kes_stacks *stacks, uint32_t space, uint64_t address)
{
	struct kes_capture *capture = kes_reader_capture(stacks->reader);
	struct kes_user_code code;
	kes_spaces_find(kes_capture_spaces(capture), space, address, &code);
	size_t index;
	if (code.file && kes_map_get(&stacks->in_files, code.key, &index))
		return (uint32_t)index;
	const struct kes_str key = KES_KEY_OF(KEY_ANONYMOUS_CODE, code.process, code.is_mapped ? address : 0);
	uint32_t location;
	if (!code.file && find_other(stacks, key, &location))
		return location;

	struct kes_place place;
	kes_spaces_place(kes_capture_spaces(capture), kes_capture_resolver(capture), &code, &place);
	if (!place.symbol.name && code.file && place.reason && !stacks->tree.unnamed_reason &&
	    !stacks->is_in_agent)
		stacks->tree.unnamed_reason = keep_reason(stacks, &place);
	const uint32_t mapping = mapping_of(stacks, &code);
	// Addresses are moved to where the file lay in the first process that had it.
	place.address =
		code.file ? address - code.mapping.start + stacks->tree.mappings.at[mapping].start : address;
	location = add_place(
		stacks, &place, KES_ORIGIN_USER,
		(struct kes_stack_location){ .mapping = mapping, .seen = { address, 0, space, false } });
	return code.file ? keep_in(stacks, &stacks->in_files, code.key, location)
			 : keep_other(stacks, key, location);
}

/* The slot that has that node, or the empty one that would. */
static uint32_t *node_slot(const struct kes_stacks *stacks, struct kes_stack_node node)
{
	const uint64_t key = (uint64_t)node.parent << 32 | node.location;
	for (size_t at = (size_t)((key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32);; at++) {
		uint32_t *slot = &stacks->node_slots[at & (stacks->node_slot_count - 1)];
		const struct kes_stack_node *other = &stacks->tree.nodes.at[*slot];
		if (!*slot || (other->parent == node.parent && other->location == node.location))
			return slot;
	}
}

static bool grow_node_slots(struct kes_stacks *stacks)
{
	free(stacks->node_slots);
	stacks->node_slot_count = stacks->node_slot_count ? 2 * stacks->node_slot_count : 1024;
	stacks->node_slots = stacks->node_slot_count <= UINT32_MAX
				     ? calloc(stacks->node_slot_count, sizeof(*stacks->node_slots))
				     : NULL;
	for (uint32_t i = 1; stacks->node_slots && i < stacks->tree.nodes.count; i++)
		*node_slot(stacks, stacks->tree.nodes.at[i]) = i;
	return stacks->node_slots;
}

uint32_t kes_stacks_push(struct kes_stacks *stacks, uint32_t parent, uint32_t location)
{
	const struct kes_stack_node node = { parent, location };
	if (stacks->pool.failed ||
	    (stacks->tree.nodes.count >= stacks->node_slot_count / 2 && !grow_node_slots(stacks)))
		return fail(stacks);
	uint32_t *slot = node_slot(stacks, node);
	if (!*slot)
		*slot = KES_VEC_PUSH(&stacks->tree.nodes, node) ? (uint32_t)stacks->tree.nodes.count - 1
								: fail(stacks);
	return *slot;
}

static uint32_t push_label(struct kes_stacks *stacks, uint32_t parent, enum kes_frame_origin origin,
			   const char *name)
{
	return kes_stacks_push(stacks, parent, kes_stacks_label_location(stacks, origin, name));
}

uint32_t kes_stacks_of_task(struct kes_stacks *stacks, uint32_t pid, uint64_t session_ns)
{
	return push_label(stacks, 0, KES_ORIGIN_TASK,
			  kes_tasks_find(kes_reader_tasks(stacks->reader), pid, session_ns)->name);
}

uint32_t kes_stacks_missing(struct kes_stacks *stacks, uint32_t pid, uint64_t session_ns, const char *why)
{
	const uint32_t task = pid == KES_ANY_TASK ? push_label(stacks, 0, KES_ORIGIN_TASK, "[any task]")
						  : kes_stacks_of_task(stacks, pid, session_ns);
	return push_label(stacks, task, KES_ORIGIN_MISSING, why);
}

static uint32_t location_of_frame(struct kes_stacks *stacks, const struct kes_stack *stack, size_t index)
{
	if (index >= stack->kernel_depth)
		return user_location(stacks, stack->space, stack->frames[index]);
	return kernel_location(stacks, stack->frames[index],
			       kes_stack_returns_to(stack, index) ? SITE_RETURN : SITE_EXACT,
			       stack->session_ns);
}

uint32_t kes_stacks_of_record(struct kes_stacks *stacks, const struct kes_record *record,
			      const struct kes_stack *stack)
{
	static const char *const modes[] = { "[user]", "[kernel]", "[hypervisor]", "[guest kernel]",
					     "[guest user]" };
	uint32_t node = kes_stacks_of_task(stacks, record->pid, record->session_ns);
	stacks->is_in_agent = kes_stack_is_agent(&stacks->tree, node);
	if (stack->end != KESTRACE__STACK_END__WHOLE && stack->end != KESTRACE__STACK_END__NOT_WANTED)
		node = push_label(stacks, node, KES_ORIGIN_MISSING,
				  stack->end == KESTRACE__STACK_END__SKIPPED &&
						  (record->type == KES_RECORD_EVENT ||
						   record->type == KES_RECORD_ALLOCATION) &&
						  stack->depth == stack->kernel_depth
					  ? KES_NOT_TAKEN
					  : "[cut short]");
	if (stack->method != KESTRACE__STACK_METHOD__TABLES)
		node = push_label(stacks, node, KES_ORIGIN_GUESSED, "[guessed]");
	for (size_t i = stack->depth; i--;)
		node = kes_stacks_push(stacks, node, location_of_frame(stacks, stack, i));
	if (!kes_record_is_sampled(record))
		return node;
	const Kestrace__CpuMode mode = record->sample.mode;
	if ((!stack->depth || mode > KESTRACE__CPU_MODE__KERNEL) && (size_t)mode < KES_COUNT(modes))
		node = push_label(stacks, node, KES_ORIGIN_NOTE, modes[mode]);
	return node;
}

bool kes_stack_location_place(struct kes_capture *capture, const struct kes_stack_tree *tree, uint32_t node,
			      struct kes_place *out)
{
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[node].location];
	const enum kes_frame_origin origin = kes_stack_function_at(tree, node)->origin;
	if (origin == KES_ORIGIN_KERNEL)
		(location->seen.is_return ? kes_resolver_caller : kes_resolver_place)(
			kes_capture_resolver(capture), location->seen.address, location->seen.session_ns,
			out);
	if (origin == KES_ORIGIN_USER) {
		struct kes_user_code code;
		kes_spaces_find(kes_capture_spaces(capture), location->seen.space, location->seen.address,
				&code);
		kes_spaces_place(kes_capture_spaces(capture), kes_capture_resolver(capture), &code, out);
	}
	return origin == KES_ORIGIN_KERNEL || origin == KES_ORIGIN_USER;
}

struct kes_stacks *kes_stacks_new(struct kes_reader *reader)
{
	struct kes_stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return NULL;
	stacks->reader = reader;
	kes_stacks_label_location(stacks, KES_ORIGIN_TASK, "all");
	const struct kes_stack_mapping kernel = {
		.path = "[kernel.kallsyms]",
		.id = reader ? kes_capture_resolver(kes_reader_capture(reader))->files.id
			     : (struct kes_build_id){ .size = 0 },
		.end = UINT64_MAX
	};
	if (!stacks->pool.failed && KES_VEC_PUSH(&stacks->tree.nodes, (struct kes_stack_node){ 0 }) &&
	    KES_VEC_PUSH(&stacks->tree.mappings, kernel))
		return stacks;
	kes_stacks_free(stacks);
	return NULL;
}

void kes_stacks_free(struct kes_stacks *stacks)
{
	KES_VEC_FREE(&stacks->tree.functions);
	KES_VEC_FREE(&stacks->tree.lines);
	KES_VEC_FREE(&stacks->tree.mappings);
	KES_VEC_FREE(&stacks->tree.locations);
	KES_VEC_FREE(&stacks->tree.nodes);
	kes_intern_free(&stacks->function_keys);
	kes_intern_free(&stacks->mapping_keys);
	kes_intern_free(&stacks->other_keys);
	for (size_t i = 0; i < SITE_COUNT; i++)
		kes_map_free(&stacks->in_kernel[i]);
	kes_map_free(&stacks->in_files);
	KES_VEC_FREE(&stacks->other_locations);
	free(stacks->node_slots);
	kes_pool_free(&stacks->pool);
	kes_buf_free(&stacks->scratch);
	kes_buf_free(&stacks->escaped);
	free(stacks);
}

const struct kes_stack_tree *kes_stacks_tree(const struct kes_stacks *stacks)
{
	return &stacks->tree;
}

bool kes_stacks_have_failed(const struct kes_stacks *stacks)
{
	return stacks->pool.failed;
}
