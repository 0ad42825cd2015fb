#include "client/earlier_frames.h"

#include <fcntl.h>

#include "base/scope.h"
#include "client/host_frame.h"
#include "format/frame_input.h"

int kes_earlier_frames_read(const char *path, kes_frame_handler handle, void *context,
			    struct kes_earlier_frames *out, struct kes_error *err)
{
	*out = (struct kes_earlier_frames){ 0 };
	KES_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	KES_AUTO(buf) struct kes_buf body = { 0 };
	struct kes_frame frame;
	for (uint64_t offset = KES_CAPTURE_HEADER_SIZE;
	     kes_frame_read_at(fd, offset, &body, &frame) && frame.sequence == out->sequence + 1;
	     offset = out->bytes) {
		out->bytes = offset + KES_FRAME_HEADER_SIZE + frame.body_size;
		out->sequence = frame.sequence;
		out->host_frames += kes_is_host_frame(&frame);
		KES_TRY(handle(context, &frame, err));
	}
	return out->sequence
		       ? 0
		       : kes_fail(err, -EEXIST,
				  "%s holds the start of that session, but is compressed or damaged; name "
				  "another file with -o",
				  path);
}
