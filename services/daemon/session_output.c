/* A session's host: its requests, and the frames and notices that go to it. */
#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "daemon/reply.h"
#include "daemon/session_parts.h"

static void lose_host(struct kes_session *session)
{
	kes_link_free(KES_TAKE(session->host));
	if (!session->started || !session->config->detached)
		session->lease_end_ms = kes_now_ms() + (session->started ? session->config->lease_ms : 0);
}

uint64_t kes_output_poll(const struct kes_session *session, struct pollfd *fd)
{
	*fd = session->host ? kes_link_pollfd(session->host) : (struct pollfd){ .fd = -1 };
	if (!session->host)
		return KES_NEVER;
	if (kes_link_queued(session->host))
		return kes_link_heard_ms(session->host) + KES_LINK_SILENCE_MS;
	return kes_link_spoke_ms(session->host) + KES_LINK_HEARTBEAT_MS;
}

/* False if the host has broken the protocol. */
static bool take_request(struct kes_session *session, const Kestrace__Request *request)
{
	switch (request->kind_case) {
	case KESTRACE__REQUEST__KIND_ACK:
		return kes_spool_acknowledge(&session->spool, request->ack->sequence);
	case KESTRACE__REQUEST__KIND_TRIGGER:
		kes_ring_trigger(session, kes_clock_ns(session->clock), request->trigger->cause);
		return true;
	case KESTRACE__REQUEST__KIND_STOP:
		session->unwanted |= request->stop->discard != 0;
		kes_session_stop(session, "the host asked");
		return true;
	default:
		return true;
	}
}

void kes_output_serve(struct kes_session *session, const struct pollfd *fd)
{
	if (!session->host)
		return;
	if (fd->revents)
		kes_link_exchange(session->host);
	struct kes_frame frame;
	struct kes_error ignored;
	int result;
	while ((result = kes_link_next(session->host, &frame, &ignored)) > 0) {
		KES_AUTO(message) Kestrace__Request *request = kes_request_of(&frame);
		if (!request || !take_request(session, request))
			break;
	}
	if (result != 0 || kes_now_ms() >= kes_link_heard_ms(session->host) + KES_LINK_SILENCE_MS)
		lose_host(session);
}

static bool gives_notices(const struct kes_session *session)
{
	return session->files || (session->host && (session->is_holding || session->host_is_leaving) &&
				  kes_link_queued(session->host) < (size_t)4 * KES_LINK_QUEUE_BYTES);
}

bool kes_output_notice(struct kes_session *session, const char *warning,
		       const Kestrace__CommandOutput *output)
{
	if (!gives_notices(session) || (output && session->host && session->host_is_leaving))
		return false;
	Kestrace__Response__Notice notice = KESTRACE__RESPONSE__NOTICE__INIT;
	notice.warning = kes_message_text(warning);
	notice.output = (Kestrace__CommandOutput *)output;
	if (session->host)
		kes_link_send_control(session->host, &KES_RESPONSE(NOTICE, notice, &notice)->base);
	else if (output)
		kes_fd_write_all(STDERR_FILENO, output->text.data, output->text.len);
	else
		kes_log("warning: %s", warning);
	return true;
}

void kes_output_notice_warnings(struct kes_session *session, const struct kes_frame *frame)
{
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	struct kes_error ignored;
	if (!gives_notices(session) || kes_frame_reader_unpack(&session->reader, frame, &body, &ignored) < 0)
		return;
	for (size_t i = 0; i < body->n_packets; i++)
		if (body->packets[i]->kind_case == KESTRACE__PACKET__KIND_WARNING)
			kes_output_notice(session, kes_str_of(body->packets[i]->warning->text).at, NULL);
}

void kes_output_deliver(struct kes_session *session)
{
	if (!session->host)
		return;
	// Frames wait in the spool, not in a second copy.
	const bool may_leave = session->started && !session->is_holding && !session->host_is_leaving;
	for (const struct kes_frame *frame; may_leave &&
					    kes_link_queued(session->host) < KES_LINK_QUEUE_BYTES &&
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
	kes_auto_link(&session->host);
	kes_frame_reader_free(&session->reader);
}
