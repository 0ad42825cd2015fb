/* `kestrace path`: the critical path of the recorded command, of a boot, or of the thread that a filter
 * names. */
#pragma once

#include "analysis/path/boot_end.h"
#include "analysis/path/critical_path.h"
#include "analysis/path/subject_thread.h"

/** All zeros is a new one. It must not move. */
struct kes_path_summary {
	struct kes_filter everything;
	struct kes_reader *reader;
	struct kes_timeline *timeline;  // read to its end
	struct kes_history *history;
	struct kes_subject_thread subject;
	struct kes_boot_end end;
	struct kes_critical_path path;
	struct kes_table *log_lines;  // of the path's time
	struct kes_notes notes;
};

/** @marker is null, or a glob for the marker at which a boot's path ends. It reads all of @capture, whatever
 * @filter's times are. @out is to be freed after a failure too. */
int kes_summarize_path(struct kes_capture *capture, struct kes_reader_options reading,
		       const struct kes_filter *filter, const char *marker,
		       struct kes_critical_path_options options, struct kes_path_summary *out,
		       struct kes_error *err);

/*
 * The two halves of that, for a timeline of the caller's, which is read between them. It wants stacks and
 * wakers, and has all the capture's times. They fill only the summary's @path.
 */
int kes_path_summary_observe(struct kes_path_summary *summary, struct kes_timeline *timeline,
			     const struct kes_filter *filter, const char *marker, struct kes_error *err);
int kes_path_summary_find(struct kes_path_summary *summary, struct kes_critical_path_options options,
			  struct kes_error *err);

void kes_auto_path_summary(struct kes_path_summary *summary);
