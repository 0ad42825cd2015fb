/* The log lines of a span of time, as a table to show beside its critical path. */
#pragma once

#include "analysis/table.h"
#include "capture/capture.h"

/** @top is as for kes_table_new(). The caller frees *@out, after a failure too. */
int kes_log_lines_between(struct kes_capture *capture, uint64_t from, uint64_t to, size_t top,
			  struct kes_table **out, struct kes_error *err);
