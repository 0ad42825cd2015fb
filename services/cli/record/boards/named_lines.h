/* Passes on what several processes write to one stream, in whole lines, each after its writer's name. */
#pragma once

#include <poll.h>

#include "render/output.h"

/** One writer's end. Start from { fd, name }. */
struct kes_line_source {
	int fd;  // -1 once it has ended
	const char *name;
	struct kes_buf unfinished;
};

/** What to wait for. While nobody reads @out, its sources are made to wait. */
struct pollfd kes_line_source_pollfd(const struct kes_line_source *source, const struct kes_output *out);

/** Reads once, and adds the lines that are whole to @out. False if there was nothing to read. */
bool kes_line_source_read(struct kes_line_source *source, struct kes_output *out);

/** Adds what is left as a last line, and closes it. */
void kes_line_source_end(struct kes_line_source *source, struct kes_output *out);
