/* What a capture says of itself and of its session, apart from its records. Texts are not escaped. */
#pragma once

#include "base/buf.h"
#include "base/cpu_list.h"
#include "base/labels.h"
#include "base/linux_version.h"
#include "base/map.h"
#include "kernel/ring_page.h"
#include "packet.pb-c.h"

/** One of the kernel's trace buffers. */
struct kes_trace_buffer {
	uint32_t number;
	char name[128];
	uint32_t size_kb;
	struct kes_page_layout layout;
};

/** The device was going down, asleep or coming up only between these times, on the session's clock. */
struct kes_suspend {
	uint64_t from_ns, to_ns;
	uint64_t slept_ns;
};

/** A line that came over the session's link and was not the daemon's, such as a panic's on a serial console.
 */
struct kes_console_line {
	uint64_t arrival_ns;  // on the host's real-time clock
	size_t start, size;   // in the console's text
	uint64_t session_ns;  // the latest time that the session had reported by then
};

/** Times up to this, in the year 2116, can be put on the host's clock. The sum of two does not overflow. */
#define KES_CLOCK_MAX_NS (INT64_MAX / 2)

/** The session's clock had the first time somewhere between the other two, of the host's boot clock. */
struct kes_round_trip {
	int64_t session_ns, sent_ns, received_ns;
	int64_t device_slept_ns, host_slept_ns;  // in all, since each started
};

struct kes_loss_span {
	uint64_t from, to;
};

/** What is known of how much was recorded into a trace.dat, which has no config. */
struct kes_dat_coverage {
	struct kes_cpu_list cpus_with_events;
	// ftrace's text counts the overwritten events of all CPUs together, so their gaps have no sizes.
	uint64_t unplaced_lost, unplaced_gaps;
	// Only a file that `export` wrote says these.
	bool is_whole_at_ends;  // every CPU was recorded from the first time to the last
	bool chooses_tasks, lacks_cpus, filters_switches, filters_wakes;
	KES_VEC(struct kes_loss_span) losses;  // in order, and apart
	struct kes_map task_index;
	KES_VEC(uint64_t) chosen_from;  // for each pid in the index: since when all its switches are there
};

struct kes_facts {
	const char *
		file_kind;  // "capture", "trace.dat", "text", "folded" or "kallsyms"; null for a live session
	uint32_t file_version;
	uint64_t file_bytes;
	uint64_t whole_bytes, last_sequence;  // where a capture's last whole frame ends, and its number
	Kestrace__SessionBegin *session;      // null for a trace.dat
	char uname[256];                      // of a trace.dat
	uint32_t linux_version;               // KES_LINUX() of the kernel's release; 0 if that is not known
	struct kes_labels labels;
	struct kes_dat_coverage dat_coverage;
	KES_VEC(struct kes_trace_buffer) buffers;
	bool since_boot;       // some kinds of event were recorded from the kernel's start
	bool has_user_stacks;  // of some kind of event
	bool is_text;          // it names functions, and their addresses are made up
	bool lacks_times;      // function_graph's text with durations alone: the records' times are made up

	char clock[32];
	bool clock_counts_ticks;  // not nanoseconds
	int64_t clock_offset_ns;  // the records' times less the session's
	// The file's own correction of its events' times: (time * multiplier >> shift) + offset.
	struct {
		uint32_t multiplier, shift;
		int64_t offset;
	} time_scale;

	bool has_ended;
	uint64_t started_ns, end_ns;  // on the session's clock; 0 if not known
	char end_reason[128];
	KES_VEC(struct kes_suspend) suspends;  // in order
	struct {
		Kestrace__CpuEvent event;
		uint64_t period;
		uint32_t frequency_hz;  // 0 if the session did not sample
	} sampling;
	struct {
		bool has_ended;
		bool outlasted_session;
		uint32_t pid;
		int32_t status, signal;  // -1 for the one that does not apply, or for both if it never ended
	} command;
	struct {
		bool has_fired;
		uint64_t time_ns;  // on the session's clock
		char cause[256];
	} trigger;
	struct {
		KES_VEC(struct kes_console_line) lines;
		struct kes_buf text;
	} console;
	// For capture/clock/host_time.h.
	struct {
		KES_VEC(struct kes_round_trip) all;  // in order
		bool has_host_clock;
		uint64_t host_clock;
		int64_t realtime_offset_ns;
	} round_trips;
	// `recover` made it, of what survived a reset.
	struct {
		bool is_recovered, is_from_pstore;
		uint64_t whole_since_ns, end_ns;  // before the first, some CPUs' events were overwritten
		char panic[256];                  // the kernel's line; empty if none was kept
	} last_boot;
	// A ring's snapshot, a rotated file or a second host's capture starts in the middle of its session.
	struct {
		uint64_t earlier_bytes;   // of DATA that is not here; 0 if nothing is missing
		uint64_t whole_since_ns;  // it has only some of the events before this
		uint32_t numbering;
	} excerpt;
};

/** Null if the file does not describe it. */
static inline const Kestrace__Device *kes_facts_device(const struct kes_facts *facts)
{
	return facts->session ? facts->session->device : NULL;
}

/** Null unless it is a session's, with the source ftrace. */
static inline const Kestrace__FtraceConfig *kes_facts_ftrace_config(const struct kes_facts *facts)
{
	return facts->session && facts->session->config ? facts->session->config->ftrace : NULL;
}

/** Null unless it is a session's, with the source heap. */
static inline const Kestrace__HeapConfig *kes_facts_heap_config(const struct kes_facts *facts)
{
	return facts->session && facts->session->config ? facts->session->config->heap : NULL;
}

/** Whether it begins where its boot did. */
static inline bool kes_facts_have_boot(const struct kes_facts *facts)
{
	return facts->since_boot && !facts->excerpt.earlier_bytes;
}

/** In such a capture: when its session began to record the rest, on the session's clock. */
static inline uint64_t kes_facts_takeover_ns(const struct kes_facts *facts)
{
	return facts->started_ns || !facts->session || !facts->session->clocks
		       ? facts->started_ns
		       : facts->session->clocks->session_ns;
}

/** From the session's clock to that of the records, and back. The earliest of a boot's records give 0. */
static inline uint64_t kes_facts_record_time(const struct kes_facts *facts, uint64_t session_ns)
{
	return session_ns + (uint64_t)facts->clock_offset_ns;
}

static inline uint64_t kes_facts_session_ns(const struct kes_facts *facts, uint64_t time)
{
	const uint64_t offset_ns = (uint64_t)facts->clock_offset_ns;
	return facts->since_boot && facts->clock_offset_ns > 0 && time < offset_ns ? 0 : time - offset_ns;
}

static inline struct kes_str kes_facts_console_text(const struct kes_facts *facts, size_t line)
{
	const struct kes_console_line *place = &facts->console.lines.at[line];
	return (struct kes_str){ kes_buf_str(&facts->console.text).at + place->start, place->size };
}

/** Adds the labels of the session's config. One that `record` would have refused is left out. */
int kes_facts_take_labels(struct kes_facts *facts, struct kes_error *err);

/** Null if there is none of that number. */
const struct kes_trace_buffer *kes_facts_buffer(const struct kes_facts *facts, uint32_t number);
