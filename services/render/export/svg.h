/*
 * A flame graph. Each frame is a nested <svg>, which clips its own label and is placed in percent, so the
 * picture is right at any width, and where scripts do not run. It hangs from the top, so that a few deep
 * stacks do not push the wide frames off the first screen.
 */
#pragma once

#include "analysis/flame.h"
#include "render/export/job.h"

/** Its texts are not escaped. */
struct kes_flame_picture {
	const struct kes_flame *flame;
	const struct kes_stack_function *functions;  // that the frames' numbers stand for
	struct kes_str title, about;
	struct {
		const char *name, *colour;
	} legend[4];
	// These add what a frame's tooltip says after its name, and its colour. Neither may need escaping.
	const void *context;
	void (*add_figures)(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out);
	void (*add_colour)(const void *context, const struct kes_flame_frame *frame, struct kes_buf *out);
};

int kes_flame_draw(const struct kes_flame_picture *picture, struct kes_output *output, struct kes_error *err);

int kes_export_svg(struct kes_export *job, struct kes_error *err);
