/* The differential flame graph: red where a frame has grown, blue where it has shrunk, and grey where it has
 * vanished. */
#pragma once

#include "compare/comparison.h"
#include "render/output.h"

/** @comparison was made with stacks, and has some. */
int kes_comparison_write_svg(const struct kes_comparison *comparison, struct kes_output *output,
			     struct kes_error *err);
