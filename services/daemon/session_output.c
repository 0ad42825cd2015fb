#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "daemon/reply.h"
#include "daemon/session_parts.h"

enum {
	HOST,
	DOOR,
	RETURNING
};

enum {
	// Frames wait in the spool, not in a second copy.
	LINK_QUEUE_BYTES = 64 << 10,
};

int kes_output_open_door(struct kes_session *session, struct kes_error *err)
{
	KES_TRY(kes_session_address(session->daemon, session->id, &session->door_address, err));
	const int fd = kes_address_listen(&session->door_address, err);
	session->door = KES_MAX(fd, -1);
	return KES_MIN(fd, 0);
}

static void drop(struct kes_link **link)
{
	if (*link)
		kes_link_free(*link);
	*link = NULL;
}

static void lose_host(struct kes_session *session)
{
	drop(&session->host);
	session->lease_end_ms = kes_now_ms() + (session->started ? session->config->lease_ms : 0);
}

uint64_t kes_output_poll(const struct kes_session *session, struct pollfd *fds)
{
	const struct pollfd none = { .fd = -1 };
	fds[HOST] = session->host ? kes_link_pollfd(session->host) : none;
	fds[DOOR] = (struct pollfd){ .fd = session->door, .events = POLLIN };
	fds[RETURNING] = session->returning ? kes_link_pollfd(session->returning) : none;
	if (!session->host)
		return KES_NEVER;
	if (kes_link_queued(session->host))
		return kes_link_heard_ms(session->host) + KES_LINK_SILENCE_MS;
	return kes_link_spoke_ms(session->host) + KES_LINK_HEARTBEAT_MS;
}

static void serve_host(struct kes_session *session)
{
	struct kes_frame frame;
	struct kes_error ignored;
	int result;
	while ((result = kes_link_next(session->host, &frame, &ignored)) > 0) {
		KES_AUTO(message) Kestrace__Request *request = kes_request_of(&frame);
		if (!request || (request->kind_case == KESTRACE__REQUEST__KIND_ACK &&
				 !kes_spool_acknowledge(&session->spool, request->ack->sequence)))
			break;
		if (request->kind_case == KESTRACE__REQUEST__KIND_STOP) {
			session->unwanted |= request->stop->discard != 0;
			kes_session_stop(session, "the host asked");
		}
	}
	if (result != 0 || kes_now_ms() >= kes_link_heard_ms(session->host) + KES_LINK_SILENCE_MS)
		lose_host(session);
}

static void serve_returning(struct kes_session *session)
{
	struct kes_frame frame;
	struct kes_error ignored;
	kes_link_exchange(session->returning);
	const int result = kes_link_next(session->returning, &frame, &ignored);
	if (result == 0)
		return;
	KES_AUTO(link) struct kes_link *link = KES_TAKE(session->returning);
	KES_AUTO(message) Kestrace__Request *request = result > 0 ? kes_request_of(&frame) : NULL;
	if (!request || request->kind_case != KESTRACE__REQUEST__KIND_ATTACH)
		return;
	if (!session->started || !kes_spool_resume(&session->spool, request->attach->sequence)) {
		kes_reply_failure(link,
				  "the session does not have the frames that follow the host's last one");
		return;
	}
	// The old link may be dead without our knowing it yet.
	drop(&session->host);
	session->host = KES_TAKE(link);
	session->lease_end_ms = KES_NEVER;
	kes_reply_running(session->host, session->id);
}

void kes_output_serve(struct kes_session *session, const struct pollfd *fds)
{
	if (session->host && fds[HOST].revents)
		kes_link_exchange(session->host);
	if (session->returning && fds[RETURNING].revents)
		serve_returning(session);
	const int fd = fds[DOOR].revents ? accept4(session->door, NULL, NULL, SOCK_CLOEXEC) : -1;
	if (fd >= 0) {
		struct kes_error ignored;
		drop(&session->returning);
		kes_link_open(fd, KES_REQUEST_MAX, &session->returning, &ignored);
	}
	if (session->host)
		serve_host(session);
}

/* With no host to do it, the daemon shows the warnings and the command's output itself. */
static void log_frame(struct kes_session *session, const struct kes_frame *frame)
{
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	struct kes_error ignored;
	const bool is_warning = frame->frame_class == KES_FRAME_STATE && frame->key == KES_STATE_KEY_WARNINGS;
	if ((frame->source && !is_warning) ||
	    kes_frame_reader_unpack(&session->reader, frame, &body, &ignored) < 0)
		return;
	for (size_t i = 0; i < body->n_packets; i++) {
		const Kestrace__Packet *packet = body->packets[i];
		if (packet->kind_case == KESTRACE__PACKET__KIND_WARNING)
			kes_log("warning: %s", kes_str_of(packet->warning->text).at);
		else if (packet->kind_case == KESTRACE__PACKET__KIND_COMMAND_OUTPUT)
			kes_fd_write_all(STDERR_FILENO, packet->command_output->text.data,
					 packet->command_output->text.len);
	}
}

static void write_to_file(struct kes_session *session)
{
	for (const struct kes_frame *frame; (frame = kes_spool_next(&session->spool));) {
		struct kes_error err;
		log_frame(session, frame);
		if (!session->file_failed && kes_capture_file_write(session->file, frame, &err) < 0) {
			kes_log("%s; the capture ends here", err.text);
			session->incomplete = session->file_failed = true;
			kes_session_stop(session, "the capture could not be written");
		}
		kes_spool_acknowledge(&session->spool, frame->sequence);
	}
}

void kes_output_deliver(struct kes_session *session)
{
	if (session->file && session->started)
		write_to_file(session);
	if (!session->host)
		return;
	for (const struct kes_frame *frame; session->started &&
					    kes_link_queued(session->host) < LINK_QUEUE_BYTES &&
					    (frame = kes_spool_next(&session->spool));)
		kes_link_send(session->host, frame);
	if (!kes_link_queued(session->host) &&
	    kes_now_ms() >= kes_link_spoke_ms(session->host) + KES_LINK_HEARTBEAT_MS)
		kes_reply_alive(session->host);
}

void kes_output_close(struct kes_session *session)
{
	if (session->host && !session->started)
		kes_reply_failure(session->host, session->failure.text);
	drop(&session->host);
	drop(&session->returning);
	if (session->door >= 0)
		unlink(session->door_address.path.sun_path);
	kes_close(&session->door);
	kes_frame_reader_free(&session->reader);
}
