#include "daemon/session/host_link.h"

#include "base/clock.h"
#include "base/clock_offset.h"
#include "base/protobuf.h"
#include "daemon/reply.h"

enum {
	// Frames wait in the spool, so only this much is copied into the link's queue.
	QUEUE_BYTES = 64 << 10,
	NOTICE_QUEUE_BYTES = 4 * QUEUE_BYTES,
	BACKLOG_WORTH_TELLING = 4 << 10,
};

struct kes_host_link {
	const struct kes_session_info *info;
	struct kes_backlog *backlog;
	struct kes_link *link;  // null while there is no host
	bool is_announced;
	bool is_detached;    // it has no lease
	bool only_starts;    // this host started a detached session, and takes no frames
	uint32_t takeovers;  // by new hosts
	uint32_t attaches;   // by any host
	uint64_t lease_end_ms;
	uint64_t counted;     // the last frame that an Alive has counted
	uint64_t excused_ms;  // its silence before this does not count
};

struct kes_host_link *kes_host_link_new(const struct kes_session_info *info, struct kes_backlog *backlog,
					struct kes_link *link)
{
	struct kes_host_link *host = malloc(sizeof(*host));
	if (host)
		*host = (struct kes_host_link){ .info = info,
						.backlog = backlog,
						.link = link,
						.is_detached = info->config->detached,
						.only_starts = info->config->detached,
						.lease_end_ms = KES_NEVER };
	return host;
}

void kes_host_link_free(struct kes_host_link *host, const char *failure)
{
	if (host->link && !host->is_announced)
		kes_reply_failure(host->link, failure);
	kes_auto_link(&host->link);
	free(host);
}

/* @config may be null. */
static void send_running(const struct kes_host_link *host, Kestrace__SessionConfig *config)
{
	Kestrace__Response__Running running = KESTRACE__RESPONSE__RUNNING__INIT;
	running.session = kes_message_text(host->info->id);
	running.config = config;
	KES_SET(&running, takeovers, host->takeovers);
	kes_link_send_control(host->link, &KES_RESPONSE(RUNNING, running, &running)->base);
}

void kes_host_link_announce(struct kes_host_link *host)
{
	host->is_announced = true;
	if (host->link)
		send_running(host, NULL);
}

/* Sets the spool to the frame that the attaching host needs next. Returns null, or why that cannot be done.
 */
static const char *rewind_spool(struct kes_host_link *host, const Kestrace__Request__Attach *attach)
{
	if (!host->is_announced)
		return "the session has not started yet; try again";
	if (!attach->is_new && attach->takeovers != host->takeovers)
		return "another host has taken the session over";
	if (kes_backlog_is_ring(host->backlog) && !attach->sequence)
		return NULL;
	if (attach->is_new && !attach->sequence && kes_backlog_spool(host->backlog)->sent)
		return kes_backlog_restart(host->backlog)
			       ? NULL
			       : "the session no longer has its metadata, which went to an earlier "
				 "host; name that host's capture with -o, to continue it";
	if (!kes_backlog_resume(host->backlog, attach->numbering, attach->sequence))
		return attach->is_new
			       ? "the frames that follow that capture's last have gone to another; name a "
				 "new file with -o"
			       : "the session does not have the frames that follow the host's last one: "
				 "another host has taken it over";
	return NULL;
}

void kes_host_link_attach(struct kes_host_link *host, struct kes_link **caller,
			  const Kestrace__Request *request)
{
	const Kestrace__Request__Attach *attach = request->attach;
	struct kes_error mismatch;
	const char *refusal =
		kes_protocol_check(request->protocol_version, KES_PROTOCOL_VERSION, &mismatch) < 0
			? mismatch.text
			: rewind_spool(host, attach);
	if (refusal) {
		kes_reply_failure(*caller, refusal);
		return;
	}
	// The old link may be dead without our knowing it yet, so this must not wait for it.
	if (host->link && attach->is_new) {
		kes_reply_queue_failure(host->link, "another host has taken the session over");
		kes_link_exchange(host->link);
	}
	kes_auto_link(&host->link);
	host->link = KES_TAKE(*caller);
	host->only_starts = false;
	host->counted = 0;
	host->attaches++;
	host->takeovers += attach->is_new != 0;
	host->lease_end_ms = KES_NEVER;
	send_running(host, attach->is_new ? host->info->config : NULL);
}

