/*
 * A session's link to its host: frames and notices go out, and requests come in. The link may be lost, and
 * replaced by one that attaches. In a session that writes files there never is one, and nothing here acts.
 */
#pragma once

#include "daemon/session/backlog.h"
#include "session.pb-c.h"
#include "transport/link.h"

struct kes_host_link;

/** Takes @link, which may be null, unless it returns null for lack of memory. */
struct kes_host_link *kes_host_link_new(const struct kes_session_info *info, struct kes_backlog *backlog,
					struct kes_link *link);

/** If the session never ran, the host is first told @failure. */
void kes_host_link_free(struct kes_host_link *host, const char *failure);

/** Tells the host that the session runs. Frames leave only after this. */
void kes_host_link_announce(struct kes_host_link *host);

/** Answers an Attach. If that is accepted, it takes *@caller in place of the current link. */
void kes_host_link_attach(struct kes_host_link *host, struct kes_link **caller,
			  const Kestrace__Request *request);

/** This process has just not run for @held_up_ms. That counts neither as the host's silence nor against the
 * lease. */
void kes_host_link_excuse(struct kes_host_link *host, uint64_t held_up_ms);

/** Fills *@fd, and returns when to look again at the latest. */
uint64_t kes_host_link_poll(const struct kes_host_link *host, struct pollfd *fd);

/** Call it when that descriptor is ready. */
void kes_host_link_exchange(struct kes_host_link *host);

/**
 * The next request other than an Ack, which the caller owns; or null. It drops a link that has ended, has
 * been silent for too long, or has broken the protocol.
 */
Kestrace__Request *kes_host_link_next_request(struct kes_host_link *host, uint64_t now_ms);

/** Queues the frames that may leave, or else a heartbeat when one is due. */
void kes_host_link_deliver(struct kes_host_link *host);

/** Sends @notice if the frame with the same content will not reach the host soon. */
void kes_host_link_send_notice(struct kes_host_link *host, Kestrace__Response__Notice *notice);

/** Answers the request Clock. */
void kes_host_link_tell_time(struct kes_host_link *host);

/** Counts the links from 1. It is 0 unless the session runs and a host takes its frames. */
uint32_t kes_host_link_number(const struct kes_host_link *host);

/** Call it only while that number is not 0. */
void kes_host_link_ask_for_rules(struct kes_host_link *host, Kestrace__Response__Notice__RulesWanted *wanted);

bool kes_host_link_is_connected(const struct kes_host_link *host);

/** The same, but false for the host that only starts a detached session. */
bool kes_host_link_takes_frames(const struct kes_host_link *host);

/** Whether so much is queued that notices should wait. */
bool kes_host_link_is_congested(const struct kes_host_link *host);

/** When to stop waiting for a host that is away; or KES_NEVER. */
uint64_t kes_host_link_lease_end_ms(const struct kes_host_link *host);

/** Whether a host takes frames, and its link has just been seen to work, however slowly. */
bool kes_host_link_is_heard(const struct kes_host_link *host);

/** From now on there is no lease. */
void kes_host_link_detach(struct kes_host_link *host);
bool kes_host_link_is_detached(const struct kes_host_link *host);

/** How many hosts have taken the session over. */
uint32_t kes_host_link_takeovers(const struct kes_host_link *host);

/** In place of kes_host_link_announce(), for a session that ran in another process. */
void kes_host_link_revive(struct kes_host_link *host, uint32_t takeovers);
