/* Reads back what an earlier host wrote of a session, so that the capture can be continued. */
#pragma once

#include "format/frame.h"

/** The part of a capture that can be kept: the frames from its start that are whole and in sequence. */
struct kes_earlier_frames {
	uint64_t bytes;
	uint64_t sequence;
	uint64_t host_frames;  // how many of them a host has added
};

typedef int (*kes_frame_handler)(void *context, const struct kes_frame *frame, struct kes_error *err);

/** Passes each of those frames to @handle. Fails if there is none. */
int kes_earlier_frames_read(const char *path, kes_frame_handler handle, void *context,
			    struct kes_earlier_frames *out, struct kes_error *err);
