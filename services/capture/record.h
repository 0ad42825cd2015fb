/* What a reader gives: one thing that happened, at one time. */
#pragma once

#include "capture/kinds.h"
#include "cpu.pb-c.h"
#include "heap.pb-c.h"
#include "kernel/log_line.h"
#include "unwind/stack.h"

/** Of a record that belongs to no CPU, such as a counter's value. */
#define KES_NO_CPU UINT32_MAX

struct kes_sample;
struct kes_syscall;

/** What an event is of a system call. */
enum kes_call_part {
	KES_PART_NONE,
	KES_PART_ENTRY,
	KES_PART_DETAIL,  // a path or a descriptor, from one of the session's own probes. It has no @call
	KES_PART_EXIT,
	KES_PART_ONLY,  // the entry of a call that never returns
};

/** One of the kernel's trace events. */
struct kes_event {
	struct kes_kind *kind;
	struct kes_ring_record raw;
	const uint8_t *absent;   // a flag for each field that has no value; null if all have
	uint64_t ordinal;        // in its stream, from 1
	uint64_t probe_address;  // of a stack that follows a probe's hit: its one frame that is no return
				 // address
	// Its user stack, which the record of its kernel stack has too. Null if none was to be taken.
	const struct kes_sample *user;
	enum kes_call_part part;
	const struct kes_syscall *call;  // as far as it has come
};

/** The most frames that a device sends of one sample: the kernel's and the user's. */
#define KES_SAMPLE_FRAMES_MAX (256u + KES_USER_FRAMES_MAX)

/** What a CPU was running, where a page fault came, or an event's user stack. capture/stack.h gives its
 * frames. */
struct kes_sample {
	Kestrace__CpuMode mode;
	Kestrace__StackEnd end;  // of the part that the device unwound
	Kestrace__StackMethod method;
	uint32_t space, kernel_depth;
	uint32_t value;    // how many faults it stands for; of an event's stack, the id of the event's format
	bool is_compat;    // a 32-bit task on a 64-bit kernel
	bool is_repeated;  // it has the stack of its thread's sample before it, for its own was not taken
	bool is_major;     // of a fault
	bool is_first_touch;    // a fault that stands in for allocations which could not be had
	bool is_mapping;        // of an allocation: it makes anonymous mappings, not blocks
	struct kes_str frames;  // 64-bit addresses, the innermost first
	struct kes_str rest;    // a StackRest that the host can go on from, or nothing
	struct kes_str
		arguments;  // at an exec: the new program's, each with a zero byte after it; or nothing
};

static inline struct kes_str kes_event_arguments(const struct kes_event *event)
{
	return event->user ? event->user->arguments : kes_str_of(NULL);
}

/** A stack that allocates. */
struct kes_allocation_site {
	struct kes_sample sample;  // its value is the site's number, or 0 if the capture lacks the site
	uint64_t session_ns;       // of its first call
};

/** One site of one heap. Unless every call was taken, the figures are estimates. */
struct kes_allocation {
	uint32_t heap, site_number;
	uint64_t since_ns;  // from when the heap was recorded, on the session's clock
	const struct kes_allocation_site *site;
	uint64_t allocated_bytes, allocations, freed_bytes;  // since the site's last record
	uint64_t live_bytes, live_blocks;
	double live_variance;  // of @live_bytes
};

/** A process's heap as a whole, after the allocations of the same time. A fork and an exec each start a heap.
 */
struct kes_heap_total {
	uint32_t heap;
	uint64_t since_ns;
	uint64_t live_bytes;
	uint64_t lost_bytes, lost_calls;  // since @since_ns
	bool is_from_start;               // the process has no older blocks
	bool is_by_uprobes;
	bool has_ended;  // by an exit or an exec
};

/** A counter's value, a slice or an instant. A slice's record has the time of its end. */
struct kes_track_item {
	struct kes_str track;
	struct kes_str text;  // a counter's unit, or else the name
	uint64_t duration_ns;
	double value;
};

/** A line of text. Its record has the writer's pid, if that is known. */
struct kes_log_line {
	struct kes_str
		origin;      // "kernel", "journal", "syslog", "stdout", "stderr", "console", or a file's path
	struct kes_str tag;  // the name that its writer gave itself, or nothing
	struct kes_str message;
	enum kes_log_level level;
	bool is_time_approximate;  // as a rule, it is the time of its arrival
	uint64_t dropped;          // of a KES_RECORD_LOG_GAP: how many lines, or 0 if that is not known
};

enum kes_gap_count {
	KES_GAP_EXACT,
	KES_GAP_APPROXIMATE,
	KES_GAP_UNKNOWN,
};

