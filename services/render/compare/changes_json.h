/* A comparison as JSON. */
#pragma once

#include "compare/comparison.h"
#include "render/json.h"
#include "render/output.h"

/** Adds the keys of one of its "changes" to an open object. */
void kes_change_members(struct kes_json *json, const struct kes_change *change);

/** The document of `diff --json`. It flushes @output. */
int kes_comparison_write_json(const struct kes_comparison *comparison, struct kes_output *output,
			      struct kes_error *err);
