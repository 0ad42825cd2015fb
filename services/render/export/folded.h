/* Folded stacks: a line for each, "task;outer;inner WEIGHT". */
#pragma once

#include "render/export/job.h"

int kes_export_folded(struct kes_export *job, struct kes_error *err);

/** Adds "task;outer;inner". */
void kes_folded_add_stack(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack);

struct kes_folded_line {
	struct kes_str stack;
	const char *function;  // the innermost
	enum kes_weight weight;
	uint64_t amount;
};

typedef int (*kes_folded_visitor)(void *context, const struct kes_folded_line *line, struct kes_error *err);

/** Calls @visit for each stack that has some of @weight, in order of name, until it fails. */
int kes_folded_visit(const struct kes_profile *profile, enum kes_weight weight, kes_folded_visitor visit,
		     void *context, struct kes_error *err);
