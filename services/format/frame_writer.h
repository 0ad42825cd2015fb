/* Gathers packets into a FrameBody, and compresses that into a frame that stands alone. */
#pragma once

#include "format/frame.h"

/** All zeros is a new one. */
struct kes_frame_writer {
	struct kes_buf plain;
	struct kes_buf compressed;
	struct ZSTD_CCtx_s *zstd;
	bool stays_plain;  // do not compress the body; each seal clears this
};

/** Adds one encoded Packet. */
void kes_frame_writer_add(struct kes_frame_writer *writer, const uint8_t *packet, size_t size);

/**
 * Makes what was added the body of @frame, whose other fields are the caller's, and starts afresh.
 * The body is valid until the next call on @writer.
 */
int kes_frame_writer_seal(struct kes_frame_writer *writer, struct kes_frame *frame, struct kes_error *err);

void kes_frame_writer_free(struct kes_frame_writer *writer);

/** A frame's header, and the tag and length of a packet. */
#define KES_FRAME_HEAD_MAX (KES_FRAME_HEADER_SIZE + 11u)

/**
 * For a plain @frame of one large @packet, which then need not be copied: stores all of the frame's bytes
 * that come before the packet, and returns how many those are.
 */
size_t kes_frame_head_store(struct kes_frame frame, struct kes_str packet, uint8_t head[KES_FRAME_HEAD_MAX]);
