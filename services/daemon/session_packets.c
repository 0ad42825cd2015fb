/* The packets that a session writes itself, as source 0. */
#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/device.h"
#include "daemon/session_parts.h"

static struct kes_held_frame *make_frame(const struct kes_session *session, struct kes_frame frame,
					 const Kestrace__Packet *packet)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	kes_message_pack(&packet->base, &bytes);
	struct kes_frame_writer writer = { 0 };
	kes_frame_writer_add(&writer, bytes.data, bytes.size);

	frame.first_ns = frame.last_ns = kes_clock_ns(session->clock);
	struct kes_error ignored;
	const bool is_sealed = !bytes.failed && kes_frame_writer_seal(&writer, &frame, &ignored) == 0;
	struct kes_held_frame *held = is_sealed ? kes_frame_hold(&frame, (struct kes_arrival){ 0 }) : NULL;
	kes_frame_writer_free(&writer);
	return held;
}

static void write_frame(struct kes_session *session, struct kes_held_frame *held)
{
	struct kes_error ignored;
	if (!held || kes_ring_take(session, &held->frame, &ignored) < 0) {
		kes_log("session %s: out of memory", session->id);
		session->incomplete = true;
	}
	free(held);
}

static struct kes_held_frame *make_state(const struct kes_session *session, uint32_t key,
					 const Kestrace__Packet *packet)
{
	return make_frame(session, (struct kes_frame){ .frame_class = KES_FRAME_STATE, .key = key }, packet);
}

void kes_session_write_state(struct kes_session *session, uint32_t key, const Kestrace__Packet *packet)
{
	write_frame(session, make_state(session, key, packet));
}

void kes_session_write_data(struct kes_session *session, const Kestrace__Packet *packet)
{
	// It holds no events, so no merge need wait for more.
	const struct kes_frame frame = { .frame_class = KES_FRAME_DATA, .watermark_ns = INT64_MAX };
	write_frame(session, make_frame(session, frame, packet));
}

void kes_session_write_begin(struct kes_session *session)
{
	Kestrace__SessionBegin__Source sources[KES_SESSION_SOURCES_MAX], *pointers[KES_SESSION_SOURCES_MAX];
	for (size_t i = 0; i < session->source_count; i++) {
		pointers[i] = &sources[i];
		kestrace__session_begin__source__init(pointers[i]);
		KES_SET(&sources[i], id, (uint32_t)i + 1);
		KES_SET(&sources[i], has_data, session->sources[i].has_data);
		sources[i].name = kes_message_text(session->sources[i].name);
	}
	struct kes_device device;
	kes_device_describe(&device);
	Kestrace__SessionBegin__Clocks clocks = KESTRACE__SESSION_BEGIN__CLOCKS__INIT;
	KES_SET(&clocks, session_ns, kes_clock_ns(session->clock));
	KES_SET(&clocks, boot_ns, kes_clock_ns(CLOCK_BOOTTIME));
	KES_SET(&clocks, monotonic_ns, kes_clock_ns(CLOCK_MONOTONIC));
	KES_SET(&clocks, monotonic_raw_ns, kes_clock_ns(CLOCK_MONOTONIC_RAW));
	KES_SET(&clocks, realtime_ns, kes_clock_ns(CLOCK_REALTIME));

	Kestrace__SessionBegin begin = KESTRACE__SESSION_BEGIN__INIT;
	begin.id = session->id;
	begin.device = &device.message;
	begin.config = session->config;
	begin.n_sources = session->source_count;
	begin.sources = pointers;
	begin.clocks = &clocks;
	for (uint32_t copy = 0; copy < 2; copy++)
		kes_session_write_state(session, KES_KEY_BEGIN,
					KES_PACKET(SESSION_BEGIN, session_begin, &begin));
}

struct kes_held_frame *kes_session_make_excerpt(const struct kes_session *session)
{
	Kestrace__Excerpt excerpt = KESTRACE__EXCERPT__INIT;
	KES_SET(&excerpt, earlier_bytes, session->spool.earlier_bytes);
	KES_SET(&excerpt, whole_since_ns, session->spool.whole_since_ns);
	KES_SET(&excerpt, numbering, session->numbering);
	return make_state(session, KES_KEY_EXCERPT, KES_PACKET(EXCERPT, excerpt, &excerpt));
}

struct kes_held_frame *kes_session_make_end(const struct kes_session *session, uint64_t time_ns,
					    bool continues)
{
	Kestrace__SessionEnd end = KESTRACE__SESSION_END__INIT;
	KES_SET(&end, time_ns, time_ns);
	KES_SET(&end, started_ns, session->started_ns);
	end.reason = kes_message_text(continues ? "the next file began" : session->stop_reason);
	return make_state(session, KES_KEY_END, KES_PACKET(SESSION_END, session_end, &end));
}

void kes_session_write_end(struct kes_session *session)
{
	write_frame(session, kes_session_make_end(session, session->stopped_ns, false));
}

void kes_session_write_source_end(struct kes_session *session, const struct kes_session_source *source)
{
	Kestrace__SourceEnd end = KESTRACE__SOURCE_END__INIT;
	KES_SET(&end, source, (uint32_t)(source - session->sources) + 1);
	end.failure = source->failure.code < 0 ? kes_message_text(source->failure.text) : NULL;
	kes_session_write_state(session, KES_KEY_SOURCE_END + end.source,
				KES_PACKET(SOURCE_END, source_end, &end));
}
