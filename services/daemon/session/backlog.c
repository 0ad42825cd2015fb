#include "daemon/session/backlog.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "daemon/worker/job.h"

enum {
	STORE_BYTES = 32 << 20,
	// The limit where the STATE is kept only in case another host takes over.
	SPARE_STORE_BYTES = 8 << 20,
	// An idle source sends empty frames for their watermarks. A ring keeps about this many of them, so
	// that they push no events out.
	WATERMARKS_PER_RING = 16,
	// The sources that yield may have this share of a spool's size on top of it, and so as much of a slow
	// link.
	YIELDING_ONE_IN = 16,
	// More STATE than this does not wait beside the spool, where nothing else limits it.
	YIELDING_STATE_BYTES = 4 << 20,
};

struct source_progress {
	bool is_running, has_data;
	uint64_t watermark_ns;
	uint64_t awaited_ns;     // the end of the others' newest DATA
	uint64_t kept_at_bytes;  // @added_bytes when its last DATA frame was kept
};

struct kes_backlog {
	const struct kes_session_info *info;
	struct kes_spool spool;
	uint64_t added_bytes;
	uint32_t numbering;  // as in Excerpt
	bool is_ring;
	bool is_incomplete;
	size_t extra_bytes;               // the spool may exceed its size by these
	struct kes_frame_queue yielding;  // STATE that has yet to enter the spool
	uint64_t yielding_sequence;       // of the last that has
	size_t source_count;
	struct source_progress sources[KES_SESSION_SOURCES_MAX];
};

struct kes_backlog *kes_backlog_new(const struct kes_session_info *info)
{
	struct kes_backlog *backlog = calloc(1, sizeof(*backlog));
	if (!backlog)
		return NULL;
	backlog->info = info;
	backlog->is_ring = info->config->ring_size_kb != 0;
	backlog->spool.store.limit_bytes = kes_backlog_needs_store(backlog) ? STORE_BYTES
					   : info->writes_files             ? 0
									    : SPARE_STORE_BYTES;
	return backlog;
}

void kes_backlog_free(struct kes_backlog *backlog)
{
	kes_spool_free(&backlog->spool);
	kes_frame_queue_free(&backlog->yielding);
	free(backlog);
}

int kes_backlog_check_memory(const struct kes_backlog *backlog, struct kes_error *err)
{
	const Kestrace__SessionConfig *config = backlog->info->config;
	const uint64_t available_kb = kes_memory_available_kb();
	const uint64_t wanted_kb = (uint64_t)config->ring_size_kb + config->spool_size_kb;
	if ((config->ring_size_kb || config->has_spool_size_kb) && wanted_kb > available_kb / 2)
		return kes_fail(err, -ENOMEM,
				"%s of %" PRIu64 " KiB would exhaust the device's %" PRIu64
				" KiB of available memory; lower %s to half of that or less",
				config->ring_size_kb ? "a ring and a spool" : "a spool", wanted_kb,
				available_kb,
				config->ring_size_kb ? "--ring (ring_size_kb) and spool_size_kb together"
						     : "spool_size_kb");
	return 0;
}

void kes_backlog_source_started(struct kes_backlog *backlog, uint16_t source, bool has_data)
{
	backlog->sources[source - 1] = (struct source_progress){ .is_running = true, .has_data = has_data };
	backlog->source_count = source;
}

void kes_backlog_note_state_watermark(struct kes_backlog *backlog, uint16_t source, uint64_t time_ns)
{
	backlog->sources[source - 1].watermark_ns = time_ns;
}

static void release_one(struct kes_backlog *backlog)
{
	kes_spool_append(&backlog->spool, kes_frame_queue_pop(&backlog->yielding));
	backlog->yielding_sequence = backlog->spool.numbered;
}

void kes_backlog_release_yielding(struct kes_backlog *backlog)
{
	while (backlog->yielding.bytes > YIELDING_STATE_BYTES ||
	       (backlog->yielding.oldest && backlog->spool.acknowledged >= backlog->yielding_sequence))
		release_one(backlog);
}

static bool has_yielding_frames(const struct kes_backlog *backlog, uint16_t source)
{
	const struct kes_held_frame *held = backlog->yielding.oldest;
	while (held && held->frame.source != source)
		held = held->next;
	return held != NULL;
}

