/* The row that describes a capture itself. Each function adds keys to an open object. */
#pragma once

#include "analysis/summary.h"
#include "render/json.h"

/** Those that are not known are left out. */
void kes_capture_row_measures(const struct kes_summary *summary, struct kes_json *json);

/** @path is the capture's, as the user gave it. */
void kes_capture_row_cells(const struct kes_summary *summary, const char *path, struct kes_json *json);
