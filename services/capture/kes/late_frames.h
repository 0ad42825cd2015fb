/*
 * The command's output and the logs give way to events, so their frames may lie anywhere after their time in
 * a file: those of a ring follow all of its events. Each such source is therefore read at a position of its
 * own.
 */
#pragma once

#include "capture/kes/data.h"
#include "capture/kes/frame_file.h"

struct kes_late_source {
	uint32_t id;
	struct kes_frame_file file;
	uint64_t frames_left;
	uint64_t limit;  // none of its records that are yet to be decoded is earlier
};

/** All zeros has no such source. */
struct kes_late_frames {
	KES_VEC(struct kes_late_source) sources;
	struct kes_late_source *earliest;  // null once all have been read
};

/** @file is at the capture's first frame. */
int kes_late_frames_open(struct kes_late_frames *late, const struct kes_metadata *metadata,
			 const struct kes_frame_file *file, struct kes_error *err);

/** As kes_data_decoder_limit(). */
static inline uint64_t kes_late_frames_limit(const struct kes_late_frames *late)
{
	return late->earliest ? late->earliest->limit : UINT64_MAX;
}

/** Decodes the next frame of the source that is furthest behind, which must exist. */
int kes_late_frames_read(struct kes_late_frames *late, struct kes_data_decoder *decoder,
			 struct kes_error *err);

void kes_late_frames_free(struct kes_late_frames *late);
