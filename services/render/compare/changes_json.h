/* A comparison as JSON. */
#pragma once

#include "compare/comparison.h"
#include "render/output.h"

/** The document of `diff --json`. It flushes @output. */
int kes_comparison_write_json(const struct kes_comparison *comparison, struct kes_output *output,
			      struct kes_error *err);