void kes_host_link_excuse(struct kes_host_link *host, uint64_t held_up_ms)
{
	host->excused_ms = kes_now_ms();
	if (host->lease_end_ms != KES_NEVER)
		host->lease_end_ms += held_up_ms;
}

static uint64_t silence_end_ms(const struct kes_host_link *host)
{
	return KES_MAX(kes_link_last_received_ms(host->link), host->excused_ms) + KES_LINK_SILENCE_MS;
}

/* The longest time between two of the host's messages, on a link that works. */
static uint64_t heard_within_ms(const struct kes_host_link *host)
{
	return KES_LINK_HEARTBEAT_MS +
	       (kes_backlog_is_ring(host->backlog) ? KES_LINK_RING_HEARTBEAT_MS : KES_LINK_HEARTBEAT_MS);
}

/*
 * As a rule the host's heartbeat comes first, with a question, and the answer makes an Alive needless. A
 * heartbeat without one is answered too, since an older host expects to hear something every second.
 */
static uint64_t alive_due_ms(const struct kes_host_link *host)
{
	const uint64_t sent_ms = kes_link_last_sent_ms(host->link);
	const bool owes_answer = kes_link_last_received_ms(host->link) > sent_ms + KES_LINK_HEARTBEAT_MS / 2;
	return sent_ms +
	       (owes_answer ? KES_LINK_HEARTBEAT_MS : heard_within_ms(host) - KES_LINK_HEARTBEAT_MS / 2);
}

uint64_t kes_host_link_poll(const struct kes_host_link *host, struct pollfd *fd)
{
	*fd = host->link ? kes_link_pollfd(host->link) : (struct pollfd){ .fd = -1 };
	if (!host->link)
		return KES_NEVER;
	if (kes_link_queued(host->link))
		return silence_end_ms(host);
	return alive_due_ms(host);
}

void kes_host_link_exchange(struct kes_host_link *host)
{
	if (host->link)
		kes_link_exchange(host->link);
}

static void drop_link(struct kes_host_link *host)
{
	kes_link_free(KES_TAKE(host->link));
	if (!host->is_announced)
		host->lease_end_ms = kes_now_ms();
	else if (!host->is_detached)
		host->lease_end_ms = kes_now_ms() + host->info->config->lease_ms;
}

Kestrace__Request *kes_host_link_next_request(struct kes_host_link *host, uint64_t now_ms)
{
	if (!host->link)
		return NULL;
	struct kes_frame frame;
	struct kes_error ignored;
	int result;
	while ((result = kes_link_next(host->link, &frame, &ignored)) > 0) {
		KES_AUTO(message) Kestrace__Request *request = kes_request_of(&frame);
		if (request && request->kind_case != KESTRACE__REQUEST__KIND_ACK)
			return KES_TAKE(request);
		if (!request ||
		    !kes_spool_acknowledge(kes_backlog_spool(host->backlog), request->ack->sequence))
			break;
	}
	if (result != 0 || now_ms >= silence_end_ms(host))
		drop_link(host);
	return NULL;
}

static void send_alive(const struct kes_host_link *host, uint64_t backlog_bytes)
{
	Kestrace__Response__Alive alive = KESTRACE__RESPONSE__ALIVE__INIT;
	KES_SET(&alive, backlog_bytes, backlog_bytes);
	kes_link_send_control(host->link, &KES_RESPONSE(ALIVE, alive, &alive)->base);
}

