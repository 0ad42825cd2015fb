#include "daemon/connection.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "config/config.h"
#include "daemon/catalog.h"
#include "daemon/device.h"
#include "daemon/function_types.h"
#include "daemon/reply.h"
#include "daemon/session/directory.h"
#include "daemon/session/revived_session.h"
#include "daemon/session/session.h"

enum {
	HANDSHAKE_MS = 15000,
	RELAY_QUEUE_BYTES = 64 << 10,
};

static int refuse(struct kes_link *host, struct kes_error *err)
{
	kes_reply_failure(host, err->text);
	return kes_error_code(err);
}

/* A host that asks without reading must not make the queue grow. */
static int await_host_reading(struct kes_link *host, struct kes_error *err)
{
	for (size_t before = SIZE_MAX; !kes_link_drain(host, kes_now_ms() + KES_LINK_SILENCE_MS);
	     before = kes_link_queued(host))
		if (kes_link_queued(host) == before)
			return kes_fail(err, -ETIMEDOUT, "the host does not read its answer");
	return 0;
}

static int answer(const struct kes_daemon *daemon, struct kes_link *host, int32_t question,
		  struct kes_error *err)
{
	KES_AUTO(catalog) struct kes_catalog catalog = { 0 };
	if (kes_catalog_scan(daemon, question, &catalog, err) < 0)
		return refuse(host, err);
	struct kes_device device;
	kes_device_describe(&device);

	Kestrace__Response__Capabilities capabilities = KESTRACE__RESPONSE__CAPABILITIES__INIT;
	KES_SET(&capabilities, protocol_version, KES_PROTOCOL_VERSION);
	KES_SET(&capabilities, takes_labels, true);
	capabilities.device = &device.message;
	capabilities.n_sources = catalog.sources.count;
	capabilities.sources = catalog.sources.at;
	capabilities.n_refused = catalog.refused.count;
	capabilities.refused = catalog.refused.at;
	Kestrace__Response__Findings findings = KESTRACE__RESPONSE__FINDINGS__INIT;
	findings.n_findings = catalog.findings.count;
	findings.findings = catalog.findings.at;

	if (question == KES_QUESTION_SOURCES)
		kes_link_send_control(host, &KES_RESPONSE(CAPABILITIES, capabilities, &capabilities)->base);
	else
		kes_link_send_control(host, &KES_RESPONSE(FINDINGS, findings, &findings)->base);
	return await_host_reading(host, err);
}

/* False once @from has ended. */
static bool pass_frames(struct kes_link *from, struct kes_link *to)
{
	struct kes_frame frame;
	struct kes_error ignored;
	int result;
	while ((result = kes_link_next(from, &frame, &ignored)) > 0)
		kes_link_send(to, &frame);
	return result == 0;
}

static void relay(struct kes_link *host, struct kes_link *session)
{
	while (pass_frames(host, session) && pass_frames(session, host) &&
	       kes_link_queued(session) <= KES_REQUEST_MAX) {
		struct pollfd fds[] = { kes_link_pollfd(host), kes_link_pollfd(session) };
		if (kes_link_queued(host) >= RELAY_QUEUE_BYTES)
			fds[1].events &= ~POLLIN;
		if (poll(fds, KES_COUNT(fds), KES_LINK_SILENCE_MS) == 0)
			return;
		if (fds[0].revents)
			kes_link_exchange(host);
		if (fds[1].revents)
			kes_link_exchange(session);
	}
	kes_link_drain(session, kes_now_ms() + KES_LINK_HEARTBEAT_MS);
	kes_link_drain(host, kes_now_ms() + KES_LINK_SILENCE_MS);
}

static int attach(const struct kes_daemon *daemon, struct kes_link **host, const Kestrace__Request *request,
		  struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *session = NULL;
	const int result =
		kes_session_connect(daemon, kes_str_of(request->attach->session).at, &session, err);
	if (result == -ENOENT) {
		struct kes_error failure;
		if (kes_revived_session_serve(daemon, host, request, &failure) == 0)
			return 0;
		if (failure.code != -ENOENT)
			*err = failure;
	}
	if (result < 0)
		return refuse(*host, err);
	// Block the signals: a daemon that is told to exit must still relay its sessions' last frames.
	KES_AUTO(fd) int unread_signals = kes_signals_open(err);
	kes_link_send_control(session, &request->base);
	relay(*host, session);
	return 0;
}

static int start(const struct kes_daemon *daemon, struct kes_link **host,
		 const Kestrace__Request__Start *request, struct kes_error *err)
{
	KES_AUTO(message) Kestrace__SessionConfig *config = NULL;
	const int result = kes_config_unpack(kes_message_str(request->config), &config, err);
	if (result == -ENOTSUP)
		kes_error_append(err, "; the device's kestraced is " KES_VERSION ", and needs an update");
	if (result < 0)
		return refuse(*host, err);
	return kes_session_serve(daemon, config, KES_TAKE(*host),
				 (struct kes_cached_ids){ request->cached, request->n_cached }, err);
}

static void tell_listener(int progress_fd, enum kes_connection_stage stage)
{
	const struct kes_connection_progress progress = { getpid(), stage };
	if (progress_fd >= 0)
		kes_fd_write_all(progress_fd, &progress, sizeof(progress));
}

int kes_connection_serve(const struct kes_daemon *daemon, int fd, int progress_fd, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *host = NULL;
	KES_TRY(kes_link_open(fd, KES_REQUEST_MAX, &host, err));
	if (daemon->key && kes_link_secure(host, daemon->key, true, kes_now_ms() + HANDSHAKE_MS, err) < 0)
		return kes_wrap(err, "refused a client");
	tell_listener(progress_fd, KES_CONNECTION_IDLE);

	for (;;) {
		struct kes_frame frame;
		const int result = kes_link_await(host, kes_now_ms() + KES_LINK_SILENCE_MS, &frame, err);
		if (result < 0)
			return result == -ECONNRESET ? 0 : kes_wrap(err, "dropped a client");
		KES_AUTO(message) Kestrace__Request *request = kes_request_of(&frame);
		if (request && kes_protocol_check(request->protocol_version, KES_PROTOCOL_VERSION, err) < 0)
			return refuse(host, err);
		switch (request ? request->kind_case : KESTRACE__REQUEST__KIND__NOT_SET) {
		case KESTRACE__REQUEST__KIND_START:
			tell_listener(progress_fd, KES_CONNECTION_BUSY);
			return start(daemon, &host, request->start, err);
		case KESTRACE__REQUEST__KIND_ATTACH:
			tell_listener(progress_fd, KES_CONNECTION_BUSY);
			return attach(daemon, &host, request, err);
		case KESTRACE__REQUEST__KIND_CAPABILITIES:
			KES_TRY(answer(daemon, host, KES_QUESTION_SOURCES, err));
			break;
		case KESTRACE__REQUEST__KIND_SESSIONS:
			if (kes_sessions_list(daemon, host, err) < 0)
				return refuse(host, err);
			KES_TRY(await_host_reading(host, err));
			break;
		case KESTRACE__REQUEST__KIND_FUNCTION_TYPES:
			if (kes_function_types_answer(host, request->function_types, err) < 0)
				return refuse(host, err);
			KES_TRY(await_host_reading(host, err));
			break;
		case KESTRACE__REQUEST__KIND_INSPECT:
			KES_TRY(answer(daemon, host, (int32_t)request->inspect->question, err));
			break;
		default:
			kes_error_set(err, -EPROTO,
				      "kestraced " KES_VERSION
				      " does not know that request outside a session");
			return refuse(host, err);
		}
	}
}
