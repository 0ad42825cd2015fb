#include "ftrace/drain/page_packets.h"

#include "base/clock.h"
#include "base/proto_writer.h"
#include "kernel/page_codec.h"

enum {
	ROOM_BYTES = 32 << 10,
	PLAIN_BYTES = 60 << 10,
	PACKED_RUNS = 64,
	// A packet of plain pages is written as they come, after this much space for its tag and length.
	PLAIN_HEAD_BYTES = 8,
};

/* The numbers of Packet.ftrace_pages and of its fields. */
enum {
	PACKET_FTRACE_PAGES = 8,
	PAGES_BUFFER = 1,
	PAGES_CPU = 2,
	PAGES_PAGES = 3,
	PAGES_OVERRUN = 4,
};

struct kes_page_packets {
	const struct kes_ftrace *ftrace;
	const struct kes_page_sink *sink;
	uint32_t buffer;
	struct kes_page_encoder *encoder;  // null unless the pages are packed
	struct kes_buf packet;
	uint64_t first_ns;

	// A run is consecutive pages of one CPU. A packet that is not packed has only one.
	Kestrace__FtracePackedPages__Run runs[PACKED_RUNS];
	size_t run_count;
	size_t room_pages;
	uint8_t room[];
};

struct kes_page_packets *kes_page_packets_new(const struct kes_ftrace *ftrace, uint32_t buffer,
					      const struct kes_page_sink *sink)
{
	const struct kes_page_layout *layout = &ftrace->buffers[buffer].layout;
	const bool packs = ftrace->config->encoding == KESTRACE__FTRACE_CONFIG__ENCODING__PACKED;
	const size_t room_pages = KES_MAX(KES_MIN(ROOM_BYTES / layout->page_size, KES_ROOM_PAGES_MAX), 1U);
	KES_AUTO(page_packets)
	struct kes_page_packets *packets = malloc(sizeof(*packets) + room_pages * layout->page_size);
	if (!packets)
		return NULL;
	*packets = (struct kes_page_packets){
		.ftrace = ftrace, .sink = sink, .buffer = buffer, .room_pages = room_pages
	};
	return packs && !(packets->encoder = kes_page_encoder_new(layout)) ? NULL : KES_TAKE(packets);
}

void kes_page_packets_free(struct kes_page_packets *packets)
{
	kes_auto_page_encoder(&packets->encoder);
	kes_buf_free(&packets->packet);
	free(packets);
}

const struct kes_page_sink *kes_page_packets_sink(const struct kes_page_packets *packets)
{
	return packets->sink;
}

uint8_t *kes_page_packets_room(const struct kes_page_packets *packets)
{
	return (uint8_t *)packets->room;
}

size_t kes_page_packets_room_pages(const struct kes_page_packets *packets)
{
	return packets->room_pages;
}

static void begin_plain(struct kes_page_packets *packets, uint32_t cpu, const uint64_t *overrun)
{
	packets->packet.size = 0;
	kes_buf_fill(&packets->packet, 0, PLAIN_HEAD_BYTES);
	kes_proto_number(&packets->packet, PAGES_BUFFER, packets->buffer);
	kes_proto_number(&packets->packet, PAGES_CPU, cpu);
	if (overrun)
		kes_proto_number(&packets->packet, PAGES_OVERRUN, *overrun);
}

static struct kes_str end_plain(const struct kes_page_packets *packets)
{
	uint8_t head[PLAIN_HEAD_BYTES] = { PACKET_FTRACE_PAGES << 3 | 2 };
	const size_t size =
		(size_t)(kes_varint_store(head + 1, packets->packet.size - PLAIN_HEAD_BYTES) - head);
	memcpy(packets->packet.data + PLAIN_HEAD_BYTES - size, head, size);
	return kes_str_skip(kes_buf_str(&packets->packet), PLAIN_HEAD_BYTES - size);
}

static int make_packed(struct kes_page_packets *packets, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf pack = { 0 };
	KES_TRY(kes_page_encoder_finish(packets->encoder, &pack, err));
	Kestrace__FtracePackedPages__Run *runs[PACKED_RUNS];
	for (size_t i = 0; i < packets->run_count; i++)
		runs[i] = &packets->runs[i];
	Kestrace__FtracePackedPages message = KESTRACE__FTRACE_PACKED_PAGES__INIT;
	KES_SET(&message, buffer, packets->buffer);
	KES_SET(&message, pack, kes_message_bytes(kes_buf_str(&pack)));
	message.n_runs = packets->run_count;
	message.runs = runs;
	packets->packet.size = 0;
	kes_message_pack(&KES_PACKET(FTRACE_PACKED_PAGES, ftrace_packed_pages, &message)->base,
			 &packets->packet);
	return 0;
}

int kes_page_packets_send(struct kes_page_packets *packets, struct kes_error *err)
{
	if (!packets->run_count)
		return 0;
	if (packets->encoder)
		KES_TRY(make_packed(packets, err));
	KES_TRY(kes_buf_check(&packets->packet, err));
	packets->run_count = 0;

	const struct kes_ftrace *ftrace = packets->ftrace;
	const struct kes_page_packet packet = { kes_trace_clock_to_session(&ftrace->clock, packets->first_ns),
						kes_clock_ns(ftrace->setup->clock_id),
						packets->encoder ? kes_buf_str(&packets->packet)
								 : end_plain(packets) };
	return packets->sink->take_packet(packets->sink, &packet, err);
}

static int begin_run(struct kes_page_packets *packets, uint32_t cpu, const struct kes_page *page,
		     const uint64_t *overrun, struct kes_error *err)
{
	if (packets->run_count == (packets->encoder ? PACKED_RUNS : 1))
		KES_TRY(kes_page_packets_send(packets, err));
	if (!packets->encoder)
		begin_plain(packets, cpu, overrun);
	packets->first_ns = packets->run_count ? KES_MIN(packets->first_ns, page->time) : page->time;
	Kestrace__FtracePackedPages__Run *run = &packets->runs[packets->run_count++];
	kestrace__ftrace_packed_pages__run__init(run);
	KES_SET(run, cpu, cpu);
	KES_SET(run, pages, 0);
	if (overrun)
		KES_SET(run, overrun, *overrun);
	return 0;
}

int kes_page_packets_add(struct kes_page_packets *packets, uint32_t cpu, const struct kes_page *page,
			 const uint64_t *overrun, struct kes_error *err)
{
	if (overrun || !packets->run_count || packets->runs[packets->run_count - 1].cpu != cpu)
		KES_TRY(begin_run(packets, cpu, page, overrun, err));
	const struct kes_str bytes = kes_str_bytes(page->start, page->used_bytes);
	packets->runs[packets->run_count - 1].pages++;
	if (packets->encoder) {
		KES_TRY(kes_page_encoder_add(packets->encoder, bytes, err));
		return kes_page_encoder_is_full(packets->encoder) ? kes_page_packets_send(packets, err) : 0;
	}
	kes_proto_bytes(&packets->packet, PAGES_PAGES, bytes);
	return packets->packet.size >= PLAIN_BYTES ? kes_page_packets_send(packets, err) : 0;
}
