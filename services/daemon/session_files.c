/* A session with no host writes its frames to files. Each of a series is a whole capture. */
#include "daemon/session_parts.h"

/* Takes @held. */
static int write_made(struct kes_series_file *file, struct kes_held_frame *held, struct kes_error *err)
{
	const int result = held ? kes_series_write(file, &held->frame, err) : kes_fail_memory(err);
	free(held);
	return result;
}

static int end_previous(struct kes_session *session, struct kes_error *err)
{
	struct kes_series_file *previous = &session->files->previous;
	if (previous->file.fd < 0)
		return 0;
	KES_TRY(write_made(previous, kes_session_make_end(session, previous->last_ns, true), err));
	return kes_series_close(previous, err);
}

/* Where the STATE alone nearly fills a file, half the size is still left for events. */
static bool is_due(const struct kes_capture_series *files, const struct kes_frame *next)
{
	const struct kes_series_file *current = &files->current;
	const uint64_t size = current->file.size + KES_FRAME_HEADER_SIZE + next->body_size;
	return files->rotate_bytes && next->frame_class == KES_FRAME_DATA && next->body_size &&
	       current->last_ns && size > files->rotate_bytes &&
	       size - current->replayed_bytes > files->rotate_bytes / 2;
}

static bool is_past_trigger(const struct kes_session *session, const struct kes_frame *frame)
{
	return !frame->source && frame->key == KES_KEY_TRIGGER &&
	       frame->first_ns < session->spool.whole_since_ns;
}

static int rotate(struct kes_session *session, struct kes_error *err)
{
	struct kes_capture_series *files = session->files;
	KES_TRY(end_previous(session, err));
	KES_TRY(kes_series_advance(files, err));
	kes_series_prune(files);
	KES_TRY(write_made(&files->current, kes_session_make_excerpt(session), err));
	for (const struct kes_held_frame *held = session->spool.store.frames.oldest; held; held = held->next)
		if (!is_past_trigger(session, &held->frame))
			KES_TRY(kes_series_write(&files->current, &held->frame, err));
	files->current.replayed_bytes = files->current.file.size;
	return 0;
}

static int write_frame(struct kes_session *session, const struct kes_held_frame *held, struct kes_error *err)
{
	struct kes_capture_series *files = session->files;
	const struct kes_frame *frame = &held->frame;
	// The kernel's symbols take seconds to come, and the previous file must have all of them.
	const bool is_explained =
		files->previous.file.fd < 0 || held->arrival.explained_ns > files->previous.last_ns;
	if (is_explained && is_due(files, frame))
		KES_TRY(rotate(session, err));
	else if (!files->current.frames)
		kes_series_prune(files);
	KES_TRY(kes_series_write(&files->current, frame, err));
	if (files->previous.file.fd < 0)
		return 0;
	// A task's name can come just after its first events.
	const bool is_last =
		!frame->source && frame->frame_class == KES_FRAME_STATE && frame->key == KES_KEY_END;
	if (frame->frame_class == KES_FRAME_STATE && !is_last)
		KES_TRY(kes_series_write(&files->previous, frame, err));
	const uint64_t done_ns = KES_MIN(held->arrival.settled_ns, held->arrival.explained_ns);
	return is_last || done_ns > files->previous.last_ns ? end_previous(session, err) : 0;
}

void kes_files_deliver(struct kes_session *session)
{
	while (session->files && session->started && !session->is_holding &&
	       kes_spool_next(&session->spool)) {
		const struct kes_held_frame *held = session->spool.frames.oldest;
		struct kes_error err;
		if (!session->file_failed && write_frame(session, held, &err) < 0) {
			kes_log("%s; the capture ends here", err.text);
			session->incomplete = session->file_failed = true;
			kes_session_stop(session, "the capture could not be written");
			end_previous(session, &err);
		}
		kes_spool_acknowledge(&session->spool, held->frame.sequence);
	}
}
