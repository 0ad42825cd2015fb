#include "compare/merged_stacks.h"

#include <math.h>

#include "analysis/row_key.h"

#define WHOLE_WIDTH 1e9

/* Gives the number of the frame of that name under @parent. False when memory is out. */
static bool find_frame(struct kes_merged_stacks *stacks, uint32_t parent, struct kes_str name,
		       enum kes_frame_origin origin, uint32_t *out)
{
	const size_t count = stacks->loose.frames.count, number = kes_pool_number(&stacks->names, name);
	const struct kes_flame_frame *frame = KES_MAP_ITEM(
		&stacks->index, &stacks->loose.frames, (uint64_t)parent << 32 | number,
		(struct kes_flame_frame){ parent, (uint32_t)count,
					  count ? stacks->loose.frames.at[parent].depth + 1 : 0, 0, 0 });
	if (!frame || !number)
		return false;
	*out = frame->function;
	return *out < count ||
	       (KES_VEC_AT_GROWN(&stacks->sums, count) &&
		KES_VEC_PUSH(&stacks->functions,
			     (struct kes_stack_function){ kes_pool_text_of(&stacks->names, number), "",
							  origin, false }));
}

static struct kes_str compared_name(const struct kes_run_facts *run,
				    const struct kes_stack_function *function)
{
	struct kes_str name = kes_str_of(function->name);
	if (function->origin == KES_ORIGIN_TASK)
		return kes_run_task_name(run, kes_task_key(name));
	const char *file = kes_file_names_take(&run->files, &name);
	return file[0] ? kes_str_of(file) : name;
}

int kes_merged_stacks_add(struct kes_merged_stacks *stacks, const struct kes_run_facts *run,
			  const struct kes_profile *profile, enum kes_weight weight, uint64_t sample_ns,
			  struct kes_error *err)
{
	KES_AUTO(flame) struct kes_flame flame = { 0 };
	KES_TRY(kes_flame_build(profile, weight, &flame, err));
	KES_AUTO(free) uint32_t *merged = calloc(flame.frames.count, sizeof(*merged));
	if (!merged || !find_frame(stacks, UINT32_MAX, kes_str_of("all"), KES_ORIGIN_TASK, &merged[0]))
		return kes_fail_memory(err);
	if (!stacks->runs[run->side]++)
		stacks->sample_ns[run->side] = sample_ns;
	// A side's runs may have been sampled at several rates.
	const double scale = sample_ns && stacks->sample_ns[run->side]
				     ? (double)sample_ns / (double)stacks->sample_ns[run->side]
				     : 1;
	for (size_t i = 1; i < flame.frames.count; i++) {
		const struct kes_flame_frame *frame = &flame.frames.at[i];
		const struct kes_stack_function *function =
			&kes_profile_stacks(profile)->functions.at[frame->function];
		if (!find_frame(stacks, merged[frame->parent], compared_name(run, function), function->origin,
				&merged[i]))
			return kes_fail_memory(err);
		double *sums = stacks->sums.at[merged[i]].self[run->side];
		sums[KES_TOTALS] += scale * (double)frame->self;
		sums[KES_RATES] +=
			run->duration_ns ? scale * (double)frame->self * 1e9 / (double)run->duration_ns : 0;
	}
	return 0;
}

static double own_width(const struct kes_merged_weights *weights)
{
	return fmax(weights->self[KES_OLD], weights->self[KES_NEW]);
}

int kes_merged_stacks_finish(struct kes_merged_stacks *stacks, enum kes_basis basis, struct kes_error *err)
{
	const size_t count = stacks->loose.frames.count;
	if (count < 2)
		return 0;
	if (!KES_VEC_AT_GROWN(&stacks->weights, count - 1))
		return kes_fail_memory(err);
	stacks->is_time = stacks->sample_ns[KES_OLD] && stacks->sample_ns[KES_NEW];
	double width = 0;
	for (size_t i = count - 1; i; i--) {
		struct kes_merged_weights *weights = &stacks->weights.at[i];
		for (enum kes_side side = 0; side < KES_SIDES; side++) {
			weights->self[side] = stacks->sums.at[i].self[side][basis] /
					      fmax(stacks->runs[side], 1) *
					      (stacks->is_time ? (double)stacks->sample_ns[side] : 1);
			weights->total[side] += weights->self[side];
			stacks->weights.at[stacks->loose.frames.at[i].parent].total[side] +=
				weights->total[side];
		}
		width += own_width(weights);
	}
	for (size_t i = 1; i < count; i++)
		stacks->loose.frames.at[i].self =
			(uint64_t)ceil(own_width(&stacks->weights.at[i]) / width * WHOLE_WIDTH);
	stacks->loose.frames.at[0].parent = 0;
	return kes_flame_sort(&stacks->loose, stacks->functions.at, &stacks->flame, err);
}

void kes_merged_stacks_free(struct kes_merged_stacks *stacks)
{
	kes_auto_flame(&stacks->flame);
	kes_auto_flame(&stacks->loose);
	KES_VEC_FREE(&stacks->functions);
	KES_VEC_FREE(&stacks->weights);
	KES_VEC_FREE(&stacks->sums);
	kes_map_free(&stacks->index);
	kes_pool_free(&stacks->names);
}
