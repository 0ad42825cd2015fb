#include "format/frame_writer.h"
#include "format/crc32.h"

#include <zstd.h>

enum {
	PACKETS_TAG = 1 << 3 | 2,  // FrameBody.packets, length-delimited
	ZSTD_LEVEL = 1,            // kestraced-static has no other: see daemon/static_omissions.cmake
	WORTH_COMPRESSING = 128,
};

void kes_frame_writer_add(struct kes_frame_writer *writer, const uint8_t *packet, size_t size)
{
	kes_buf_add_varint(&writer->plain, PACKETS_TAG);
	kes_buf_add_varint(&writer->plain, size);
	kes_buf_add(&writer->plain, packet, size);
}

/* The compressed size, or 0 if the body is better sent as it is. */
static size_t compress(struct kes_frame_writer *writer)
{
	const size_t size = writer->plain.size;
	if (size < WORTH_COMPRESSING || (!writer->zstd && !(writer->zstd = ZSTD_createCCtx())))
		return 0;
	uint8_t *room = kes_buf_reserve(&writer->compressed, size);
	if (!room)
		return 0;
	const size_t result =
		ZSTD_compressCCtx(writer->zstd, room, size, writer->plain.data, size, ZSTD_LEVEL);
	return ZSTD_isError(result) ? 0 : result;
}

int kes_frame_writer_seal(struct kes_frame_writer *writer, struct kes_frame *frame, struct kes_error *err)
{
	KES_TRY(kes_buf_check(&writer->plain, err));
	if (writer->plain.size > KES_FRAME_BODY_MAX)
		return kes_fail(err, -EMSGSIZE, "a frame is larger than the limit of %u MiB",
				KES_FRAME_BODY_MAX >> 20);

	const size_t compressed_size = writer->stays_plain ? 0 : compress(writer);
	frame->encoding = compressed_size ? KES_FRAME_ZSTD : KES_FRAME_PLAIN;
	frame->plain_size = (uint32_t)writer->plain.size;
	frame->body_size = compressed_size ? (uint32_t)compressed_size : frame->plain_size;
	frame->body = compressed_size ? writer->compressed.data : writer->plain.data;
	frame->body_crc = kes_crc32(frame->body, frame->body_size);
	writer->plain.size = 0;
	writer->stays_plain = false;
	return 0;
}

void kes_frame_writer_free(struct kes_frame_writer *writer)
{
	kes_buf_free(&writer->plain);
	kes_buf_free(&writer->compressed);
	ZSTD_freeCCtx(writer->zstd);
	writer->zstd = NULL;
}

size_t kes_frame_head_store(struct kes_frame frame, struct kes_str packet, uint8_t head[KES_FRAME_HEAD_MAX])
{
	uint8_t *body = head + KES_FRAME_HEADER_SIZE;
	const size_t size =
		(size_t)(kes_varint_store(kes_varint_store(body, PACKETS_TAG), packet.size) - body);
	frame.encoding = KES_FRAME_PLAIN;
	frame.body_size = frame.plain_size = (uint32_t)(size + packet.size);
	frame.body_crc = kes_crc32_add(kes_crc32(body, size), (const uint8_t *)packet.at, packet.size);
	kes_frame_header_store(&frame, head);
	return KES_FRAME_HEADER_SIZE + size;
}
