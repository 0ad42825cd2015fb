#include "render/export/svg.h"

#include <inttypes.h>

#include "base/escape.h"
#include "flame_script.h"
#include "render/export/weights.h"
#include "render/session_facts.h"

enum {
	FRAMES_MAX = 50000,  // a browser grows slow with more
	ROW = 17,
	HEAD = 72,
	FOOT = 8,
};

static const char style[] =
	"text{font:12px Verdana,'DejaVu Sans',sans-serif;fill:#111;white-space:pre}"
	"#title{font-size:16px}.quiet{fill:#555}#reset{fill:#0645ad;cursor:pointer;display:none}"
	"#frames svg{cursor:pointer}#frames rect{stroke:#fff;stroke-width:.6}#frames svg:hover "
	"rect{stroke:#000}"
	"#frames .found rect{fill:#e65ce6}.caller{opacity:.55}.hidden{display:none}"
	"input{width:100%;height:22px;box-sizing:border-box;font:12px sans-serif}";

struct drawing {
	const struct kes_flame_picture *picture;
	const struct kes_flame *flame;
	struct kes_buf *out;
	uint64_t least;  // narrower frames are left out
	uint32_t deepest;
	size_t left_out;
};

static void choose_frames(struct drawing *drawing)
{
	const struct kes_flame *flame = drawing->flame;
	for (drawing->least = 1;; drawing->least += drawing->least / 4 + 1) {
		drawing->left_out = drawing->deepest = 0;
		for (size_t i = 0; i < flame->frames.count; i++) {
			if (flame->frames.at[i].total < drawing->least)
				drawing->left_out++;
			else
				drawing->deepest = KES_MAX(drawing->deepest, flame->frames.at[i].depth);
		}
		if (flame->frames.count - drawing->left_out <= FRAMES_MAX)
			return;
	}
}

static void add_heading(const struct drawing *drawing, uint32_t height)
{
	struct kes_buf *out = drawing->out;
	const struct kes_flame_picture *picture = drawing->picture;
	KES_AUTO(buf) struct kes_buf about = { 0 };
	kes_buf_add_str(&about, picture->about);
	if (drawing->left_out)
		kes_buf_printf(&about, "; the %zu narrowest frames are not drawn", drawing->left_out);
	kes_buf_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%u\">\n<style>%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text id=\"title\" x=\"1%%\" "
		"y=\"22\">",
		height, style);
	kes_escape_xml(out, picture->title);
	kes_buf_add_text(out, "</text>\n<text class=\"quiet\" x=\"1%\" y=\"42\">");
	kes_escape_xml(out, kes_buf_str(&about));
	kes_buf_add_text(out, "</text>\n<svg x=\"79%\" y=\"6\" width=\"20%\" height=\"50\">");
	for (size_t i = 0; i < KES_COUNT(picture->legend) && picture->legend[i].name; i++)
		kes_buf_printf(out,
			       "<rect x=\"%zu\" y=\"28\" width=\"10\" height=\"10\" fill=\"%s\"/><text "
			       "x=\"%zu\" y=\"37\">%s</text>",
			       i * 56, picture->legend[i].colour, i * 56 + 14, picture->legend[i].name);
	kes_buf_printf(
		out,
		"<foreignObject width=\"100%%\" height=\"24\"><input xmlns=\"http://www.w3.org/1999/xhtml\" "
		"id=\"search\" placeholder=\"Search\"/></foreignObject></svg>\n"
		"<text id=\"reset\" x=\"78%%\" y=\"22\" text-anchor=\"end\">Zoom out</text>\n"
		"<text id=\"details\" x=\"1%%\" y=\"%d\"/>\n"
		"<text id=\"matched\" x=\"78%%\" y=\"42\" text-anchor=\"end\"/>\n"
		"<svg id=\"frames\" x=\"1%%\" width=\"98%%\">\n",
		HEAD - 9);
	out->failed |= about.failed;
}

static const char *class_of(enum kes_frame_origin origin)
{
	switch (origin) {
	case KES_ORIGIN_TASK:
		return "task";
	case KES_ORIGIN_USER:
		return "user";
	case KES_ORIGIN_KERNEL:
		return "kernel";
	default:
		return "note";
	}
}

static void add_frame(const struct drawing *drawing, const struct kes_flame_frame *frame, uint64_t start)
{
	struct kes_buf *out = drawing->out;
	const struct kes_stack_function *function = &drawing->picture->functions[frame->function];
	const double percent = 100 / (double)drawing->flame->frames.at[0].total;
	const struct kes_str name = kes_str_of(function->name);
	kes_buf_printf(
		out,
		"<svg class=\"%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" data-at=\"%" PRIu64
		" %" PRIu64 " %u\"><title>",
		class_of(function->origin), (double)start * percent, HEAD + frame->depth * ROW,
		(double)frame->total * percent, ROW, start, frame->total, frame->depth);
	kes_escape_xml(out, name);
	kes_buf_add_text(out, function->module[0] ? " in " : "");
	kes_escape_xml(out, kes_str_of(function->module));
	kes_buf_add_text(out, ": ");
	drawing->picture->add_figures(drawing->picture->context, frame, out);
	kes_buf_add_text(out, "</title><rect width=\"100%\" height=\"100%\" fill=\"");
	drawing->picture->add_colour(drawing->picture->context, frame, out);
	kes_buf_add_text(out, "\"/><text x=\"4\" y=\"13\">");
	kes_escape_xml(out, name);
	kes_buf_add_text(out, "</text></svg>\n");
}

