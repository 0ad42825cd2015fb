/* `kestrace summary`, for a terminal and as JSON: whatever tables it has, and the recorder's cost. */
#pragma once

#include "analysis/summary.h"
#include "render/output.h"

/** Adds a blank line, and one that says what recording cost. */
void kes_summary_add_recorder(const struct kes_summary *summary, struct kes_buf *out);

int kes_summary_write_text(const struct kes_summary *summary, struct kes_output *output,
			   struct kes_error *err);
int kes_summary_write_json(const struct kes_summary *summary, struct kes_output *output,
			   struct kes_error *err);
