/*
 * A session from the host's side. The client starts a session or attaches to one, writes each frame to the
 * capture file, acknowledges it, and reconnects if the link drops. It prints nothing and decodes no
 * events: its user does both, in callbacks.
 *
 * Call kes_client_connect() and kes_client_set_callbacks(). Then either kes_client_start_detached(); or
 * kes_client_open_file(), kes_client_start() or kes_client_attach(), kes_client_follow() and
 * kes_client_close_file().
 */
#pragma once

#include "client/target.h"
#include "session.pb-c.h"

/** The client never waits longer than this without calling @on_idle. */
#define KES_CLIENT_TICK_MS 200

struct kes_client;

/** Each may call kes_client_status(), and the requests at the end of this file. */
struct kes_client_callbacks {
	void *context;
	/** The session that the client started is running. */
	void (*on_started)(void *context);
	/** A frame of the capture. With @is_earlier, it was already in the file that is being continued. */
	int (*on_frame)(void *context, const struct kes_frame *frame, bool is_earlier, struct kes_error *err);
	/** Something to show now, while the frames that hold it stay on the device. */
	void (*on_notice)(void *context, const Kestrace__Response__Notice *notice);
	/** The client is about to wait. */
	int (*on_idle)(void *context, struct kes_error *err);
	/** A line that came beside the link. A console's is in the capture too. */
	void (*on_text)(void *context, enum kes_text_kind kind, struct kes_str text);
	void (*on_link_lost)(void *context, const char *reason);
	void (*on_reconnected)(void *context);

	/** Once this is readable, @on_interrupt is called to read it. If that returns true, a reconnect is
	 * given up. */
	int interrupt_fd;
	bool (*on_interrupt)(void *context);
};

/** Why a session that was not fetched whole can still be attached to. */
enum kes_client_leftover {
	KES_LEFTOVER_NONE,
	KES_LEFTOVER_LINK_LOST,    // the device may still be waiting for a host
	KES_LEFTOVER_HOST_FAILED,  // this side could not go on, and the device has kept the rest
};

struct kes_client_status {
	char session[64];                       // its id; empty until it runs
	const Kestrace__SessionConfig *config;  // null until it is started or attached to
	uint64_t started_ms;                    // when the client learnt that it runs
	uint64_t frames, file_bytes;            // the device's frames, and the whole file
	uint64_t left_bytes;    // of frames that have yet to arrive, as far as the device has said
	uint64_t heard_ms;      // when its last byte came
	uint64_t heartbeat_ms;  // how long a device that is well may be silent
	uint64_t lease_end_ms;  // when it stops waiting for a host, or KES_NEVER; 0 while the link is up
	bool is_trigger_asked, is_stop_asked, is_abandoned;
	bool has_triggered, has_ended;  // as the frames say
	bool device_was_reset;          // it came back with another boot id, and without the session
	char trigger_cause[256];
	enum kes_client_leftover leftover;
};

/** On success the caller owns *@out, and frees it before @target. */
int kes_client_connect(struct kes_target *target, struct kes_client **out, struct kes_error *err);
void kes_client_free(struct kes_client *client);
KES_DEFINE_AUTO(client, struct kes_client, kes_client_free)

void kes_client_set_callbacks(struct kes_client *client, const struct kes_client_callbacks *callbacks);

/** @server answers the device's requests for frame rules, as rule_relay.h says. It must outlive @client. */
void kes_client_set_rule_server(struct kes_client *client, struct kes_link *server);

/* Both live as long as the client, and the status stays up to date. */
const Kestrace__Response__Capabilities *kes_client_capabilities(const struct kes_client *client);
const struct kes_client_status *kes_client_status(const struct kes_client *client);

/** Before a session: a daemon drops a host that is silent for KES_LINK_SILENCE_MS, so this asks it something.
 */
int kes_client_stay_connected(struct kes_client *client, struct kes_error *err);

/** "-" is standard output. A file that exists is left alone until the first frame. @path must outlive
 * @client. */
int kes_client_open_file(struct kes_client *client, const char *path, struct kes_error *err);
int kes_client_close_file(struct kes_client *client, struct kes_error *err);

/** Asks for a session. @config must outlive @client. */
int kes_client_start(struct kes_client *client, Kestrace__SessionConfig *config, struct kes_error *err);

/** The same, but waits until it runs, and leaves it running. If a stop was asked for meanwhile, it fails. */
int kes_client_start_detached(struct kes_client *client, Kestrace__SessionConfig *config,
			      struct kes_error *err);

/** Takes over a running session. With @continues_file, the file holds its start, which is kept. */
int kes_client_attach(struct kes_client *client, const char *session, bool continues_file,
		      struct kes_error *err);

/** Takes frames until the session's last, across links that drop. After a failure, see the status's leftover.
 */
int kes_client_follow(struct kes_client *client, struct kes_error *err);

/* Requests. One that a lost link may have swallowed is sent again on the next. */

/** @cause must outlive @client. */
void kes_client_trigger(struct kes_client *client, const char *cause);
void kes_client_stop(struct kes_client *client);

/** Makes kes_client_follow() fail, without waiting for the remaining frames. */
void kes_client_abandon(struct kes_client *client);

/** A callback that takes long calls this every KES_CLIENT_TICK_MS, so that the link does not look dead. */
void kes_client_keep_alive(struct kes_client *client);