void kes_backlog_source_ended(struct kes_backlog *backlog, uint16_t source)
{
	while (has_yielding_frames(backlog, source))
		release_one(backlog);
	backlog->sources[source - 1].is_running = false;
}

static struct kes_arrival arrival_now(const struct kes_backlog *backlog)
{
	struct kes_arrival arrival = { .time_ns = kes_clock_ns(backlog->info->clock) };
	arrival.data_until_ns = arrival.state_until_ns = arrival.time_ns;
	for (size_t i = 0; i < backlog->source_count; i++) {
		const struct source_progress *source = &backlog->sources[i];
		uint64_t *until_ns = source->has_data ? &arrival.data_until_ns : &arrival.state_until_ns;
		if (source->is_running)
			*until_ns = KES_MIN(*until_ns, source->watermark_ns);
	}
	return arrival;
}

static size_t ring_bytes(const struct kes_backlog *backlog)
{
	return (size_t)backlog->info->config->ring_size_kb << 10;
}

/* Notes the watermark of a source's DATA frame. False if a ring can do without the frame. */
static bool note_data(struct kes_backlog *backlog, const struct kes_frame *frame)
{
	struct source_progress *source = &backlog->sources[frame->source - 1];
	source->watermark_ns = KES_MAX(source->watermark_ns, frame->watermark_ns);
	if (backlog->is_ring && !frame->body_size &&
	    backlog->added_bytes < source->kept_at_bytes + ring_bytes(backlog) / WATERMARKS_PER_RING)
		return false;
	source->kept_at_bytes = backlog->added_bytes;
	return true;
}

/*
 * Some STATE goes straight to the store, which a saved ring starts with. The kernel's symbols would push all
 * else out of a small ring, and the host should hear of the trigger before the events.
 */
static bool bypasses_ring(const struct kes_backlog *backlog, const struct kes_frame *frame)
{
	return frame->source ? !backlog->sources[frame->source - 1].has_data
			     : frame->key == KES_SESSION_KEY_TRIGGER;
}

static void note_awaited(struct kes_backlog *backlog, const struct kes_frame *frame)
{
	for (size_t i = 0; i < backlog->source_count; i++)
		if (i + 1 != frame->source)
			backlog->sources[i].awaited_ns =
				KES_MAX(backlog->sources[i].awaited_ns, frame->last_ns);
}

bool kes_backlog_awaits_watermark(const struct kes_backlog *backlog, uint16_t source)
{
	const struct source_progress *progress = &backlog->sources[source - 1];
	return !backlog->is_ring && progress->watermark_ns && progress->watermark_ns < progress->awaited_ns;
}

/* Nothing can overtake a frame that goes into a file or a ring, or that waits for a host to attach. */
static bool yields(const struct kes_backlog *backlog, const struct kes_frame *frame)
{
	return frame->source && frame->sequence == KES_WORKER_FRAME_YIELDS && !backlog->is_ring &&
	       !backlog->info->writes_files && !backlog->info->config->detached;
}

int kes_backlog_add(struct kes_backlog *backlog, const struct kes_frame *frame, struct kes_error *err)
{
	const bool is_state = frame->frame_class == KES_FRAME_STATE;
	if (!is_state && frame->body_size)
		note_awaited(backlog, frame);
	if (!is_state && frame->source && !note_data(backlog, frame))
		return 0;
	if (is_state && (yields(backlog, frame) || (backlog->is_ring && bypasses_ring(backlog, frame)))) {
		struct kes_held_frame *held = kes_frame_hold(frame, arrival_now(backlog));
		if (!held)
			return kes_fail_memory(err);
		if (backlog->is_ring)
			kes_state_store_keep(&backlog->spool.store, held);
		else
			kes_frame_queue_push(&backlog->yielding, held);
		return 0;
	}
	KES_TRY(kes_spool_add(&backlog->spool, frame, arrival_now(backlog), err));
	backlog->added_bytes += frame->body_size;
	if (backlog->is_ring)
		kes_spool_trim(&backlog->spool, ring_bytes(backlog));
	return 0;
}

void kes_backlog_add_own(struct kes_backlog *backlog, struct kes_held_frame *held)
{
	struct kes_error ignored;
	if (!held || kes_backlog_add(backlog, &held->frame, &ignored) < 0) {
		kes_log("session %s: out of memory", backlog->info->id);
		backlog->is_incomplete = true;
	}
	free(held);
}