void kes_host_link_deliver(struct kes_host_link *host)
{
	if (!host->link)
		return;
	const bool may_leave =
		host->is_announced && !host->only_starts && !kes_backlog_is_ring(host->backlog);
	struct kes_spool *spool = kes_backlog_spool(host->backlog);
	if (may_leave && !kes_host_link_is_congested(host) && spool->unsent &&
	    host->counted != spool->numbered && spool->frames.bytes >= BACKLOG_WORTH_TELLING) {
		send_alive(host, kes_spool_unsent_bytes(spool));
		host->counted = spool->numbered;
	}
	for (const struct kes_frame *frame;
	     may_leave && !kes_host_link_is_congested(host) && (frame = kes_spool_next(spool));)
		kes_link_send(host->link, frame);
	if (!kes_link_queued(host->link) && kes_now_ms() >= alive_due_ms(host))
		send_alive(host, 0);
}

void kes_host_link_send_notice(struct kes_host_link *host, Kestrace__Response__Notice *notice)
{
	if (host->link && (host->only_starts || kes_backlog_is_ring(host->backlog)) &&
	    kes_link_queued(host->link) < NOTICE_QUEUE_BYTES)
		kes_link_send_control(host->link, &KES_RESPONSE(NOTICE, notice, notice)->base);
}

void kes_host_link_tell_time(struct kes_host_link *host)
{
	// A host that asks and does not read must not use up the memory.
	if (!host->link || kes_link_queued(host->link) > KES_FRAME_BODY_MAX + NOTICE_QUEUE_BYTES)
		return;
	Kestrace__Response__Clock clock = KESTRACE__RESPONSE__CLOCK__INIT;
	// The two must be from the same side of a suspend.
	do {
		KES_SET(&clock, slept_ns, kes_slept_ns());
		KES_SET(&clock, session_ns, kes_clock_ns(host->info->clock));
	} while (kes_slept_ns() - clock.slept_ns > (int64_t)KES_NS_PER_MS);
	kes_link_send_control(host->link, &KES_RESPONSE(CLOCK, clock, &clock)->base);
	kes_link_flush(host->link);
}

uint32_t kes_host_link_number(const struct kes_host_link *host)
{
	return host->is_announced && kes_host_link_takes_frames(host) ? host->attaches + 1 : 0;
}

void kes_host_link_ask_for_rules(struct kes_host_link *host, Kestrace__Response__Notice__RulesWanted *wanted)
{
	Kestrace__Response__Notice notice = KESTRACE__RESPONSE__NOTICE__INIT;
	notice.rules_wanted = wanted;
	kes_link_send_control(host->link, &KES_RESPONSE(NOTICE, notice, &notice)->base);
}

bool kes_host_link_is_connected(const struct kes_host_link *host)
{
	return host->link != NULL;
}

bool kes_host_link_takes_frames(const struct kes_host_link *host)
{
	return host->link && !host->only_starts;
}

bool kes_host_link_is_congested(const struct kes_host_link *host)
{
	return host->link && kes_link_queued(host->link) >= QUEUE_BYTES;
}

uint64_t kes_host_link_lease_end_ms(const struct kes_host_link *host)
{
	return host->lease_end_ms;
}

bool kes_host_link_is_heard(const struct kes_host_link *host)
{
	return kes_host_link_takes_frames(host) &&
	       kes_now_ms() < kes_link_last_received_ms(host->link) + heard_within_ms(host);
}

void kes_host_link_detach(struct kes_host_link *host)
{
	host->is_detached = true;
	host->lease_end_ms = KES_NEVER;
}

bool kes_host_link_is_detached(const struct kes_host_link *host)
{
	return host->is_detached;
}

uint32_t kes_host_link_takeovers(const struct kes_host_link *host)
{
	return host->takeovers;
}

void kes_host_link_revive(struct kes_host_link *host, uint32_t takeovers)
{
	host->is_announced = true;
	host->takeovers = takeovers;
}
