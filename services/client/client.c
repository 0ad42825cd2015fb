#include "client/client.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "client/console.h"
#include "client/earlier_frames.h"
#include "client/requests.h"
#include "client/round_trips.h"
#include "client/rule_relay.h"
#include "client/symbol_cache.h"
#include "config/config.h"
#include "format/capture_file.h"
#include "format/frame_reader.h"

enum {
	RETRY_MS = 100,
	// A link that brought no frame and lasted less than this has not renewed the lease.
	STEADY_LINK_MS = 5000,
	// Each acknowledgement wakes the device, so less than this waits for the heartbeat. It is an eighth
	// of the smallest spool.
	WORTH_ACKNOWLEDGING_BYTES = 2 << 10,
};

/* In this file -EREMOTE is the device's refusal, and -ECANCELED a failure on this side. Any other error is
 * the link's, and worth a reconnect. */
struct kes_client {
	struct kes_target *target;
	struct kes_client_callbacks callbacks;
	struct kes_client_status status;
	Kestrace__Response *capabilities;
	Kestrace__Response
		*attached;  // the answer to Attach, with the config; null if we started the session

	struct kes_link *link;  // null while it reconnects
	uint64_t unacknowledged_bytes;
	bool has_source_ended;  // the session may wait for an acknowledgement before it ends the last
	uint32_t numbering;     // as in Excerpt
	struct kes_frame_reader reader;
	uint64_t backlog_bytes;  // as the last Alive gave it, less the frames since
	struct kes_rule_relay rules;
	struct kes_round_trips trips;
	struct kes_symbol_cache
		*symbols;  // null unless the session has kernel symbols, and we take its frames

	// The file numbers the device's frames and the host's together.
	struct kes_capture_file file;
	uint64_t host_frames;
	struct kes_frame_writer host_writer;
	struct kes_error console_failure;  // its code is 0 if there was none
	uint64_t session_ns;               // the latest time in the device's frames

	const char *trigger_cause;  // null unless one was asked for
	bool only_starts;
};

int kes_client_connect(struct kes_target *target, struct kes_client **out, struct kes_error *err)
{
	KES_AUTO(client) struct kes_client *client = malloc(sizeof(*client));
	if (!client)
		return kes_fail_memory(err);
	*client = (struct kes_client){ .target = target, .file.fd = -1 };
	KES_TRY(kes_request_capabilities(target, &client->link, &client->capabilities, err));
	*out = KES_TAKE(client);
	return 0;
}

void kes_client_free(struct kes_client *client)
{
	kes_auto_link(&client->link);
	kes_auto_message(&client->capabilities);
	kes_auto_message(&client->attached);
	kes_auto_symbol_cache(&client->symbols);
	kes_frame_reader_free(&client->reader);
	kes_frame_writer_free(&client->host_writer);
	KES_VEC_FREE(&client->trips.held);
	kes_close(&client->file.fd);
	free(client);
}

void kes_client_set_callbacks(struct kes_client *client, const struct kes_client_callbacks *callbacks)
{
	client->callbacks = *callbacks;
}

void kes_client_set_rule_server(struct kes_client *client, struct kes_link *server)
{
	client->rules = (struct kes_rule_relay){ .server = server };
}

const Kestrace__Response__Capabilities *kes_client_capabilities(const struct kes_client *client)
{
	return client->capabilities->capabilities;
}

const struct kes_client_status *kes_client_status(const struct kes_client *client)
{
	return &client->status;
}

int kes_client_stay_connected(struct kes_client *client, struct kes_error *err)
{
	Kestrace__Request__Sessions question = KESTRACE__REQUEST__SESSIONS__INIT;
	KES_AUTO(message) Kestrace__Response *answer = NULL;
	return kes_request_send(client->link, KES_REQUEST(SESSIONS, sessions, &question),
				KESTRACE__RESPONSE__KIND_SESSIONS, &answer, err);
}

int kes_client_open_file(struct kes_client *client, const char *path, struct kes_error *err)
{
	return kes_capture_file_open(&client->file, path, err);
}

