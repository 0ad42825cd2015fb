/* The stacks of both sides as one tree, by their functions' names, with an old and a new weight for each
 * frame. */
#pragma once

#include "analysis/flame.h"
#include "compare/figures.h"

/** Means over the runs, on the comparison's basis. */
struct kes_merged_weights {
	double self[KES_SIDES], total[KES_SIDES];
};

struct kes_merged_sums {
	double self[KES_SIDES][KES_BASES];
};

/** All zeros has no runs. The first members are the result. */
struct kes_merged_stacks {
	/*
	 * The frames in the order of drawing. A frame's own width is the larger of its two weights, in
	 * billionths of the whole, so that what has vanished is drawn too. Its `function` is an index into
	 * the next two.
	 */
	struct kes_flame flame;
	KES_VEC(struct kes_stack_function) functions;
	KES_VEC(struct kes_merged_weights) weights;
	bool is_time;  // the weights are samples, turned into nanoseconds

	struct kes_flame loose;
	KES_VEC(struct kes_merged_sums) sums;
	struct kes_map index;  // by parent and name
	struct kes_pool names;
	uint32_t runs[KES_SIDES];
	uint64_t sample_ns[KES_SIDES];  // in each side's first run; or 0
};

/** @sample_ns is 0 unless @weight is of samples that each stand for so much time. */
int kes_merged_stacks_add(struct kes_merged_stacks *stacks, const struct kes_run_facts *run,
			  const struct kes_profile *profile, enum kes_weight weight, uint64_t sample_ns,
			  struct kes_error *err);

/** Fills the result. That has no frames if no stack has any weight. */
int kes_merged_stacks_finish(struct kes_merged_stacks *stacks, enum kes_basis basis, struct kes_error *err);

void kes_merged_stacks_free(struct kes_merged_stacks *stacks);
