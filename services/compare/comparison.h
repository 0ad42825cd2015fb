/* `kestrace diff`: every table of two sides, each of one run or many. render/compare
 * shows it. */
#pragma once

#include "compare/changes.h"
#include "compare/merged_stacks.h"
#include "compare/run.h"
#include "compare/settings.h"

/** The table of a command's or a boot's critical path. */
#define KES_PATH_TABLE "path"

struct kes_comparison_options {
	const char *names[KES_SIDES];
	const struct kes_strings *files[KES_SIDES];  // one at least on each side
	// Opens one of those, with its debug files. Several threads call it at once.
	int (*open)(const void *context, enum kes_side side, size_t index, struct kes_capture **out,
		    struct kes_error *err);
	const void *context;
	_Atomic uint32_t *permille;  // if not null, it is kept at the part of the runs that is done
	struct kes_run_options reading;
	bool wants_stacks;
	bool has_weight;  // of those; or else it is the first that the first run has
	enum kes_weight weight;
};

struct kes_compared_side {
	const char *path;
	const struct kes_strings *files;
	struct kes_moments durations_ns;  // of the runs that have one
	size_t whole_jobs;                // the runs of a command or a boot
	size_t failed_commands;
	size_t runs_without_task;         // in which none of those that the filter names has run
	struct kes_strings empty_tables;  // that a run has recorded, and that had no rows in it
	struct kes_settings settings;     // of its first run
};

/** All zeros is a new one. Its texts are not escaped. */
struct kes_comparison {
	struct kes_compared_side sides[KES_SIDES];
	enum kes_basis basis;
	struct kes_changes changes;
	struct kes_notes notes;
	struct kes_problems problems;  // of the comparison, and of each run
	// If stacks were wanted.
	enum kes_weight weight;
	double weight_totals[KES_WEIGHT_COUNT];  // of all runs
	enum kes_basis stack_basis;              // a level, such as the live heap, is no rate
	struct kes_merged_stacks stacks;

	struct kes_figures figures;
};

/** It reads the runs on all the CPUs. The options' names and files must outlive @out, which is to be freed
 * after a failure too. */
int kes_compare(const struct kes_comparison_options *options, struct kes_comparison *out,
		struct kes_error *err);

void kes_auto_comparison(struct kes_comparison *comparison);
