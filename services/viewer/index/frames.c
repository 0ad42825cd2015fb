#include "viewer/index/frames.h"

const char *kes_origin_word(enum kes_frame_origin origin)
{
	return origin == KES_ORIGIN_TASK     ? "task"
	       : origin == KES_ORIGIN_USER   ? "user"
	       : origin == KES_ORIGIN_KERNEL ? "kernel"
					     : "note";
}

static void add_frame(struct kes_json *json, const struct kes_stack_tree *tree,
		      const struct kes_stack_line *line)
{
	const struct kes_stack_function *function = &tree->functions.at[line->function];
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "function", function->name);
	kes_json_text(json, "module", function->module);
	kes_json_text(json, "file", line->file);
	kes_json_unsigned(json, "line", line->line);
	kes_json_text(json, "origin", kes_origin_word(function->origin));
	kes_json_end_object(json);
}

void kes_frames_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
		     uint32_t stack)
{
	kes_json_begin_array(json, key);
	for (; stack; stack = tree->nodes.at[stack].parent) {
		const struct kes_stack_location *location =
			&tree->locations.at[tree->nodes.at[stack].location];
		for (uint32_t i = 0; i < location->line_count; i++)
			add_frame(json, tree, &tree->lines.at[location->first_line + i]);
	}
	kes_json_end_array(json);
}
