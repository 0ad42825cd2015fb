/* A stack as one line of the user's own code, and as JSON with all its frames. */
#pragma once

#include "render/json.h"
#include "timeline/timeline.h"

/** "db.c:42 in save"; without a line, "save" or "app+0x1a2c". It is escaped for a terminal. */
void kes_add_own_line(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack);

/** The same for an allocation, "leak.c:31 in on_message, via xmalloc"; and the line that calls that one, if
 * any does. */
void kes_add_allocation_line(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack);
void kes_add_allocation_caller(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack);

/** An object with that line's "function", "file" and "line"; or null if the stack has none. */
void kes_own_line_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
		       uint32_t stack);

/**
 * @key ends in "stack". Adds its frames under that, and under the same key with "stack_state" and "line" in
 * the place of that word, whether it is whole, and its own line.
 */
void kes_stack_members(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		       uint32_t stack);

/** The same for an allocation, with the key "stack". Its "line" is outside any wrappers, and "via" is what
 * that calls. */
void kes_allocation_members(struct kes_json *json, const struct kes_timeline *timeline, uint32_t stack);

/** As kes_own_line_json(), for the line that calls an allocation's. */
void kes_allocation_caller_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
				uint32_t stack);
