/*
 * Fills a reader's merge: from the frames of a file, from the pages of a trace.dat, or from the frames that a
 * live session is fed. It knows up to which time the merge is complete, and which frames a seek may pass
 * over.
 */
#pragma once

#include "capture/capture.h"
#include "capture/dat/pages.h"
#include "capture/kes/data.h"
#include "capture/kes/frame_file.h"
#include "capture/kes/late_frames.h"
#include "capture/reader_options.h"
#include "format/frame_reader.h"

/** Set the first five members, which it borrows, and leave the rest zero. */
struct kes_intake {
	struct kes_metadata *metadata;
	const struct kes_reader_options *options;
	struct kes_problems *problems;
	struct kes_merge *merge;
	struct kes_user_stacks *user_stacks;

	uint64_t limit;   // no record that is yet to be decoded is earlier, but for those of late frames
	bool has_all;     // nothing more will go into the merge
	bool is_partial;  // only the logs were read, or the file still grows, so no count can be checked
	uint64_t complete_until;  // of a live session: see kes_reader_complete_until()

	struct kes_dat_pages *dat;  // null unless the pages come from a trace.dat or from text
	struct kes_data_decoder *data;
	struct kes_frame_file file;  // its fd is negative unless the frames come from a file
	struct kes_late_frames late;
	uint64_t sequence;
	struct kes_frame_reader live_unpacker;
};

/** @intake is to be freed after a failure too. */
int kes_intake_open(struct kes_intake *intake, struct kes_capture_storage storage, struct kes_error *err);
void kes_intake_free(struct kes_intake *intake);

/** The merge has every record up to this stamp. */
static inline uint64_t kes_intake_limit(const struct kes_intake *intake)
{
	return KES_MIN(intake->limit, kes_late_frames_limit(&intake->late));
}

/** Returns 1 if it has read on in the file; 0 if that has no more, or the session is live. */
int kes_intake_read_more(struct kes_intake *intake, struct kes_error *err);

/** See kes_reader_feed() and kes_reader_end_feed(). */
int kes_intake_feed(struct kes_intake *intake, const struct kes_frame *frame, struct kes_error *err);
int kes_intake_end_feed(struct kes_intake *intake, struct kes_error *err);

/** Calls the options' `on_progress`. -ECANCELED if their `is_stopped` is set. */
int kes_intake_tell_progress(const struct kes_intake *intake, uint64_t bytes, struct kes_error *err);

/** What seeking has left undecoded so far. */
struct kes_passed_over kes_intake_passed_over(const struct kes_intake *intake);
