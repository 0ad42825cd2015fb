/*
 * The frames that have not left the device. Every frame of a session comes in here. The backlog decides
 * what its spool keeps: everything, or while it is a ring, only the newest DATA and the STATE that explains
 * it.
 */
#pragma once

#include "daemon/session/session_frames.h"
#include "daemon/session/spool.h"

struct kes_backlog;

/** Null when memory is out. @info must outlive it. */
struct kes_backlog *kes_backlog_new(const struct kes_session_info *info);
void kes_backlog_free(struct kes_backlog *backlog);

/** Fails if the configured ring and spool would take over half of the available memory. */
int kes_backlog_check_memory(const struct kes_backlog *backlog, struct kes_error *err);

/* The sources' progress tells when old STATE can be dropped. @source is the number in their frames, from 1.
 */

void kes_backlog_source_started(struct kes_backlog *backlog, uint16_t source, bool has_data);
/** For a source with no DATA: it has written all the STATE that it began before @time_ns. */
void kes_backlog_note_state_watermark(struct kes_backlog *backlog, uint16_t source, uint64_t time_ns);
void kes_backlog_source_ended(struct kes_backlog *backlog, uint16_t source);

/** Whether a live reader could not show some DATA yet, for want of a later watermark from @source. */
bool kes_backlog_awaits_watermark(const struct kes_backlog *backlog, uint16_t source);

/** Copies a source's frame. */
int kes_backlog_add(struct kes_backlog *backlog, const struct kes_frame *frame, struct kes_error *err);

/**
 * Frames of KES_STATE_YIELDS wait beside the spool, and enter it one at a time, once the host has the last.
 * So an event never has more than one of them ahead of it. Call this before frames are delivered.
 */
void kes_backlog_release_yielding(struct kes_backlog *backlog);

/** Takes a frame of session_frames.h, which may be null. A failure shows in kes_backlog_is_incomplete(). */
void kes_backlog_add_own(struct kes_backlog *backlog, struct kes_held_frame *held);
void kes_backlog_add_state(struct kes_backlog *backlog, uint32_t key, const Kestrace__Packet *packet);

/** Adds a Warning. */
void kes_backlog_warn(struct kes_backlog *backlog, const char *text);

/** Whether a frame of the session's own was lost for lack of memory. */
bool kes_backlog_is_incomplete(const struct kes_backlog *backlog);

/** Whether those who add frames should wait. */
bool kes_backlog_is_full(const struct kes_backlog *backlog);

/** Whether the sources with KES_SOURCE_YIELDS may add frames. */
bool kes_backlog_has_spare_room(const struct kes_backlog *backlog);

/** What it holds now no longer counts against the spool's size. */
void kes_backlog_make_room(struct kes_backlog *backlog);

size_t kes_backlog_held_bytes(const struct kes_backlog *backlog);

/** While it is a ring, no frame may leave. */
bool kes_backlog_is_ring(const struct kes_backlog *backlog);

/** If it is a ring, it stops dropping frames, and what it holds becomes the start of a capture. */
void kes_backlog_save_ring(struct kes_backlog *backlog);

/** Whether a capture is certain to start in mid-session, as a ring's and a rotated file do. */
bool kes_backlog_needs_store(const struct kes_backlog *backlog);

/** Drops the stored STATE once it has outgrown its limit. False if it is needed, and the session must stop.
 */
bool kes_backlog_limit_store(struct kes_backlog *backlog);

/** The frames leave through this. */
struct kes_spool *kes_backlog_spool(struct kes_backlog *backlog);

/** The first frame of a capture that starts with the spool's oldest. The caller frees it; null when memory is
 * out. */
struct kes_held_frame *kes_backlog_make_excerpt(const struct kes_backlog *backlog);

/** Makes the spool a capture that stands alone, numbered from 1. False if the STATE for that is gone. */
bool kes_backlog_restart(struct kes_backlog *backlog);

/** Sends again all that follows frame @sequence of the numbering @numbering. False if it cannot. */
bool kes_backlog_resume(struct kes_backlog *backlog, uint32_t numbering, uint64_t sequence);

/** As in Excerpt. */
uint32_t kes_backlog_numbering(const struct kes_backlog *backlog);

/** For a new backlog that is to hold the frames of a session that has ended. It is then no ring. */
void kes_backlog_continue_numbering(struct kes_backlog *backlog, uint32_t numbering);
