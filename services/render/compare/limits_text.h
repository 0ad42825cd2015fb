/* What `summary --fail-if` found. */
#pragma once

#include "compare/limit.h"
#include "render/output.h"

/** Adds "control has 1.20 ms", with how many rows break the limit. It is not escaped. */
void kes_limit_add_finding(const struct kes_limit *limit, struct kes_buf *out);

/** Writes the limits, of which there may be none, and then the summary's tables. */
int kes_summary_write_markdown(const struct kes_summary *summary, const struct kes_limit *limits,
			       size_t count, struct kes_output *output, struct kes_error *err);