int kes_client_close_file(struct kes_client *client, struct kes_error *err)
{
	return kes_capture_file_close(&client->file, err);
}

/* With @discard, the device learns that nobody will fetch what the session holds. */
static void send_stop(const struct kes_client *client, bool discard)
{
	Kestrace__Request__Stop stop = KESTRACE__REQUEST__STOP__INIT;
	KES_SET(&stop, discard, discard);
	if (client->link)
		kes_link_send_control(client->link, &KES_REQUEST(STOP, stop, &stop)->base);
}

static void send_trigger(const struct kes_client *client)
{
	Kestrace__Request__Trigger trigger = KESTRACE__REQUEST__TRIGGER__INIT;
	trigger.cause = kes_message_text(client->trigger_cause);
	if (client->link)
		kes_link_send_control(client->link, &KES_REQUEST(TRIGGER, trigger, &trigger)->base);
}

static uint64_t heartbeat_ms(const struct kes_client *client)
{
	const struct kes_client_status *status = &client->status;
	const bool ring_waits =
		status->session[0] && status->config && status->config->ring_size_kb && !status->frames;
	return ring_waits ? KES_LINK_RING_HEARTBEAT_MS : KES_LINK_HEARTBEAT_MS;
}

/* An acknowledgement is also the host's heartbeat. False if none is due. */
static bool acknowledge(struct kes_client *client)
{
	const bool is_ending = client->status.has_ended || client->has_source_ended;
	const bool is_urgent = client->unacknowledged_bytes >= (is_ending ? 1 : WORTH_ACKNOWLEDGING_BYTES);
	if (!is_urgent && kes_now_ms() < kes_link_last_sent_ms(client->link) + heartbeat_ms(client))
		return false;
	Kestrace__Request__Ack ack = KESTRACE__REQUEST__ACK__INIT;
	KES_SET(&ack, sequence, client->status.frames);
	kes_link_send_control(client->link, &KES_REQUEST(ACK, ack, &ack)->base);
	client->unacknowledged_bytes = 0;
	return true;
}

/* The question goes with an acknowledgement, so that it wakes the device no more often. */
static void acknowledge_and_ask_time(struct kes_client *client)
{
	const bool is_sending = acknowledge(client);
	if (!client->only_starts && !client->status.config->recover && !client->status.has_ended)
		kes_round_trips_ask(&client->trips, client->link, is_sending);
}

void kes_client_trigger(struct kes_client *client, const char *cause)
{
	client->status.is_trigger_asked = true;
	client->trigger_cause = cause;
	send_trigger(client);
}

void kes_client_stop(struct kes_client *client)
{
	if (!client->status.is_stop_asked)
		send_stop(client, false);
	client->status.is_stop_asked = true;
}

void kes_client_abandon(struct kes_client *client)
{
	client->status.is_abandoned = true;
}

void kes_client_keep_alive(struct kes_client *client)
{
	if (!client->link)
		return;
	acknowledge(client);
	kes_link_exchange(client->link);
}

/* Notes what the session says of itself, in the STATE of source 0. Damage is left for @on_frame to report. */
static int read_session_state(struct kes_client *client, const struct kes_frame *frame, struct kes_error *err)
{
	if (frame->source || frame->frame_class != KES_FRAME_STATE)
		return 0;
	KES_AUTO(message) Kestrace__FrameBody *body = NULL;
	const int result = kes_frame_reader_unpack(&client->reader, frame, &body, err);
	for (size_t i = 0; body && i < body->n_packets; i++) {
		const Kestrace__Packet *packet = body->packets[i];
		if (packet->kind_case == KESTRACE__PACKET__KIND_SESSION_END) {
			client->status.has_ended = true;
		} else if (packet->kind_case == KESTRACE__PACKET__KIND_SOURCE_END) {
			client->has_source_ended = true;
		} else if (packet->kind_case == KESTRACE__PACKET__KIND_EXCERPT) {
			client->numbering = KES_MAX(client->numbering, packet->excerpt->numbering);
			kes_round_trips_forget(&client->trips, packet->excerpt->whole_since_ns);
		} else if (packet->kind_case == KESTRACE__PACKET__KIND_TRIGGER) {
			client->status.has_triggered = true;
			kes_str_copy(client->status.trigger_cause, sizeof(client->status.trigger_cause),
				     kes_str_of(packet->trigger->cause));
		}
	}
	return result == -ENOMEM ? result : 0;
}

