/*
 * What one worker has read of a file, which it keeps for the next question: the capture, the summary of the
 * last span, and every thread's past.
 */
#pragma once

#include <stdatomic.h>

#include "analysis/path/thread_pasts.h"
#include "analysis/summary.h"
#include "viewer/file.h"

/** All zeros is a new one. It must not move. */
struct kes_readings {
	// Other threads may use these two.
	atomic_bool is_stopped;
	_Atomic uint32_t permille;  // of the file that has been read

	const struct kes_viewed_file *file;
	struct kes_capture *capture;

	struct kes_filter span;
	size_t top;
	struct kes_reader *summary_reader;
	struct kes_summary summary;

	struct kes_filter everything;
	struct kes_reader *past_reader;
	struct kes_timeline *past_timeline;
	struct kes_history *history;
	struct kes_thread_pasts pasts;
};

/** Makes @file the one that is read, as it is now. */
int kes_readings_open(struct kes_readings *readings, const struct kes_viewed_file *file,
		      struct kes_error *err);

/** The options for a reader that shows its progress here, and can be stopped. */
struct kes_reader_options kes_readings_options(struct kes_readings *readings);

/** As `summary` reads @capture, with each row's details. *@reader and @out are to be freed after a failure
 * too. */
int kes_summarize_for_page(struct kes_capture *capture, struct kes_reader_options reading,
			   const struct kes_filter *filter, size_t top, struct kes_reader **reader,
			   struct kes_summary *out, struct kes_error *err);

/** Makes the summary that of these times. A @top of 0 is as many rows as the last time. */
int kes_readings_summarize(struct kes_readings *readings, const struct kes_viewed_file *file, uint64_t from,
			   uint64_t to, size_t top, struct kes_error *err);

/** Fills the history and the pasts. */
int kes_readings_follow_threads(struct kes_readings *readings, const struct kes_viewed_file *file,
				struct kes_error *err);

void kes_readings_clear(struct kes_readings *readings);
