/*
 * Frames: the unit of a capture file, of the session socket, and of a worker's channel. The layout
 * is in docs/capture-format.md. The header and the body have a CRC each, so that a reader can find
 * the next frame after damage, and the daemon can number a frame without touching its body.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buf.h"

#define KES_FRAME_HEADER_SIZE 64u
#define KES_FRAME_SYNC "\xf7kes"
/** The limit for a body, compressed or not. */
#define KES_FRAME_BODY_MAX (8u << 20)

/** A capture starts with the magic, the format version, and the CRC of both. */
#define KES_CAPTURE_MAGIC "\x89KES\r\n\x1a\n"
#define KES_CAPTURE_HEADER_SIZE 16u
#define KES_CAPTURE_VERSION 2u

enum kes_frame_class {
	KES_FRAME_STATE = 1,
	KES_FRAME_DATA = 2,
	KES_FRAME_CONTROL = 3
};

enum kes_frame_encoding {
	KES_FRAME_PLAIN = 0,
	KES_FRAME_ZSTD = 1
};

struct kes_frame {
	uint8_t frame_class;
	uint8_t encoding;
	uint16_t source;
	uint32_t body_size;
	uint32_t plain_size;
	uint64_t sequence;
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t watermark_ns;
	uint32_t key;
	uint32_t generation;
	uint32_t body_crc;
	const uint8_t *body;  // set by whoever has the bytes
};

/** The key of the DATA of a source with KES_SOURCE_YIELDS. Other DATA has 0. */
#define KES_DATA_KEY_YIELDS 1u

/** Whether it is DATA that gives way to events, and so may come after a later watermark. */
static inline bool kes_frame_may_be_late(const struct kes_frame *frame)
{
	return frame->frame_class == KES_FRAME_DATA && frame->body_size &&
	       (!frame->source || frame->key == KES_DATA_KEY_YIELDS);
}

void kes_capture_header_store(uint8_t header[KES_CAPTURE_HEADER_SIZE]);

/** False if the magic or the CRC is wrong. */
bool kes_capture_header_parse(const uint8_t header[KES_CAPTURE_HEADER_SIZE], uint32_t *version);

void kes_frame_header_store(const struct kes_frame *frame, uint8_t header[KES_FRAME_HEADER_SIZE]);

/** False unless the mark and the header's CRC are right, and the sizes are within the limit. */
bool kes_frame_header_parse(const uint8_t header[KES_FRAME_HEADER_SIZE], struct kes_frame *frame);

bool kes_frame_body_is_intact(const struct kes_frame *frame);

/** Appends the header and the body. */
void kes_frame_append(const struct kes_frame *frame, struct kes_buf *out);

/** Appends a CONTROL frame that holds @message. */
void kes_frame_append_control(const ProtobufCMessage *message, struct kes_buf *out);

/** The message of an intact CONTROL frame, which the caller owns; or null. */
ProtobufCMessage *kes_frame_control(const struct kes_frame *frame, const ProtobufCMessageDescriptor *type);