void kes_backlog_add_state(struct kes_backlog *backlog, uint32_t key, const Kestrace__Packet *packet)
{
	kes_backlog_add_own(backlog, kes_session_frame_state(backlog->info, key, packet));
}

void kes_backlog_warn(struct kes_backlog *backlog, const char *text)
{
	Kestrace__Warning warning = KESTRACE__WARNING__INIT;
	warning.text = kes_message_text(text);
	kes_backlog_add_state(backlog, KES_STATE_KEY_WARNINGS, KES_PACKET(WARNING, warning, &warning));
}

bool kes_backlog_is_incomplete(const struct kes_backlog *backlog)
{
	return backlog->is_incomplete;
}

/* The command's output and the sources that yield have limits of their own. */
static size_t spooled_bytes(const struct kes_backlog *backlog)
{
	return backlog->spool.frames.bytes - backlog->spool.output_bytes - backlog->spool.yielding_bytes;
}

bool kes_backlog_is_full(const struct kes_backlog *backlog)
{
	return !backlog->is_ring &&
	       spooled_bytes(backlog) >=
		       ((size_t)backlog->info->config->spool_size_kb << 10) + backlog->extra_bytes;
}

bool kes_backlog_has_spare_room(const struct kes_backlog *backlog)
{
	return !backlog->is_ring && !kes_backlog_is_full(backlog) &&
	       backlog->spool.yielding_bytes <
		       ((size_t)backlog->info->config->spool_size_kb << 10) / YIELDING_ONE_IN;
}

void kes_backlog_make_room(struct kes_backlog *backlog)
{
	backlog->extra_bytes = spooled_bytes(backlog);
}

size_t kes_backlog_held_bytes(const struct kes_backlog *backlog)
{
	return backlog->spool.frames.bytes + backlog->spool.store.frames.bytes + backlog->yielding.bytes;
}

bool kes_backlog_is_ring(const struct kes_backlog *backlog)
{
	return backlog->is_ring;
}

void kes_backlog_save_ring(struct kes_backlog *backlog)
{
	if (!backlog->is_ring)
		return;
	backlog->is_ring = false;
	kes_backlog_restart(backlog);
	kes_backlog_make_room(backlog);
}

bool kes_backlog_needs_store(const struct kes_backlog *backlog)
{
	return backlog->is_ring || backlog->info->rotates_files;
}

bool kes_backlog_limit_store(struct kes_backlog *backlog)
{
	if (!kes_state_store_is_over(&backlog->spool.store))
		return true;
	if (kes_backlog_needs_store(backlog))
		return false;
	kes_spool_drop_store(&backlog->spool);
	return true;
}

struct kes_spool *kes_backlog_spool(struct kes_backlog *backlog)
{
	return &backlog->spool;
}

struct kes_held_frame *kes_backlog_make_excerpt(const struct kes_backlog *backlog)
{
	Kestrace__Excerpt excerpt = KESTRACE__EXCERPT__INIT;
	KES_SET(&excerpt, earlier_bytes, backlog->spool.earlier_bytes);
	KES_SET(&excerpt, whole_since_ns, backlog->spool.whole_since_ns);
	KES_SET(&excerpt, numbering, backlog->numbering);
	return kes_session_frame_state(backlog->info, KES_SESSION_KEY_EXCERPT,
				       KES_PACKET(EXCERPT, excerpt, &excerpt));
}

bool kes_backlog_restart(struct kes_backlog *backlog)
{
	struct kes_spool *spool = &backlog->spool;
	if (!spool->store.limit_bytes)
		return false;
	const bool is_excerpt = spool->earlier_bytes || spool->sent;
	backlog->numbering += is_excerpt;
	struct kes_held_frame *excerpt = is_excerpt ? kes_backlog_make_excerpt(backlog) : NULL;
	backlog->is_incomplete |= is_excerpt && !excerpt;
	kes_spool_restart(spool, excerpt);
	backlog->yielding_sequence = 0;
	return true;
}

bool kes_backlog_resume(struct kes_backlog *backlog, uint32_t numbering, uint64_t sequence)
{
	return (!sequence || numbering == backlog->numbering) && kes_spool_resume(&backlog->spool, sequence);
}

uint32_t kes_backlog_numbering(const struct kes_backlog *backlog)
{
	return backlog->numbering;
}

void kes_backlog_continue_numbering(struct kes_backlog *backlog, uint32_t numbering)
{
	backlog->is_ring = false;
	backlog->numbering = numbering;
}