/** Its record has the time of its end. A gap in the samples with none lost is a pause in the sampling. */
struct kes_gap {
	enum kes_gap_count count;
	uint64_t lost;
	uint64_t from;  // the time of the record before it in its stream, or 0
};

struct kes_record {
	enum kes_record_type type;
	uint32_t cpu, pid;
	uint32_t buffer;        // of an event or a gap
	size_t stream;          // numbers the buffers' and sources' CPUs from 0, for a view's own tables
	uint64_t time;          // on the clock of the kernel's events
	uint64_t session_ns;    // the same on the session's clock, by which names are looked up
	struct kes_kind *kind;  // null for KES_RECORD_GAP
	bool is_untimed;        // it counts, but no duration may begin or end with it: see breaks.h
	bool is_copy;           // of an event that another buffer has given
	union {
		struct kes_event event;
		struct kes_sample sample;    // KES_RECORD_SAMPLE and KES_RECORD_FAULT
		struct kes_track_item item;  // KES_RECORD_COUNTER, KES_RECORD_SLICE and KES_RECORD_INSTANT
		struct kes_allocation allocation;
		struct kes_heap_total heap;
		struct kes_log_line log;  // KES_RECORD_LOG and KES_RECORD_LOG_GAP
		struct kes_gap gap;       // each other type of gap
	};
};

/** Whether it comes from one of the kernel's trace buffers. */
static inline bool kes_record_is_ftrace(const struct kes_record *record)
{
	return record->type == KES_RECORD_EVENT || record->type == KES_RECORD_GAP;
}

static inline bool kes_record_is_gap(const struct kes_record *record)
{
	return record->type == KES_RECORD_GAP || record->type == KES_RECORD_SAMPLE_GAP ||
	       record->type == KES_RECORD_READING_GAP || record->type == KES_RECORD_FAULT_GAP;
}

static inline bool kes_record_is_of_log(const struct kes_record *record)
{
	return record->type == KES_RECORD_LOG || record->type == KES_RECORD_LOG_GAP;
}

/** Whether it holds a kes_sample. */
static inline bool kes_record_is_sampled(const struct kes_record *record)
{
	return record->type == KES_RECORD_SAMPLE || record->type == KES_RECORD_FAULT;
}

/** The sample that has its stack, if it is sampled or an allocation; or else null. */
static inline const struct kes_sample *kes_record_sample(const struct kes_record *record)
{
	return kes_record_is_sampled(record)           ? &record->sample
	       : record->type == KES_RECORD_ALLOCATION ? &record->allocation.site->sample
						       : NULL;
}

static inline bool kes_record_is_of_heap(const struct kes_record *record)
{
	return record->type == KES_RECORD_ALLOCATION || record->type == KES_RECORD_HEAP_TOTAL;
}

/** False for one that belongs to its source alone, such as a counter's value. */
static inline bool kes_record_has_task(const struct kes_record *record)
{
	return record->cpu != KES_NO_CPU || record->pid;
}

/** Whether it lies between two times. A gap in the kernel's events does if any part of it does. */
static inline bool kes_record_is_within(const struct kes_record *record, uint64_t from, uint64_t to)
{
	return record->time >= from &&
	       (record->time <= to || (record->type == KES_RECORD_GAP && record->gap.from < to));
}

static inline bool kes_record_is_track_item(const struct kes_record *record)
{
	return record->type == KES_RECORD_COUNTER || record->type == KES_RECORD_SLICE ||
	       record->type == KES_RECORD_INSTANT;
}

/** An event's common_flags and common_preempt_count. Other records have 0. */
static inline uint64_t kes_record_flags(const struct kes_record *record)
{
	return record->type == KES_RECORD_EVENT
		       ? kes_field_value(record->kind->format->flags, &record->event.raw)
		       : 0;
}

static inline uint64_t kes_record_preempt_count(const struct kes_record *record)
{
	return record->type == KES_RECORD_EVENT
		       ? kes_field_value(record->kind->format->preempt_count, &record->event.raw)
		       : 0;
}

#define KES_CONTEXTS 4u

/** 0 in a task, 1 in an interrupt, 2 in a softirq, 3 in both. An event's stack is the next of its context. */
static inline size_t kes_record_context(const struct kes_record *record)
{
	return (kes_record_flags(record) & (KES_EVENT_HARDIRQ | KES_EVENT_SOFTIRQ)) / KES_EVENT_HARDIRQ;
}

/** A key for its thread. Each CPU has an idle task of its own, though all have the pid 0. */
static inline uint64_t kes_record_thread_key(const struct kes_record *record)
{
	return record->pid ? record->pid : (uint64_t)(record->cpu + 1) << 32;
}
