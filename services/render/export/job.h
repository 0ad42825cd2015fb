/* One export: what a format's writer is given, and what it has to tell the user. */
#pragma once

#include "analysis/profile.h"
#include "capture/clock/host_time.h"
#include "render/output.h"

/** One of several captures that share a timeline. All zeros for a capture that stands alone. */
struct kes_export_machine {
	uint32_t number;  // from 1
	struct kes_str name;
	const struct kes_host_time *clock;
};

/** Start from the first group of members. */
struct kes_export {
	struct kes_capture *capture;
	struct kes_reader_options reading;
	struct kes_filter *filter;
	struct kes_output *output;
	enum kes_weight weight;           // KES_WEIGHT_COUNT for the first that the capture has
	const char *path;                 // of the capture
	const struct kes_labels *labels;  // for a capture that lacks them

	struct kes_export_machine machine;

	// The writer opens those that it needs. Folded stacks have only the profile.
	struct kes_reader *reader;
	struct kes_timeline *timeline;
	struct kes_profile *profile;

	struct kes_buf contents;  // such as "1200 CPU samples"; empty if it has all the records
	uint64_t rows;            // that the format rows has added to the output so far
	struct kes_notes notes;
	struct kes_notes warnings;  // besides the reader's
};

/** Opens the reader, the timeline and the profile. @options gets the job's filter. */
int kes_export_open_timeline(struct kes_export *job, struct kes_timeline_options options,
			     struct kes_error *err);

void kes_auto_export(struct kes_export *job);

/** For a format that shows when things happened. */
int kes_export_check_times(const struct kes_capture *capture, struct kes_error *err);
