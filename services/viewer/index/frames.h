/* Stacks, as web/api.d.ts describes them. */
#pragma once

#include "render/json.h"
#include "timeline/stacks.h"

/** An Origin. */
const char *kes_origin_word(enum kes_frame_origin origin);

/** Adds an array of Frames: the innermost first, with those that were inlined, and the task last. */
void kes_frames_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
		     uint32_t stack);