static int take_control(struct kes_client *client, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_client_status *status = &client->status;
	KES_AUTO(message) Kestrace__Response *response = NULL;
	KES_TRY(kes_response_of(frame, &response, err));
	if (response->kind_case == KESTRACE__RESPONSE__KIND_CLOCK &&
	    !kes_round_trips_take(&client->trips, response->clock))
		return kes_fail(err, -ECANCELED, "out of memory");
	if (response->kind_case == KESTRACE__RESPONSE__KIND_ALIVE)
		client->backlog_bytes = response->alive->backlog_bytes;
	if (response->kind_case == KESTRACE__RESPONSE__KIND_NOTICE && response->notice->rules_wanted)
		kes_rule_relay_ask(&client->rules, response->notice->rules_wanted);
	else if (response->kind_case == KESTRACE__RESPONSE__KIND_NOTICE)
		client->callbacks.on_notice(client->callbacks.context, response->notice);
	if (response->kind_case != KESTRACE__RESPONSE__KIND_RUNNING || status->session[0])
		return 0;
	kes_str_copy(status->session, sizeof(status->session), kes_str_of(response->running->session));
	for (const char *at = status->session; *at; at++)
		if (!kes_is_word(*at))
			return kes_fail(err, -EREMOTE, "the device gave its session an id that is no word");
	status->started_ms = kes_now_ms();
	client->callbacks.on_started(client->callbacks.context);
	return 0;
}

static int store_frame(struct kes_client *client, struct kes_frame frame, struct kes_error *err)
{
	frame.sequence = client->status.frames + client->host_frames + 1;
	const int written = kes_capture_file_write(&client->file, &frame, err);
	client->status.file_bytes = client->file.size;
	if (written < 0 || client->callbacks.on_frame(client->callbacks.context, &frame, false, err) < 0)
		return err->code = -ECANCELED;
	client->host_frames += kes_is_host_frame(&frame);
	return 0;
}

/* They wait for the device's first frame, because a file that is there is left alone until then. */
static int store_round_trips(struct kes_client *client, struct kes_error *err)
{
	if (!client->status.frames || !client->trips.held.count)
		return 0;
	struct kes_frame frame = { .first_ns = client->session_ns };
	if (kes_round_trips_seal(&client->trips, &client->host_writer, &frame, err) < 0)
		return err->code = -ECANCELED;
	return store_frame(client, frame, err);
}

static int store_cached_symbols(void *context, struct kes_frame frame, struct kes_error *err)
{
	frame.key = KES_HOST_KEY_SYMBOLS;
	return store_frame(context, frame, err);
}

static void take_text(void *context, enum kes_text_kind kind, struct kes_str text)
{
	struct kes_client *client = context;
	client->callbacks.on_text(client->callbacks.context, kind, text);
	struct kes_error *err = &client->console_failure;
	// A file that is there is left alone until the session runs.
	if (kind != KES_TEXT_CONSOLE || !client->status.session[0] || err->code)
		return;
	struct kes_frame frame;
	if (kes_console_frame(&client->host_writer, text, client->session_ns, &frame, err) == 0)
		store_frame(client, frame, err);
}

