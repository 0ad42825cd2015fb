/* Tracks of our own: for probes, for markers' counters, for what plugins write, for losses and for the
 * trigger. */
#pragma once

#include "render/export/perfetto/writer.h"

/* These are of the writer's record. */
void kes_perfetto_add_probe(struct kes_perfetto *writer);
void kes_perfetto_add_track_item(struct kes_perfetto *writer);
void kes_perfetto_add_marker_counter(struct kes_perfetto *writer);
void kes_perfetto_add_process_counter(struct kes_perfetto *writer, const char *name, const char *unit,
				      double value);
void kes_perfetto_add_gap(struct kes_perfetto *writer, uint64_t from);

/** At any time: marks the moment of the session's trigger, if it had one. */
void kes_perfetto_add_trigger(struct kes_perfetto *writer);

/** At the end: marks the span of a capture that is one of several, and says how well it is aligned. */
void kes_perfetto_add_machine(struct kes_perfetto *writer);

/** Marks a span in which a CPU gave no samples, or a thread's state is not known. */
void kes_perfetto_add_unknown(struct kes_perfetto *writer, const struct kes_unknown *span);

#define KES_PERFETTO_NOTES_MAX 3u

/** What a thread did between two times, or at one. Those of one track do not overlap. */
struct kes_thread_slice {
	const char *track;
	bool is_of_all_threads;  // the track stands alone, and not under the thread
	uint32_t pid, cpu;
	uint64_t from, to;
	struct kes_str name;
	uint32_t stack;  // or 0
	struct {
		const char *key;  // null for none
		struct kes_str text;
	} notes[KES_PERFETTO_NOTES_MAX];
};

void kes_perfetto_add_thread_slice(struct kes_perfetto *writer, const struct kes_thread_slice *slice);

/** A log's line, or a gap in one: an instant on its origin's track. */
void kes_perfetto_add_log_line(struct kes_perfetto *writer);
