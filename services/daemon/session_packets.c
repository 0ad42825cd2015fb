/* The packets that a session writes itself, as source 0. */
#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/device.h"
#include "daemon/session_parts.h"

static void write_packet(struct kes_session *session, struct kes_frame frame, const Kestrace__Packet *packet)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	kes_message_pack(&packet->base, &bytes);
	struct kes_frame_writer writer = { 0 };
	kes_frame_writer_add(&writer, bytes.data, bytes.size);

	frame.first_ns = frame.last_ns = kes_clock_ns(session->clock);
	const bool is_essential = packet->kind_case == KESTRACE__PACKET__KIND_SESSION_BEGIN;
	struct kes_error err;
	if (kes_buf_check(&bytes, &err) < 0 || kes_frame_writer_seal(&writer, &frame, &err) < 0 ||
	    kes_spool_add(&session->spool, &frame, &err) < 0 ||
	    (is_essential && kes_spool_add(&session->spool, &frame, &err) < 0)) {
		kes_log("session %s: %s", session->id, err.text);
		session->incomplete = true;
	}
	kes_frame_writer_free(&writer);
}

void kes_session_write_state(struct kes_session *session, uint32_t key, const Kestrace__Packet *packet)
{
	write_packet(session, (struct kes_frame){ .frame_class = KES_FRAME_STATE, .key = key }, packet);
}

void kes_session_write_data(struct kes_session *session, const Kestrace__Packet *packet)
{
	// It holds no events, so no merge need wait for more.
	write_packet(session, (struct kes_frame){ .frame_class = KES_FRAME_DATA, .watermark_ns = INT64_MAX },
		     packet);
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
	kes_session_write_state(session, KES_KEY_BEGIN, KES_PACKET(SESSION_BEGIN, session_begin, &begin));
}

void kes_session_write_end(struct kes_session *session)
{
	Kestrace__SessionEnd end = KESTRACE__SESSION_END__INIT;
	KES_SET(&end, time_ns, session->stopped_ns);
	KES_SET(&end, started_ns, session->started_ns);
	end.reason = kes_message_text(session->stop_reason);
	kes_session_write_state(session, KES_KEY_END, KES_PACKET(SESSION_END, session_end, &end));
}

void kes_session_write_source_end(struct kes_session *session, const struct kes_session_source *source)
{
	Kestrace__SourceEnd end = KESTRACE__SOURCE_END__INIT;
	KES_SET(&end, source, (uint32_t)(source - session->sources) + 1);
	end.failure = source->failure.code < 0 ? kes_message_text(source->failure.text) : NULL;
	kes_session_write_state(session, KES_KEY_SOURCE_END + end.source,
				KES_PACKET(SOURCE_END, source_end, &end));
}
