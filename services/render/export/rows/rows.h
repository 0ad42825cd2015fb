/*
 * Every table of the summary, and the stacks of every weight, for a database: a line of JSON for each row.
 * docs/fleets.md has the schema. The SQL in packaging/sql relies on the order of a line's keys.
 */
#pragma once

#include "render/export/job.h"

int kes_export_rows(struct kes_export *job, struct kes_error *err);
