#include "render/stack_line.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/function_name.h"
#include "analysis/heap/allocation_line.h"
#include "render/place.h"
#include "timeline/own_line.h"

static void add_line(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack,
		     struct kes_own_line own)
{
	if (!stack) {
		kes_buf_add_text(out, KES_NOT_TAKEN);
		return;
	}
	const struct kes_stack_function *function = &tree->functions.at[own.line->function];
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[own.node].location];
	const struct kes_stack_mapping *mapping = &tree->mappings.at[location->mapping];
	const char *slash = strrchr(own.line->file, '/');
	if (own.line->line && !own.is_library)
		kes_buf_printf(out, "%s:%u%s in ", slash ? slash + 1 : own.line->file, own.line->line,
			       kes_stack_find(tree, stack, KES_ORIGIN_GUESSED) ? "?" : "");
	kes_buf_add_text(out, function->name);
	if (function->is_unnamed && function->origin == KES_ORIGIN_USER)
		kes_buf_printf(out, "+0x%" PRIx64, location->address - mapping->start + mapping->offset);
	if (function->origin == KES_ORIGIN_KERNEL && !function->is_unnamed)
		kes_buf_add_text(out, " [kernel]");
	if (own.is_library && !function->is_unnamed)
		kes_buf_printf(out, " [%s]", function->module[0] ? function->module : "library");
	// The frames that are missing may hold the line.
	if (!kes_own_line_is_known(tree, own) && function->origin == KES_ORIGIN_USER &&
	    kes_stack_find(tree, stack, KES_ORIGIN_MISSING))
		kes_buf_add_text(out, " [cut short]");
}

void kes_add_own_line(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack)
{
	add_line(out, tree, stack, kes_own_line_of(tree, stack));
}

void kes_add_allocation_line(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack)
{
	const struct kes_allocation_line line = kes_allocation_line_of(tree, stack);
	add_line(out, tree, stack, line.own);
	if (!line.via)
		return;
	kes_buf_add_text(out, ", via ");
	if (line.via->is_unnamed)
		kes_buf_add_text(out, line.via->name);
	else
		kes_function_name_add_plain(out, line.via->name, false);
}

void kes_add_allocation_caller(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack)
{
	const struct kes_own_line caller = kes_allocation_line_of(tree, stack).caller;
	if (caller.node)
		add_line(out, tree, stack, caller);
}

static void line_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
		      struct kes_own_line own)
{
	if (!kes_own_line_is_known(tree, own)) {
		kes_json_null(json, key);
		return;
	}
	kes_json_begin_object(json, key);
	kes_json_text(json, "function", tree->functions.at[own.line->function].name);
	kes_json_text(json, "file", own.line->file);
	kes_json_unsigned(json, "line", own.line->line);
	kes_json_end_object(json);
}

void kes_own_line_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
		       uint32_t stack)
{
	line_json(json, key, tree, kes_own_line_of(tree, stack));
}

void kes_allocation_caller_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
				uint32_t stack)
{
	line_json(json, key, tree, kes_allocation_line_of(tree, stack).caller);
}

/* The label of missing frames, without its brackets; or "guessed", or "whole". */
static struct kes_str state_of(const struct kes_stack_tree *tree, uint32_t stack)
{
	const uint32_t missing = kes_stack_find(tree, stack, KES_ORIGIN_MISSING);
	if (stack && !missing)
		return kes_str_of(kes_stack_find(tree, stack, KES_ORIGIN_GUESSED) ? "guessed" : "whole");
	struct kes_str label =
		kes_str_of(missing ? kes_stack_function_at(tree, missing)->name + 1 : &KES_NOT_TAKEN[1]);
	kes_str_eat(&label, "stack ");
	return kes_str_cut(&label, ']');
}

static void add_frames_and_state(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
				 uint32_t stack)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	kes_json_begin_array(json, key);
	for (uint32_t node = stack; node; node = tree->nodes.at[node].parent) {
		struct kes_place place;
		if (!kes_stack_location_place(kes_reader_capture(kes_timeline_reader(timeline)), tree, node,
					      &place))
			continue;
		kes_json_begin_object(json, NULL);
		kes_place_members_of(json, kes_timeline_facts(timeline)->is_text, &place);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
	char other[64];
	snprintf(other, sizeof(other), "%s_state", key);
	kes_json_str(json, other, state_of(tree, stack));
}

void kes_stack_members(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		       uint32_t stack)
{
	add_frames_and_state(json, key, timeline, stack);
	char other[64];
	snprintf(other, sizeof(other), "%.*sline", (int)(strlen(key) - strlen("stack")), key);
	kes_own_line_json(json, other, kes_timeline_stacks(timeline), stack);
}

void kes_allocation_members(struct kes_json *json, const struct kes_timeline *timeline, uint32_t stack)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const struct kes_allocation_line line = kes_allocation_line_of(tree, stack);
	add_frames_and_state(json, "stack", timeline, stack);
	line_json(json, "line", tree, line.own);
	kes_json_text(json, "via", line.via ? line.via->name : NULL);
}
