#include "render/export/perfetto/writer.h"

enum {
	BUNDLE_BYTES = 32 << 10,
	FIRST_SEQUENCE = 2,  // 1 is that of Perfetto's own service
};

size_t kes_perfetto_begin(struct kes_perfetto *writer, uint64_t time)
{
	const size_t mark = kes_proto_begin(writer->out, TRACE_PACKET);
	kes_proto_number(writer->out, PACKET_SEQUENCE, FIRST_SEQUENCE + writer->machine.number);
	if (writer->machine.number)
		kes_proto_number(writer->out, PACKET_MACHINE, writer->machine.number);
	if (time)
		kes_proto_number(writer->out, PACKET_TIME, kes_perfetto_time(writer, time));
	return mark;
}

struct kes_perfetto_marks kes_perfetto_begin_message(struct kes_perfetto *writer, uint64_t time,
						     uint32_t field)
{
	const size_t outer = kes_perfetto_begin(writer, time);
	return (struct kes_perfetto_marks){ writer->out, outer, kes_proto_begin(writer->out, field) };
}

struct kes_perfetto_cpu *kes_perfetto_cpu(struct kes_perfetto *writer, uint32_t cpu)
{
	writer->failed |= cpu < KES_CPUS_MAX && !KES_VEC_AT_GROWN(&writer->cpus, cpu);
	return &writer->cpus.at[cpu < writer->cpus.count ? cpu : 0];
}

void kes_perfetto_flush_cpu(struct kes_perfetto *writer, uint32_t cpu)
{
	struct kes_buf *bundle = &kes_perfetto_cpu(writer, cpu)->bundle;
	if (!bundle->size)
		return;
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_FTRACE);
	kes_proto_number(writer->out, BUNDLE_CPU, cpu);
	kes_buf_add_str(writer->out, kes_buf_str(bundle));
	kes_perfetto_end(marks);
	writer->out->failed |= bundle->failed;
	bundle->size = 0;
}

void kes_perfetto_mark_loss(struct kes_perfetto *writer, uint32_t cpu)
{
	kes_proto_number(&kes_perfetto_cpu(writer, cpu)->bundle, BUNDLE_LOST, true);
	kes_perfetto_flush_cpu(writer, cpu);
}

struct kes_perfetto_marks kes_perfetto_begin_ftrace(struct kes_perfetto *writer, uint32_t cpu, uint64_t time,
						    uint32_t pid, uint32_t field)
{
	struct kes_buf *out = &kes_perfetto_cpu(writer, cpu)->bundle;
	if (out->size >= BUNDLE_BYTES)
		kes_perfetto_flush_cpu(writer, cpu);
	const size_t outer = kes_proto_begin(out, BUNDLE_EVENT);
	kes_proto_number(out, FTRACE_TIME, kes_perfetto_time(writer, time));
	kes_proto_number(out, FTRACE_PID, pid);
	return (struct kes_perfetto_marks){ out, outer, kes_proto_begin(out, field) };
}

static bool intern(struct kes_perfetto *writer, uint32_t field, struct kes_str key, uint64_t *id)
{
	const size_t before = kes_intern_count(&writer->interned);
	size_t index = 0;
	writer->key.size = 0;
	kes_buf_add_varint(&writer->key, field);
	kes_buf_add_str(&writer->key, key);
	writer->failed |=
		writer->key.failed || !kes_intern_add(&writer->interned, kes_buf_str(&writer->key), &index);
	*id = index + 1;
	return index == before;
}

bool kes_perfetto_intern(struct kes_perfetto *writer, uint32_t field, uint64_t key, uint64_t *id)
{
	return intern(writer, field, KES_KEY_OF(key), id);
}

uint64_t kes_perfetto_intern_text(struct kes_perfetto *writer, uint32_t field, struct kes_str text)
{
	uint64_t id;
	if (!intern(writer, field, text, &id))
		return id;
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_INTERNED);
	const size_t entry = kes_proto_begin(writer->out, field);
	kes_proto_number(writer->out, ENTRY_ID, id);
	kes_proto_bytes(writer->out, STRING_TEXT, text);
	kes_proto_end(writer->out, entry);
	kes_perfetto_end(marks);
	return id;
}

void kes_auto_perfetto(struct kes_perfetto *writer)
{
	for (size_t i = 0; i < writer->cpus.count; i++)
		kes_buf_free(&writer->cpus.at[i].bundle);
	for (size_t i = 0; i < writer->tracks.count; i++)
		KES_VEC_FREE(&writer->tracks.at[i].lane_ends);
	KES_VEC_FREE(&writer->cpus);
	KES_VEC_FREE(&writer->threads);
	KES_VEC_FREE(&writer->tracks);
	kes_map_free(&writer->thread_index);
	kes_intern_free(&writer->track_keys);
	kes_intern_free(&writer->interned);
	KES_VEC_FREE(&writer->symbol_ids);
	kes_buf_free(&writer->key);
	kes_buf_free(&writer->text);
	kes_buf_free(&writer->scratch);
}

static void add_reading(struct kes_buf *out, uint32_t clock, uint64_t time)
{
	const size_t mark = kes_proto_begin(out, CLOCKS_CLOCK);
	kes_proto_number(out, READING_CLOCK, clock);
	kes_proto_number(out, READING_TIME, time);
	kes_proto_end(out, mark);
}

void kes_perfetto_relate_clock(struct kes_perfetto *writer, uint64_t time, uint32_t clock, uint64_t reading)
{
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_CLOCKS);
	add_reading(writer->out, CLOCK_ID_BOOTTIME, kes_perfetto_time(writer, time));
	add_reading(writer->out, clock, reading);
	kes_perfetto_end(marks);
}

/* Perfetto looks for the offset of a machine's clock in two exchanges with the host, or in the time of day.
 */
void kes_perfetto_share_clock(struct kes_perfetto *writer, uint64_t time)
{
	const uint64_t host_ns = kes_perfetto_time(writer, time);
	if (writer->machine.number == 1)
		kes_perfetto_relate_clock(&(struct kes_perfetto){ .out = writer->out }, host_ns,
					  CLOCK_ID_REALTIME, host_ns);
	kes_perfetto_relate_clock(writer, time, CLOCK_ID_REALTIME, host_ns);
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_CLOCK_SYNC);
	for (uint32_t i = 0; i < 2; i++) {
		const size_t exchange = kes_proto_begin(writer->out, SYNC_EXCHANGE);
		for (uint32_t side = EXCHANGE_MACHINE_CLOCKS; side <= EXCHANGE_HOST_CLOCKS; side++) {
			const size_t clocks = kes_proto_begin(writer->out, side);
			add_reading(writer->out, CLOCK_ID_BOOTTIME, host_ns);
			kes_proto_end(writer->out, clocks);
		}
		kes_proto_end(writer->out, exchange);
	}
	kes_perfetto_end(marks);
}
