/* The formats that `kestrace export` and `record -o` write. */
#pragma once

#include "render/export/job.h"

struct kes_export_format {
	const char *name;
	const char *endings[3];
	bool is_profile;                       // it has stacks and weights, and no timeline
	bool chooses_tasks;                    // it heeds the filter's tasks and CPUs
	const char *before_path, *after_path;  // how to open one
	int (*write)(struct kes_export *job, struct kes_error *err);
	bool takes_several;  // captures, in one file
};

/** It ends with a row of zeros. */
extern const struct kes_export_format kes_export_formats[];

/** Null if @path has no format's ending. Otherwise *@stem_size is its length without that. */
const struct kes_export_format *kes_export_format_of(const char *path, size_t *stem_size);