static int take_frame(struct kes_client *client, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_client_status *status = &client->status;
	if (frame->frame_class == KES_FRAME_CONTROL)
		return take_control(client, frame, err);
	if (frame->sequence != status->frames + 1 || !status->session[0])
		return kes_fail(err, -EREMOTE, "the device sent frame %" PRIu64 " after frame %" PRIu64,
				frame->sequence, status->frames);
	if (!kes_frame_body_is_intact(frame))
		return kes_fail(err, -EBADMSG, "a frame arrived damaged");
	if (kes_is_host_frame(frame))
		return kes_fail(err, -EREMOTE, "the device sent a frame that only a host may write");
	if (read_session_state(client, frame, err) < 0)
		return err->code = -ECANCELED;
	// The session's end stays the file's last frame.
	if (status->has_ended)
		KES_TRY(store_round_trips(client, err));
	KES_TRY(store_frame(client, *frame, err));
	client->session_ns = KES_MAX(client->session_ns, frame->watermark_ns);
	client->backlog_bytes -= KES_MIN(client->backlog_bytes, KES_FRAME_HEADER_SIZE + frame->body_size);
	status->frames = frame->sequence;
	client->unacknowledged_bytes += KES_FRAME_HEADER_SIZE + frame->body_size;
	const struct kes_symbol_sink sink = { store_cached_symbols, client };
	if (client->symbols && !status->has_ended &&
	    kes_symbol_cache_take(client->symbols, frame, sink, err) < 0)
		return err->code = -ECANCELED;
	return 0;
}

/* Takes frames from the current link, until the session's last. */
static int receive(struct kes_client *client, struct kes_error *err)
{
	const struct kes_client_callbacks *callbacks = &client->callbacks;
	struct kes_client_status *status = &client->status;
	for (;;) {
		const int texts_fd = kes_target_pass_texts(client->target);
		if (client->console_failure.code) {
			*err = client->console_failure;
			return err->code = -ECANCELED;
		}
		struct kes_frame frame;
		int result;
		while ((result = kes_link_next(client->link, &frame, err)) > 0)
			KES_TRY(take_frame(client, &frame, err));
		acknowledge_and_ask_time(client);
		if (kes_round_trips_are_due(&client->trips))
			KES_TRY(store_round_trips(client, err));
		status->heard_ms = kes_link_last_received_ms(client->link);
		status->heartbeat_ms = heartbeat_ms(client);
		status->left_bytes =
			client->backlog_bytes - KES_MIN(client->backlog_bytes, kes_link_unread(client->link));
		if (status->has_ended || (client->only_starts && status->session[0]))
			return 0;
		KES_TRY(result);
		if (kes_now_ms() >= status->heard_ms + KES_LINK_SILENCE_MS)
			return kes_fail(err, -ETIMEDOUT, "the device has been silent for %u s",
					KES_LINK_SILENCE_MS / 1000);
		if (callbacks->on_idle(callbacks->context, err) < 0)
			return err->code = -ECANCELED;

		struct pollfd rules_fd;
		const uint64_t rules_ms = kes_rule_relay_answer(&client->rules, client->link, &rules_fd);
		struct pollfd fds[] = { kes_link_pollfd(client->link),
					{ .fd = callbacks->interrupt_fd, .events = POLLIN },
					{ .fd = texts_fd, .events = POLLIN },
					rules_fd };
		poll(fds, KES_COUNT(fds),
		     kes_timeout_until(KES_MIN(rules_ms, kes_now_ms() + KES_CLIENT_TICK_MS)));
		if (fds[1].revents)
			callbacks->on_interrupt(callbacks->context);
		if (status->is_abandoned)
			return kes_fail(err, -ECANCELED, "gave up waiting for the device");
		kes_link_exchange(client->link);
	}
}

static int send_attach(const struct kes_client *client, struct kes_link *link, bool is_new,
		       Kestrace__Response **out, struct kes_error *err)
{
	Kestrace__Request__Attach request = KESTRACE__REQUEST__ATTACH__INIT;
	request.session = kes_message_text(client->status.session);
	KES_SET(&request, sequence, client->status.frames);
	KES_SET(&request, numbering, client->numbering);
	KES_SET(&request, is_new, is_new);
	if (client->attached)
		KES_SET(&request, takeovers, client->attached->running->takeovers);
	return kes_request_send(link, KES_REQUEST(ATTACH, attach, &request), KESTRACE__RESPONSE__KIND_RUNNING,
				out, err);
}

