#include "daemon/reply.h"

#include "base/clock.h"
#include "base/protobuf.h"

enum {
	FAREWELL_MS = 2000
};

void kes_reply_running(struct kes_link *host, const char *session_id, Kestrace__SessionConfig *config,
		       uint32_t takeovers)
{
	Kestrace__Response__Running running = KESTRACE__RESPONSE__RUNNING__INIT;
	running.session = kes_message_text(session_id);
	running.config = config;
	KES_SET(&running, takeovers, takeovers);
	kes_link_send_control(host, &KES_RESPONSE(RUNNING, running, &running)->base);
}

void kes_reply_alive(struct kes_link *host)
{
	Kestrace__Response__Alive alive = KESTRACE__RESPONSE__ALIVE__INIT;
	kes_link_send_control(host, &KES_RESPONSE(ALIVE, alive, &alive)->base);
}

void kes_reply_queue_failure(struct kes_link *host, const char *text)
{
	Kestrace__Response__Failure failure = KESTRACE__RESPONSE__FAILURE__INIT;
	failure.text = kes_message_text(text);
	kes_link_send_control(host, &KES_RESPONSE(FAILURE, failure, &failure)->base);
}

void kes_reply_failure(struct kes_link *host, const char *text)
{
	kes_reply_queue_failure(host, text);
	kes_link_drain(host, kes_now_ms() + FAREWELL_MS);
}

Kestrace__Request *kes_request_of(const struct kes_frame *frame)
{
	return (Kestrace__Request *)kes_frame_control(frame, &kestrace__request__descriptor);
}
