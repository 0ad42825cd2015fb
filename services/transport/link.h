/*
 * Frames over a non-blocking stream socket, with or without TLS. The owner polls kes_link_pollfd(),
 * calls kes_link_exchange(), then takes frames with kes_link_next() until there is none.
 */
#pragma once

#include <poll.h>

#include "base/scope.h"
#include "format/frame.h"
#include "transport/key.h"

/** The host sends something this often, and the device little less so. Each gives up on a link that is silent
 * for this long. */
#define KES_LINK_HEARTBEAT_MS 1000u
#define KES_LINK_SILENCE_MS 30000u
/** While a ring waits, the host speaks only this often, and the device only to answer. */
#define KES_LINK_RING_HEARTBEAT_MS 8000u

struct kes_link;

/** Takes @fd, even on failure. Frames with bodies over @body_limit are refused. */
int kes_link_open(int fd, uint32_t body_limit, struct kes_link **out, struct kes_error *err);

/** Shakes hands, before any frame. All that follows is encrypted. */
int kes_link_secure(struct kes_link *link, const struct kes_key *key, bool is_server, uint64_t deadline_ms,
		    struct kes_error *err);

void kes_link_free(struct kes_link *link);
KES_DEFINE_AUTO(link, struct kes_link, kes_link_free)

/** Frees each of its two buffers that is empty. No frame of it may be in use. */
void kes_link_shrink(struct kes_link *link);

/** These queue bytes; kes_link_exchange() sends them. */
void kes_link_send(struct kes_link *link, const struct kes_frame *frame);
void kes_link_send_control(struct kes_link *link, const ProtobufCMessage *message);

/** Queues only what the socket does not take at once, which spares a large frame a copy. */
void kes_link_send_now(struct kes_link *link, const struct kes_frame *frame);

/** The same, for a frame whose bytes are @head and then @rest. */
void kes_link_send_parts_now(struct kes_link *link, struct kes_str head, struct kes_str rest);

size_t kes_link_queued(const struct kes_link *link);

/** Those, and what the socket has taken but the other end has not, with the kernel's overhead. One system
 * call. */
size_t kes_link_undelivered(const struct kes_link *link);

/** The bytes that have arrived, and that kes_link_next() has not given yet. */
size_t kes_link_unread(const struct kes_link *link);

struct pollfd kes_link_pollfd(const struct kes_link *link);

/** Sends and receives what it can without waiting. The end of the link shows in kes_link_next(). */
void kes_link_exchange(struct kes_link *link);

/** The same, but receives nothing. */
void kes_link_flush(struct kes_link *link);

/**
 * Returns 1 and a frame, whose body is valid until the next exchange; or 0 if none is whole yet.
 * Once the frames that arrived are taken, a closed link is -ECONNRESET. Bytes that are not a frame are
 * -EBADMSG.
 */
int kes_link_next(struct kes_link *link, struct kes_frame *frame, struct kes_error *err);

/** Exchanges until a frame arrives. -ETIMEDOUT at @deadline_ms. */
int kes_link_await(struct kes_link *link, uint64_t deadline_ms, struct kes_frame *frame,
		   struct kes_error *err);

/** Exchanges until the queue is empty, the link is gone, or @deadline_ms. True if it is empty. */
bool kes_link_drain(struct kes_link *link, uint64_t deadline_ms);

/** When the last byte arrived, and when the last frame was queued. */
uint64_t kes_link_last_received_ms(const struct kes_link *link);
uint64_t kes_link_last_sent_ms(const struct kes_link *link);