static int attach_again(struct kes_client *client, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *link = NULL;
	KES_AUTO(message) Kestrace__Response *response = NULL;
	KES_TRY(kes_target_connect(client->target, client->callbacks.interrupt_fd, &link, err));
	KES_TRY(send_attach(client, link, false, &response, err));
	client->link = KES_TAKE(link);
	if (client->trigger_cause)
		send_trigger(client);
	if (client->status.is_stop_asked)
		send_stop(client, false);
	return 0;
}

static bool outlasts_lease(const struct kes_client *client)
{
	return client->status.config->detached || kes_config_is_ring(client->status.config);
}

static const char *boot_id_of(const Kestrace__Response *response)
{
	const Kestrace__Device *device = response->capabilities->device;
	return kes_str_of(device ? device->boot_id : NULL).at;
}

/* The device has refused to go on with the session, and @err has its reason. */
static int explain_refusal(struct kes_client *client, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *link = NULL;
	KES_AUTO(message) Kestrace__Response *now = NULL;
	const char *then = boot_id_of(client->capabilities);
	client->status.device_was_reset =
		kes_request_capabilities(client->target, &link, &now, &(struct kes_error){ 0 }) == 0 &&
		then[0] && boot_id_of(now)[0] && strcmp(then, boot_id_of(now)) != 0;
	return client->status.device_was_reset
		       ? kes_fail(err, -EREMOTE, "the device has been reset, which ended the session")
		       : -EREMOTE;
}

/* On entry, @err says why the link was lost. */
static int reconnect(struct kes_client *client, uint64_t deadline_ms, struct kes_error *err)
{
	const struct kes_client_callbacks *callbacks = &client->callbacks;
	kes_link_free(KES_TAKE(client->link));
	kes_round_trips_restart(&client->trips);
	KES_TRY(store_round_trips(client, err));
	client->status.lease_end_ms = outlasts_lease(client) ? KES_NEVER : deadline_ms;
	callbacks->on_link_lost(callbacks->context, err->text);
	kes_target_set_quiet(client->target);
	do {
		struct pollfd interrupt = { .fd = callbacks->interrupt_fd, .events = POLLIN };
		if ((poll(&interrupt, 1, RETRY_MS) > 0 && callbacks->on_interrupt(callbacks->context)) ||
		    kes_now_ms() >= deadline_ms)
			return kes_wrap(err, "gave up reconnecting");
		struct kes_error attempt;
		const int result = attach_again(client, &attempt);
		// That an attempt was interrupted says nothing of the device.
		if (result < 0 && result != -EINTR)
			*err = attempt;
		if (result == -EREMOTE)
			return explain_refusal(client, err);
	} while (!client->link);
	client->status.lease_end_ms = 0;
	callbacks->on_reconnected(callbacks->context);
	return 0;
}

static int follow_across_links(struct kes_client *client, struct kes_error *err)
{
	struct kes_client_status *status = &client->status;
	const bool is_kept = outlasts_lease(client);
	int result;
	for (uint64_t deadline_ms = 0;;) {
		const uint64_t frames_before = status->frames, linked_ms = kes_now_ms();
		result = receive(client, err);
		if (result == 0 || result == -EREMOTE || result == -ECANCELED || !status->session[0])
			break;
		if (!deadline_ms || frames_before != status->frames ||
		    kes_now_ms() >= linked_ms + STEADY_LINK_MS)
			deadline_ms = kes_now_ms() + status->config->lease_ms;
		result = reconnect(client, deadline_ms, err);
		if (result < 0 && result != -EREMOTE && (is_kept || kes_now_ms() < deadline_ms))
			status->leftover = KES_LEFTOVER_LINK_LOST;
		KES_TRY(result);
	}
	if (result < 0 && !client->attached)
		send_stop(client, !is_kept);
	if (result == -ECANCELED && (client->attached || is_kept) && status->session[0])
		status->leftover = KES_LEFTOVER_HOST_FAILED;
	// That Stop, or the last acknowledgement, lets the device end the session.
	kes_link_drain(client->link, kes_now_ms() + KES_LINK_HEARTBEAT_MS);
	return result;
}

