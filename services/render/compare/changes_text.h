/* A comparison for people: on a terminal, or as Markdown for a merge request. */
#pragma once

#include "compare/comparison.h"
#include "render/output.h"

struct kes_comparison_text_options {
	size_t top;  // rows in each table
	bool is_markdown;
	bool has_gates;
};

int kes_comparison_write_text(const struct kes_comparison *comparison,
			      struct kes_comparison_text_options options, struct kes_output *output,
			      struct kes_error *err);
