/* `kestrace summary`: every analysis of tables/list.h, over one reading of a capture. */
#pragma once

#include "analysis/cpu_time.h"
#include "analysis/profile.h"
#include "analysis/table.h"

struct kes_summary_options {
	const struct kes_filter *filter;
	size_t top;           // the user's --top
	bool keeps_all_rows;  // or else only those that a terminal shows
	bool keeps_details;   // each row's moment and histogram
};

/** What recording cost the device. */
struct kes_recorder_cost {
	const char *name;  // of its tasks
	struct kes_cpu_time time;
	bool is_known;
	uint64_t cpu_ns;
	double percent;  // of one CPU
};

struct kes_analysis;

/** All zeros is a new one. */
struct kes_summary {
	struct kes_timeline *timeline;  // read to its end
	struct kes_profile *profile;
	KES_VEC(struct kes_analysis *) analyses;  // until it is finished
	KES_VEC(struct kes_table *) tables;
	struct kes_recorder_cost recorder;
	struct kes_notes notes;
};

/**
 * @reader comes from kes_timeline_open_reader(), and must outlive @out. That is to be freed after a failure
 * too.
 */
int kes_summarize(struct kes_reader *reader, const struct kes_summary_options *options,
		  struct kes_summary *out, struct kes_error *err);

/*
 * The same in steps, for a live session. The first gives @summary its timeline. The analyses are started
 * before its window begins, and finished once it has ended.
 */
int kes_summary_open(struct kes_summary *summary, struct kes_reader *reader, const struct kes_filter *filter,
		     struct kes_error *err);
int kes_summary_start(struct kes_summary *summary, const struct kes_summary_options *options,
		      struct kes_error *err);
int kes_summary_finish(struct kes_summary *summary, struct kes_error *err);

void kes_auto_summary(struct kes_summary *summary);