int kes_client_follow(struct kes_client *client, struct kes_error *err)
{
	kes_target_set_listener(client->target, (struct kes_text_listener){ take_text, client });
	const int result = follow_across_links(client, err);
	if (result < 0)
		kes_target_pass_texts(client->target);
	kes_target_set_listener(client->target, (struct kes_text_listener){ 0 });
	return result;
}

static int open_symbol_cache(struct kes_client *client, struct kes_error *err)
{
	const Kestrace__Device *device = kes_client_capabilities(client)->device;
	if (!client->status.config->kallsyms || client->only_starts || !device)
		return 0;
	client->symbols = kes_symbol_cache_open(kes_target_name(client->target),
						kes_message_str(device->kernel_build_id));
	return client->symbols ? 0 : kes_fail_memory(err);
}

int kes_client_start(struct kes_client *client, Kestrace__SessionConfig *config, struct kes_error *err)
{
	if (config->n_label && !kes_client_capabilities(client)->takes_labels)
		return kes_fail(
			err, -ENOTSUP,
			"the device's kestraced is too old to store labels; update it, or give --label "
			"to `kestrace export` instead");
	client->status.config = config;
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	kes_message_pack(&config->base, &packed);
	KES_TRY(kes_buf_check(&packed, err));
	Kestrace__Request__Start start = KESTRACE__REQUEST__START__INIT;
	KES_SET(&start, config, kes_message_bytes(kes_buf_str(&packed)));
	KES_TRY(open_symbol_cache(client, err));
	if (client->symbols)
		start.cached = kes_symbol_cache_ids(client->symbols, &start.n_cached);
	kes_link_send_control(client->link, &KES_REQUEST(START, start, &start)->base);
	return 0;
}

int kes_client_start_detached(struct kes_client *client, Kestrace__SessionConfig *config,
			      struct kes_error *err)
{
	client->only_starts = true;
	KES_TRY(kes_client_start(client, config, err));
	KES_TRY(receive(client, err));
	if (!client->status.is_stop_asked)
		return 0;
	send_stop(client, true);
	kes_link_drain(client->link, kes_now_ms() + KES_LINK_HEARTBEAT_MS);
	return kes_fail(err, -EINTR, "interrupted; the session is stopped");
}

static int take_earlier_frame(void *context, const struct kes_frame *frame, struct kes_error *err)
{
	struct kes_client *client = context;
	KES_TRY(read_session_state(client, frame, err));
	return client->callbacks.on_frame(client->callbacks.context, frame, true, err);
}

int kes_client_attach(struct kes_client *client, const char *session, bool continues_file,
		      struct kes_error *err)
{
	struct kes_client_status *status = &client->status;
	struct kes_earlier_frames earlier = { 0 };
	if (continues_file) {
		KES_TRY(kes_earlier_frames_read(client->file.path, take_earlier_frame, client, &earlier,
						err));
		// That may have taken longer than a device waits for a request.
		kes_link_free(KES_TAKE(client->link));
		KES_TRY(kes_target_connect(client->target, client->callbacks.interrupt_fd, &client->link,
					   err));
	}
	kes_str_copy(status->session, sizeof(status->session), kes_str_of(session));
	status->frames = earlier.sequence - earlier.host_frames;
	client->host_frames = earlier.host_frames;
	int result = send_attach(client, client->link, true, &client->attached, err);
	if (result == 0 && !(status->config = client->attached->running->config))
		result = kes_fail(err, -EPROTO, "the device did not send the session's config");
	if (result == 0)
		result = open_symbol_cache(client, err);
	if (result == 0 && continues_file)
		result = kes_capture_file_continue(&client->file, earlier.bytes, err);
	if (result < 0) {
		status->frames = 0;
		return result;
	}
	status->file_bytes = client->file.size;
	status->started_ms = kes_now_ms();
	return 0;
}
