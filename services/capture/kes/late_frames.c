#include "capture/kes/late_frames.h"

static void find_earliest(struct kes_late_frames *late)
{
	late->earliest = NULL;
	for (size_t i = 0; i < late->sources.count; i++) {
		struct kes_late_source *source = &late->sources.at[i];
		if (source->frames_left && source->limit < kes_late_frames_limit(late))
			late->earliest = source;
	}
}

int kes_late_frames_open(struct kes_late_frames *late, const struct kes_metadata *metadata,
			 const struct kes_frame_file *file, struct kes_error *err)
{
	for (size_t i = 0; i < metadata->sources.count; i++) {
		const struct kes_source_state *state = &metadata->sources.at[i];
		const struct kes_late_source source = {
			.id = state->id,
			.file = { .fd = file->fd, .size = file->size, .offset = state->first_late_offset },
			.frames_left = state->late_frames
		};
		if (source.frames_left && !KES_VEC_PUSH(&late->sources, source))
			return kes_fail_memory(err);
	}
	find_earliest(late);
	return 0;
}

/* The other frames' bodies are not read. */
static int next_frame(struct kes_late_source *source, struct kes_frame *frame, struct kes_error *err)
{
	int found;
	while ((found = kes_frame_file_next(&source->file, KES_FRAME_CONTROL, frame, err)) > 0) {
		if (frame->source != source->id || !kes_frame_may_be_late(frame))
			continue;
		source->file.offset -= KES_FRAME_HEADER_SIZE + frame->body_size;
		return kes_frame_file_next(&source->file, KES_FRAME_DATA, frame, err);
	}
	return found;
}

int kes_late_frames_read(struct kes_late_frames *late, struct kes_data_decoder *decoder,
			 struct kes_error *err)
{
	struct kes_late_source *source = late->earliest;
	struct kes_frame frame;
	const int found = next_frame(source, &frame, err);
	KES_TRY(found);
	source->frames_left = found ? source->frames_left - 1 : 0;
	uint64_t limit = 0;
	if (found)
		KES_TRY(kes_data_decoder_take_late(decoder, &frame, !source->frames_left, &limit, err));
	source->limit = KES_MAX(source->limit, KES_MIN(limit, UINT64_MAX - 1));
	find_earliest(late);
	return 0;
}

void kes_late_frames_free(struct kes_late_frames *late)
{
	for (size_t i = 0; i < late->sources.count; i++)
		kes_auto_frame_file(&late->sources.at[i].file);
	KES_VEC_FREE(&late->sources);
}
