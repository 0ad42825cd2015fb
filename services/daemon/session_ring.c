/* What a session keeps of its frames: the ring, the trigger that saves it, and the STATE behind both. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/device.h"
#include "daemon/session_parts.h"

enum {
	STORE_BYTES = 32 << 20,
	// Where it serves only a host that might take over.
	SPARE_STORE_BYTES = 8 << 20,
	// An idle source's watermark is kept once in this part of the ring, so that those push nothing out.
	WATERMARKS_PER_RING = 16,
};

bool kes_ring_needs_store(const struct kes_session *session)
{
	return session->is_holding || (session->files && session->files->rotate_bytes);
}

int kes_ring_begin(struct kes_session *session, struct kes_error *err)
{
	const Kestrace__SessionConfig *config = session->config;
	const uint64_t available_kb = kes_device_available_kb();
	const uint64_t wanted_kb = (uint64_t)config->ring_size_kb + config->spool_size_kb;
	if ((config->ring_size_kb || config->has_spool_size_kb) && wanted_kb > available_kb / 2)
		return kes_fail(err, -ENOMEM,
				"%s of %" PRIu64 " KiB would exhaust the device's %" PRIu64
				" KiB of available memory; lower %s to half of that or less",
				config->ring_size_kb ? "a ring and a spool" : "a spool", wanted_kb,
				available_kb,
				config->ring_size_kb ? "--ring (ring_size_kb) and spool_size_kb together"
						     : "spool_size_kb");
	session->is_holding = config->ring_size_kb != 0;
	session->spool.store.limit_bytes = kes_ring_needs_store(session) ? STORE_BYTES
					   : session->host               ? SPARE_STORE_BYTES
									 : 0;
	return 0;
}

static struct kes_arrival arrival_now(const struct kes_session *session)
{
	struct kes_arrival arrival = { .time_ns = kes_clock_ns(session->clock) };
	arrival.settled_ns = arrival.explained_ns = arrival.time_ns;
	for (size_t i = 0; i < session->source_count; i++) {
		const struct kes_session_source *source = &session->sources[i];
		uint64_t *until_ns = source->has_data ? &arrival.settled_ns : &arrival.explained_ns;
		if (source->worker.link)
			*until_ns = KES_MIN(*until_ns, source->watermark_ns);
	}
	return arrival;
}

/* False if a ring can do without @frame. */
static bool note_data(struct kes_session *session, const struct kes_frame *frame)
{
	struct kes_session_source *source = &session->sources[frame->source - 1];
	source->watermark_ns = KES_MAX(source->watermark_ns, frame->watermark_ns);
	const uint64_t gap_bytes = ((uint64_t)session->config->ring_size_kb << 10) / WATERMARKS_PER_RING;
	if (session->is_holding && !frame->body_size &&
	    session->taken_bytes < source->noted_at_bytes + gap_bytes)
		return false;
	source->noted_at_bytes = session->taken_bytes;
	return true;
}

int kes_ring_take(struct kes_session *session, const struct kes_frame *frame, struct kes_error *err)
{
	const bool is_state = frame->frame_class == KES_FRAME_STATE;
	if (is_state && frame->key == KES_STATE_KEY_WARNINGS)
		kes_output_notice_warnings(session, frame);
	if (!is_state && frame->source && !note_data(session, frame))
		return 0;
	// The kernel's symbols would push all else out of a small ring. A trigger is best known first.
	if (session->is_holding && is_state &&
	    (frame->source ? !session->sources[frame->source - 1].has_data : frame->key == KES_KEY_TRIGGER)) {
		struct kes_held_frame *held = kes_frame_hold(frame, arrival_now(session));
		if (!held)
			return kes_fail_memory(err);
		kes_state_store_keep(&session->spool.store, held);
		return 0;
	}
	KES_TRY(kes_spool_add(&session->spool, frame, arrival_now(session), err));
	session->taken_bytes += frame->body_size;
	if (session->is_holding)
		kes_spool_shed(&session->spool, (size_t)session->config->ring_size_kb << 10);
	return 0;
}

bool kes_ring_restart(struct kes_session *session)
{
	struct kes_spool *spool = &session->spool;
	if (!spool->store.limit_bytes)
		return false;
	const bool is_excerpt = spool->earlier_bytes || spool->sent;
	session->numbering += is_excerpt;
	struct kes_held_frame *excerpt = is_excerpt ? kes_session_make_excerpt(session) : NULL;
	session->incomplete |= is_excerpt && !excerpt;
	kes_spool_restart(spool, excerpt);
	return true;
}

void kes_ring_release(struct kes_session *session)
{
	if (!session->is_holding)
		return;
	session->is_holding = false;
	kes_ring_restart(session);
	session->snapshot_bytes = session->spool.frames.bytes;
}

void kes_ring_trigger(struct kes_session *session, uint64_t time_ns, const char *cause)
{
	if (session->trigger[0] || session->phase == KES_SESSION_ENDED)
		return;
	kes_str_copy(session->trigger, sizeof(session->trigger),
		     kes_str_of(cause && cause[0] ? cause : "a source"));
	Kestrace__Trigger trigger = KESTRACE__TRIGGER__INIT;
	KES_SET(&trigger, time_ns, time_ns);
	trigger.cause = session->trigger;
	kes_session_write_state(session, KES_KEY_TRIGGER, KES_PACKET(TRIGGER, trigger, &trigger));
	kes_ring_release(session);
	session->trigger_due_ms = kes_now_ms() + session->config->after_trigger_ms;
	if (session->files)
		kes_log("triggered by %s", session->trigger);
}

void kes_ring_check_store(struct kes_session *session)
{
	if (!kes_state_store_is_over(&session->spool.store))
		return;
	if (kes_ring_needs_store(session))
		kes_session_stop(session, "its metadata outgrew 32 MiB");
	else
		kes_spool_forget(&session->spool);
}
