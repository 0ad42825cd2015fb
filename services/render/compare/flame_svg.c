#include "render/compare/flame_svg.h"

#include <math.h>

#include "render/compare/values.h"
#include "render/export/svg.h"
#include "render/export/weights.h"

#define GONE_COLOUR "#9aa0a6"

static void add_weight(const struct kes_comparison *comparison, double amount, struct kes_buf *out)
{
	const struct kes_weight_words *words = &kes_weight_words[comparison->weight];
	const enum kes_column_kind kind = comparison->stacks.is_time || !words->unit ? KES_COLUMN_DURATION
					  : comparison->weight == KES_WEIGHT_GROWTH  ? KES_COLUMN_BYTE_RATE
					  : words->is_size                           ? KES_COLUMN_BYTES
										     : KES_COLUMN_COUNT;
	kes_add_figure(out, kind, amount, comparison->stack_basis == KES_RATES);
}

static void add_pair(const struct kes_comparison *comparison, const double weights[KES_SIDES],
		     struct kes_buf *out)
{
	add_weight(comparison, weights[KES_OLD], out);
	kes_buf_add_text(out, " to ");
	add_weight(comparison, weights[KES_NEW], out);
	kes_buf_add_text(out, ", ");
	kes_add_percent_change(out, weights[KES_OLD], weights[KES_NEW]);
}

static void add_figures(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out)
{
	const struct kes_comparison *comparison = context;
	const struct kes_merged_weights *weights = &comparison->stacks.weights.at[frame->function];
	add_pair(comparison, weights->total, out);
	if (!frame->self || frame->self == frame->total)
		return;
	kes_buf_add_text(out, "; itself ");
	add_pair(comparison, weights->self, out);
}

/* The root of the change makes one of a tenth easy to see. */
static void add_colour(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out)
{
	const struct kes_comparison *comparison = context;
	const double *total = comparison->stacks.weights.at[frame->function].total;
	const double change = (total[KES_NEW] - total[KES_OLD]) / fmax(total[KES_NEW], total[KES_OLD]);
	if (total[KES_NEW] == 0)
		kes_buf_add_text(out, GONE_COLOUR);
	else
		kes_buf_printf(out, "hsl(%d,%d%%,%.0f%%)", change > 0 ? 4 : 212, change == 0 ? 0 : 85,
			       95 - 35 * sqrt(fabs(change)));
}

int kes_comparison_write_svg(const struct kes_comparison *comparison, struct kes_output *output,
			     struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf title = { 0 };
	KES_AUTO(buf) struct kes_buf about = { 0 };
	kes_buf_printf(&title, "Change in %s: ", kes_weight_words[comparison->weight].title);
	add_pair(comparison, comparison->stacks.weights.at[0].total, &title);
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		const size_t runs = comparison->sides[side].files->count;
		kes_buf_printf(&about, "%s %s (%zu run%s)", side == KES_OLD ? "From" : " to",
			       comparison->sides[side].path, runs, runs == 1 ? "" : "s");
	}
	kes_buf_add_text(&about, "; a width is the larger of the two weights");
	if (title.failed || about.failed)
		return kes_fail_memory(err);
	const struct kes_flame_picture picture = {
		.flame = &comparison->stacks.flame,
		.functions = comparison->stacks.functions.at,
		.title = kes_buf_str(&title),
		.about = kes_buf_str(&about),
		.legend = { { "more", "hsl(4,85%,66%)" },
			    { "less", "hsl(212,85%,66%)" },
			    { "gone", GONE_COLOUR } },
		.context = comparison,
		.add_figures = add_figures,
		.add_colour = add_colour,
	};
	return kes_flame_draw(&picture, output, err);
}
