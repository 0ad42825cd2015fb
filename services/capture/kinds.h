/*
 * The kinds of record in a capture. The kernel's events have one for each format, which is found by its id
 * and the time from which it holds. Any other source has one for each type of record.
 */
#pragma once

#include "base/buf.h"
#include "base/pool.h"
#include "kernel/event_format.h"

enum kes_record_type {
	KES_RECORD_EVENT,  // one of the kernel's trace events
	KES_RECORD_GAP,    // such events were lost
	KES_RECORD_SAMPLE,
	KES_RECORD_SAMPLE_GAP,
	KES_RECORD_COUNTER,
	KES_RECORD_SLICE,
	KES_RECORD_INSTANT,
	KES_RECORD_READING_GAP,  // the stats source missed rounds
	KES_RECORD_FAULT,
	KES_RECORD_FAULT_GAP,   // page faults that no sample stands for
	KES_RECORD_ALLOCATION,  // what one stack has allocated and freed
	KES_RECORD_HEAP_TOTAL,
	KES_RECORD_LOG,      // a line of a log, of the command's output or of a console
	KES_RECORD_LOG_GAP,  // such lines were dropped
};

/** Which of the totals a record adds to. */
enum kes_counts_as {
	KES_COUNTS_AS_EVENT,
	KES_COUNTS_AS_SAMPLE,
	KES_COUNTS_AS_LOST_SAMPLES,
	KES_COUNTS_AS_MISSED_READINGS,
	KES_COUNTS_AS_LOG_LINE,
	KES_COUNTS_AS_DROPPED_LINES,
	KES_COUNTS_AS_NOTHING,
};

/** The events that the kernel prints by code of their own, and not by their `print fmt`. */
enum kes_event_role {
	KES_ROLE_PLAIN,
	KES_ROLE_FUNCTION,
	KES_ROLE_GRAPH_ENTRY,
	KES_ROLE_GRAPH_EXIT,
	KES_ROLE_KERNEL_STACK,
	KES_ROLE_USER_STACK,
	KES_ROLE_MARKER,
	KES_ROLE_BPRINT,
	KES_ROLE_BPUTS,
	KES_ROLE_SYSCALL_ENTER,
	KES_ROLE_SYSCALL_EXIT,
	KES_ROLE_PROBE,
	KES_ROLE_TIMERLAT,
	KES_ROLE_OSNOISE,
	KES_ROLE_TEXT,     // a line of ftrace's text that names no event, such as a tracer's own
	KES_ROLE_UNKNOWN,  // its format is not in the capture
};

struct kes_kind {
	const char *group, *name;  // such as "sched" and "sched_switch", or "cpu" and "sample"
	size_t index;              // among all kinds, for a view's own tables
	enum kes_counts_as counts_as;

	// The rest is zero, except for the kernel's events.
	struct kes_format *format;
	char *text;  // of the format, as the kernel gave it; null for an unlisted kind
	enum kes_event_role role;
	bool has_user_stacks;
	bool is_of_syscall;
	bool since_boot;        // the kernel has recorded it since it started
	bool is_exported_text;  // no kernel's event, but a record that `export` wrote as text into a
				// trace.dat
	// Null unless it was read from ftrace's text: the field that has the kernel's own words.
	const struct kes_field *printed;
	uint64_t from_ns;
	struct kes_kind *older;          // with the same id
	struct kes_print_fmt *compiled;  // null until it is first printed
	// Pairs of fields that show a task's name.
	struct {
		const struct kes_field *pid, *name;
	} names[2];
	// Of function_graph's entries and exits. Any may be null.
	struct {
		const struct kes_field *func, *depth, *calltime, *rettime;
	} graph;
	const struct kes_field
		*arguments;  // of a tracer's calls: the registers, if the kernel can record them
	// A cache of the functions that a tracer's events name: by address, where each name starts.
	struct kes_map function_offsets;
	struct kes_buf function_names;
	const struct kes_field *probe_ip;  // null unless it is a probe's, and not a return's
	// For the session's own probes: see probe_kind.h.
	struct kes_probe_site *fetched_for;     // if this is the kernel's kind
	const struct kes_probe_site *sites[2];  // if this is the one that is shown; a call has two
};

/** Whether it is a probe's: one of the session's own, or another's kprobe or uprobe. */
static inline bool kes_kind_is_probe(const struct kes_kind *kind)
{
	return kind->sites[0] || kind->role == KES_ROLE_PROBE;
}

/** Whether its events are a latency probe's whole calls. */
static inline bool kes_kind_is_call(const struct kes_kind *kind)
{
	return kind->sites[1];
}

/** Whether a program or a driver wrote its text. */
static inline bool kes_kind_is_marker(const struct kes_kind *kind)
{
	return kind->role == KES_ROLE_MARKER || kind->role == KES_ROLE_BPRINT || kind->role == KES_ROLE_BPUTS;
}

/** It holds for the lines that a trace.dat from `export` has as events, too. */
static inline bool kes_kind_is_of_log(const struct kes_kind *kind)
{
	return kind->counts_as == KES_COUNTS_AS_LOG_LINE || kind->counts_as == KES_COUNTS_AS_DROPPED_LINES;
}

static inline bool kes_kind_is_stack(const struct kes_kind *kind)
{
	return kind->role == KES_ROLE_KERNEL_STACK || kind->role == KES_ROLE_USER_STACK;
}

/** All zeros is an empty one. */
struct kes_kinds {
	KES_VEC(struct kes_kind *) all;
	struct kes_map newest;         // by id
	struct kes_kind *recent[256];  // some of those, by the id's low byte
	const struct kes_field *type_field;
	struct kes_map of_sources;  // by source and type
	struct kes_pool source_names;
};

/** A second format for the same id and time is dropped. */
int kes_kinds_add(struct kes_kinds *kinds, struct kes_str group, struct kes_str text, uint32_t long_size,
		  uint64_t from_ns, struct kes_error *err);

/** Adds a kind that no record's id leads to. */
int kes_kinds_add_unlisted(struct kes_kinds *kinds, struct kes_str group, struct kes_str text,
			   uint32_t long_size, struct kes_kind **out, struct kes_error *err);

/** An id with no format gets a kind of KES_ROLE_UNKNOWN, whose one field is the record's bytes. */
int kes_kinds_find(struct kes_kinds *kinds, const struct kes_ring_record *record, uint64_t time_ns,
		   struct kes_kind **out, struct kes_error *err);

/** Finds or makes the kind of a source's records that are not the kernel's events. Log lines of all sources
 * are of one kind. */
int kes_kinds_of_source(struct kes_kinds *kinds, uint32_t source, const char *source_name,
			enum kes_record_type type, struct kes_kind **out, struct kes_error *err);

void kes_kinds_free(struct kes_kinds *kinds);