int kes_flame_draw(const struct kes_flame_picture *picture, struct kes_output *output, struct kes_error *err)
{
	const struct kes_flame *flame = picture->flame;
	// For each depth, where its next frame starts.
	KES_AUTO(free) uint64_t *starts = calloc(flame->deepest + 2, sizeof(*starts));
	if (!starts)
		return kes_fail_memory(err);
	struct drawing drawing = { .picture = picture, .flame = flame, .out = &output->text };
	choose_frames(&drawing);
	add_heading(&drawing, HEAD + (drawing.deepest + 1) * ROW + FOOT);
	for (size_t i = 0; i < flame->frames.count; i++) {
		const struct kes_flame_frame *frame = &flame->frames.at[i];
		starts[frame->depth + 1] = starts[frame->depth];
		if (frame->total >= drawing.least)
			add_frame(&drawing, frame, starts[frame->depth]);
		starts[frame->depth] += frame->total;
		KES_TRY(kes_output_spill(output, err));
	}
	kes_buf_add_text(drawing.out, "</svg>\n<script><![CDATA[\n");
	kes_buf_add(drawing.out, kes_flame_script, sizeof(kes_flame_script));
	kes_buf_add_text(drawing.out, "]]></script>\n</svg>\n");
	return kes_output_flush(output, err);
}

struct profile_graph {
	const struct kes_export *job;
	struct kes_flame flame;
};

static void add_weight(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out)
{
	const struct profile_graph *graph = context;
	const double percent = 100 / (double)graph->flame.frames.at[0].total;
	kes_add_weight(out, graph->job->weight, frame->total);
	kes_buf_printf(out, ", %.2f%%; itself %.2f%%", (double)frame->total * percent,
		       (double)frame->self * percent);
}

/* The name picks the shade, so a function has one colour throughout. */
static void add_colour(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out)
{
	const struct profile_graph *graph = context;
	const struct kes_stack_function *function =
		&kes_profile_stacks(graph->job->profile)->functions.at[frame->function];
	const enum kes_frame_origin origin = function->origin;
	const uint64_t shade = kes_hash(kes_str_of(function->name));
	const uint32_t step = (uint32_t)(shade % 24), lightness = 62 + (uint32_t)(shade / 24 % 12);
	if (origin == KES_ORIGIN_KERNEL)
		kes_buf_printf(out, "hsl(%u,92%%,%u%%)", 16 + step, lightness);
	else if (origin == KES_ORIGIN_USER)
		kes_buf_printf(out, "hsl(%u,62%%,%u%%)", 186 + step, lightness + 4);
	else
		kes_buf_add_text(out, origin == KES_ORIGIN_TASK ? "#ccc" : "#e8e2b8");
}

static void describe(const struct kes_timeline *timeline, struct kes_buf *about)
{
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	kes_add_device(about, kes_timeline_facts(timeline));
	kes_buf_printf(about, "%s%.3f s", about->size ? "; " : "",
		       (double)(totals->last_time - totals->first_time) / 1e9);
	if (totals->gaps || totals->lost_samples || totals->heap_lost_calls || totals->heap_lost_bytes ||
	    kes_coverage_is_damaged(kes_timeline_coverage(timeline)))
		kes_buf_add_text(about, "; some of the data was lost");
}

int kes_export_svg(struct kes_export *job, struct kes_error *err)
{
	KES_AUTO(flame) struct kes_flame flame = { 0 };
	KES_AUTO(buf) struct kes_buf about = { 0 };
	KES_TRY(kes_export_read_profile(job, err));
	KES_TRY(kes_flame_build(job->profile, job->weight, &flame, err));
	if (job->timeline)
		describe(job->timeline, &about);
	else
		kes_buf_add_text(&about, "from folded stacks");
	KES_TRY(kes_buf_check(&about, err));
	const struct profile_graph graph = { job, flame };
	const struct kes_flame_picture picture = {
		.flame = &flame,
		.functions = kes_profile_stacks(job->profile)->functions.at,
		.title = kes_buf_str(&job->contents),
		.about = kes_buf_str(&about),
		.legend = { { "task", "#ccc" },
			    { "user", "hsl(198,62%,66%)" },
			    { "kernel", "hsl(28,92%,62%)" } },
		.context = &graph,
		.add_figures = add_weight,
		.add_colour = add_colour,
	};
	return kes_flame_draw(&picture, job->output, err);
}
