/*
 * Packets, bundles of ftrace events and interned entries of a Perfetto trace. Packets are written in no order
 * of time, as the timeline gives them; Perfetto sorts. Every time is given as the boot clock's, whatever it
 * was, since all share one clock. Of several captures, each is a machine, and its times are converted to the
 * host's as they are written.
 */
#pragma once

#include "base/intern.h"
#include "base/proto_writer.h"
#include "render/export/job.h"
#include "render/export/perfetto/numbers.h"
#include "timeline/timeline.h"

struct kes_perfetto_cpu {
	struct kes_buf bundle;  // its ftrace events that are not yet written
	bool has_idle, has_frequency;
	uint64_t samples;
};

struct kes_perfetto_thread {
	uint32_t pid, last_cpu;
	uint64_t died_at;  // 0 while it lives
};

/** Slices that overlap go on lanes of one name. */
struct kes_perfetto_track {
	uint64_t uuid;
	KES_VEC(uint64_t) lane_ends;
};

struct kes_perfetto {
	const struct kes_timeline *timeline;
	struct kes_buf *out;
	struct kes_export_machine machine;
	// The record at hand.
	const struct kes_record *record;
	const struct kes_known_event *known;
	const struct kes_marker *marker;
	uint32_t stack;
	bool is_written;  // as a part of a switch, an interrupt or a slice
	bool has_wakings;
	uint64_t heap_profiles;  // that are written

	KES_VEC(struct kes_perfetto_cpu) cpus;
	struct kes_map thread_index;
	struct kes_intern track_keys, interned;
	KES_VEC(uint64_t) symbol_ids;  // by function; 0 until it is interned
	KES_VEC(struct kes_perfetto_thread) threads;
	KES_VEC(struct kes_perfetto_track) tracks;
	struct kes_buf text, scratch, key;
	bool failed;  // memory ran out
};

/** A record's time, as the trace has it. The functions here take records' times. */
static inline uint64_t kes_perfetto_time(const struct kes_perfetto *writer, uint64_t time)
{
	return writer->machine.clock ? kes_host_time_of(writer->machine.clock, time) : time;
}

/** Starts a packet of the capture's one sequence. @time is 0 for one that has none. */
size_t kes_perfetto_begin(struct kes_perfetto *writer, uint64_t time);

struct kes_perfetto_marks {
	struct kes_buf *out;
	size_t outer, inner;
};

/** Starts a packet, and the message @field in it. */
struct kes_perfetto_marks kes_perfetto_begin_message(struct kes_perfetto *writer, uint64_t time,
						     uint32_t field);

/** Starts an ftrace event in a CPU's bundle, and its payload @field. */
struct kes_perfetto_marks kes_perfetto_begin_ftrace(struct kes_perfetto *writer, uint32_t cpu, uint64_t time,
						    uint32_t pid, uint32_t field);

static inline void kes_perfetto_end(struct kes_perfetto_marks marks)
{
	kes_proto_end(marks.out, marks.inner);
	kes_proto_end(marks.out, marks.outer);
}

/** Says what another clock read at @time. */
void kes_perfetto_relate_clock(struct kes_perfetto *writer, uint64_t time, uint32_t clock, uint64_t reading);

/** For one of several machines: says that its clock, which read @time, is the trace's and the time of day. */
void kes_perfetto_share_clock(struct kes_perfetto *writer, uint64_t time);

/** Never null. It is valid until another is asked for. */
struct kes_perfetto_cpu *kes_perfetto_cpu(struct kes_perfetto *writer, uint32_t cpu);
void kes_perfetto_flush_cpu(struct kes_perfetto *writer, uint32_t cpu);
void kes_perfetto_mark_loss(struct kes_perfetto *writer, uint32_t cpu);

/** Gives the id of what @key stands for among the entries of @field. True if it is yet to be written. */
bool kes_perfetto_intern(struct kes_perfetto *writer, uint32_t field, uint64_t key, uint64_t *id);
uint64_t kes_perfetto_intern_text(struct kes_perfetto *writer, uint32_t field, struct kes_str text);

void kes_auto_perfetto(struct kes_perfetto *writer);
