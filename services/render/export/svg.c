#include "render/export/svg.h"

#include <inttypes.h>

#include "analysis/flame.h"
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
	const struct kes_export *job;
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

/* The name picks the shade, so a function has one colour throughout. */
static void add_colour(struct kes_buf *out, enum kes_frame_origin origin, uint64_t shade)
{
	const uint32_t step = (uint32_t)(shade % 24), lightness = 62 + (uint32_t)(shade / 24 % 12);
	if (origin == KES_ORIGIN_KERNEL)
		kes_buf_printf(out, "hsl(%u,92%%,%u%%)", 16 + step, lightness);
	else if (origin == KES_ORIGIN_USER)
		kes_buf_printf(out, "hsl(%u,62%%,%u%%)", 186 + step, lightness + 4);
	else
		kes_buf_add_text(out, origin == KES_ORIGIN_TASK ? "#ccc" : "#e8e2b8");
}

static void add_heading(const struct drawing *drawing, uint32_t height)
{
	struct kes_buf *out = drawing->out;
	const struct kes_timeline *timeline = drawing->job->timeline;
	const struct kes_totals *totals = kes_timeline_totals(timeline);
	KES_AUTO(buf) struct kes_buf about = { 0 };
	kes_add_device(&about, kes_timeline_facts(timeline));
	kes_buf_printf(&about, "%s%.3f s", about.size ? "; " : "",
		       (double)(totals->last_time - totals->first_time) / 1e9);
	if (totals->gaps || totals->lost_samples || totals->heap_lost_calls || totals->heap_lost_bytes ||
	    kes_coverage_is_damaged(kes_timeline_coverage(timeline)))
		kes_buf_add_text(&about, "; some of the data was lost");
	if (drawing->left_out)
		kes_buf_printf(&about, "; the %zu narrowest frames are not drawn", drawing->left_out);
	kes_buf_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%u\">\n<style>%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text id=\"title\" x=\"1%%\" "
		"y=\"22\">",
		height, style);
	kes_escape_xml(out, kes_buf_str(&drawing->job->contents));
	kes_buf_add_text(out, "</text>\n<text class=\"quiet\" x=\"1%\" y=\"42\">");
	kes_escape_xml(out, kes_buf_str(&about));
	kes_buf_add_text(out, "</text>\n<svg x=\"79%\" y=\"6\" width=\"20%\" height=\"50\">");
	static const struct {
		enum kes_frame_origin origin;
		const char *name;
	} legend[] = { { KES_ORIGIN_TASK, "task" },
		       { KES_ORIGIN_USER, "user" },
		       { KES_ORIGIN_KERNEL, "kernel" } };
	for (size_t i = 0; i < KES_COUNT(legend); i++) {
		kes_buf_printf(out, "<rect x=\"%zu\" y=\"28\" width=\"10\" height=\"10\" fill=\"", i * 56);
		add_colour(out, legend[i].origin, 12);
		kes_buf_printf(out, "\"/><text x=\"%zu\" y=\"37\">%s</text>", i * 56 + 14, legend[i].name);
	}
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
	const struct kes_stack_function *function =
		&kes_profile_stacks(drawing->job->profile)->functions.at[frame->function];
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
	kes_add_weight(out, drawing->job->weight, frame->total);
	kes_buf_printf(out, ", %.2f%%; itself %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"",
		       (double)frame->total * percent, (double)frame->self * percent);
	add_colour(out, function->origin, kes_hash(name));
	kes_buf_add_text(out, "\"/><text x=\"4\" y=\"13\">");
	kes_escape_xml(out, name);
	kes_buf_add_text(out, "</text></svg>\n");
}

int kes_export_svg(struct kes_export *job, struct kes_error *err)
{
	KES_AUTO(flame) struct kes_flame flame = { 0 };
	KES_TRY(kes_export_read_profile(job, err));
	KES_TRY(kes_flame_build(job->profile, job->weight, &flame, err));
	// For each depth, where its next frame starts.
	KES_AUTO(free) uint64_t *starts = calloc(flame.deepest + 2, sizeof(*starts));
	if (!starts)
		return kes_fail_memory(err);
	struct drawing drawing = { .job = job, .flame = &flame, .out = &job->output->text };
	choose_frames(&drawing);
	add_heading(&drawing, HEAD + (drawing.deepest + 1) * ROW + FOOT);
	for (size_t i = 0; i < flame.frames.count; i++) {
		const struct kes_flame_frame *frame = &flame.frames.at[i];
		starts[frame->depth + 1] = starts[frame->depth];
		if (frame->total >= drawing.least)
			add_frame(&drawing, frame, starts[frame->depth]);
		starts[frame->depth] += frame->total;
		KES_TRY(kes_output_spill(job->output, err));
	}
	kes_buf_add_text(drawing.out, "</svg>\n<script><![CDATA[\n");
	kes_buf_add(drawing.out, kes_flame_script, sizeof(kes_flame_script));
	kes_buf_add_text(drawing.out, "]]></script>\n</svg>\n");
	return kes_output_flush(job->output, err);
}
