#include "render/export/folded.h"

#include "analysis/flame.h"
#include "render/export/weights.h"

/* The format has no escapes. */
static void add_frame(struct kes_buf *out, bool is_first, const char *name)
{
	kes_buf_add_text(out, is_first ? "" : ";");
	for (const char *c = name; *c; c++)
		kes_buf_add(out, *c == ';' ? ":" : c, 1);
}

void kes_folded_add_stack(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack)
{
	KES_VEC(uint32_t) functions = { 0 };  // the innermost first
	for (; stack; stack = tree->nodes.at[stack].parent) {
		const struct kes_stack_location *location =
			&tree->locations.at[tree->nodes.at[stack].location];
		for (uint32_t i = 0; i < location->line_count; i++)
			out->failed |=
				!KES_VEC_PUSH(&functions, tree->lines.at[location->first_line + i].function);
	}
	for (size_t i = functions.count; i--;)
		add_frame(out, i + 1 == functions.count, tree->functions.at[functions.at[i]].name);
	KES_VEC_FREE(&functions);
}

int kes_folded_visit(const struct kes_profile *profile, enum kes_weight weight, kes_folded_visitor visit,
		     void *context, struct kes_error *err)
{
	KES_AUTO(flame) struct kes_flame flame = { 0 };
	KES_TRY(kes_flame_build(profile, weight, &flame, err));
	KES_AUTO(buf) struct kes_buf stack = { 0 };
	KES_AUTO(free) size_t *ends = calloc(flame.deepest + 1, sizeof(*ends));
	if (!ends)
		return kes_fail_memory(err);
	for (size_t i = 1; i < flame.frames.count; i++) {
		const struct kes_flame_frame *frame = &flame.frames.at[i];
		const char *function = kes_profile_stacks(profile)->functions.at[frame->function].name;
		stack.size = ends[frame->depth - 1];
		add_frame(&stack, frame->depth == 1, function);
		KES_TRY(kes_buf_check(&stack, err));
		ends[frame->depth] = stack.size;
		const struct kes_folded_line line = { kes_buf_str(&stack), function, weight, frame->self };
		if (line.amount)
			KES_TRY(visit(context, &line, err));
	}
	return 0;
}

static int write_line(void *context, const struct kes_folded_line *line, struct kes_error *err)
{
	struct kes_output *output = context;
	kes_buf_add_str(&output->text, line->stack);
	kes_buf_add_char(&output->text, ' ');
	kes_buf_add_decimal(&output->text, line->amount, 1, ' ');
	kes_buf_add_char(&output->text, '\n');
	return kes_output_spill(output, err);
}

int kes_export_folded(struct kes_export *job, struct kes_error *err)
{
	KES_TRY(kes_export_read_profile(job, err));
	KES_TRY(kes_folded_visit(job->profile, job->weight, write_line, job->output, err));
	return kes_output_flush(job->output, err);
}
