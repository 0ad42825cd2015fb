#include "client/host_frame.h"

#include "base/protobuf.h"
#include "base/scope.h"

int kes_host_frame_seal(struct kes_frame_writer *writer, const Kestrace__Packet *packet,
			struct kes_frame *frame, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	kes_message_pack(&packet->base, &packed);
	KES_TRY(kes_buf_check(&packed, err));
	kes_frame_writer_add(writer, packed.data, packed.size);
	frame->frame_class = KES_FRAME_STATE;
	return kes_frame_writer_seal(writer, frame, err);
}

bool kes_is_host_frame(const struct kes_frame *frame)
{
	return frame->frame_class == KES_FRAME_STATE && !frame->source &&
	       (frame->key == KES_HOST_KEY_CONSOLE || frame->key == KES_HOST_KEY_ROUND_TRIPS);
}
