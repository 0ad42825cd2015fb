/* The state of the source `ftrace`, and the steps of its life, each in a file of its own. */
#pragma once

#include "common/emit.h"
#include "ftrace.pb-c.h"
#include "ftrace/page_sink.h"
#include "ftrace/tracefs.h"
#include "kernel/ring_page.h"

#define KES_OTHER_SESSION                                                                                    \
	"another kestrace session has it (one that has lost its host ends with its lease, in 2 minutes by "  \
	"default)"

enum kes_ftrace_key {
	KES_KEY_LAYOUT,
	KES_KEY_STRINGS,
	KES_KEY_TASKS,
	KES_KEY_TOTALS
};

enum {
	KES_BUFFER_INSTANCE,
	KES_BUFFER_TOP,
	KES_BUFFER_COUNT
};

struct kes_ftrace_buffer {
	struct kes_tracefs folder;
	bool is_ours;  // the instance always; the top level only once it is claimed
	struct kes_page_layout layout;
	uint32_t size_kb;
	struct kes_page_packets *packets;  // once its streams are open
};

struct kes_ftrace_stream {
	uint32_t buffer;
	uint32_t cpu;
	int fd;
	struct kes_reader_thread *thread;  // null while the worker reads it
};

struct kes_ftrace {
	const struct kes_host *host;
	const struct kes_setup *setup;
	const Kestrace__FtraceConfig *config;

	struct kes_ftrace_buffer buffers[KES_BUFFER_COUNT];
	struct kes_cpu_numbers cpus;
	const char *clock;
	bool clock_is_sessions;   // so clock_gettime() reads it
	int64_t clock_offset_ns;  // the buffers' clock less the session's

	struct kes_strings events;  // "group/name" of each that is enabled
	struct {
		struct kes_placed_probe *at;
		size_t count, capacity;
	} probes;
	size_t probe_attempts;
	bool wants_markers;
	struct kes_error nothing_because;               // the last name that was passed over
	const struct kes_ftrace_buffer *tracer_buffer;  // null without a function tracer

	KES_VEC(struct kes_ftrace_stream) streams;
	struct kes_page_sink sink;  // the host
	bool watching;

	struct kes_triggers *triggers;  // null without any
	struct kes_task_names *tasks;
	int uevents;
	uint64_t strings_hash;
	uint32_t strings_generation;
};

/* buffers.c */
int kes_ftrace_make_instance(struct kes_ftrace *ftrace, struct kes_error *err);
/** A second instance, with the least buffer, which keeps its first events and wakes its reader for each. */
int kes_ftrace_make_watch_instance(struct kes_ftrace *ftrace, struct kes_ftrace_buffer *out,
				   struct kes_error *err);
/** Claims the top-level buffer and sets it up. -EBUSY, saying who has it, if it is in use. */
int kes_ftrace_take_top(struct kes_ftrace *ftrace, struct kes_error *err);
/** Writes a setting. At the top level, its old value goes into the undo journal first. */
int kes_ftrace_set(struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer, const char *file,
		   const char *value, struct kes_error *err);
/** The time on the buffers' clock. Any thread may ask. */
uint64_t kes_ftrace_now(const struct kes_ftrace *ftrace);

/* other_users.c: these fail with -EBUSY, and say what they saw. */
/** Returns how many entries the buffer holds. Programs write markers there whether or not anyone reads. */
int kes_ftrace_top_is_free(const struct kes_tracefs *top, struct kes_error *err);
int kes_ftrace_graph_is_free(const struct kes_tracefs *top, bool needs_top, struct kes_error *err);

/* events.c */
int kes_ftrace_enable_events(struct kes_ftrace *ftrace, struct kes_error *err);

/** Enables exactly this one. @filter may be null. */
int kes_ftrace_enable_event(struct kes_ftrace *ftrace, const char *event, const char *filter, bool stack,
			    struct kes_error *err);

/** Gives an event of another instance both filters, either of which may be null, and the session's own. */
int kes_ftrace_filter_watched(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			      const char *event, const char *filter, const char *second,
			      struct kes_error *err);
int kes_ftrace_read_format(const struct kes_ftrace_buffer *instance, const char *event,
			   struct kes_format **out, struct kes_error *err);

/* tracers.c */
int kes_ftrace_prepare_tracer(struct kes_ftrace *ftrace, struct kes_error *err);
int kes_ftrace_start_tracer(struct kes_ftrace *ftrace, struct kes_error *err);

/* task_filter.c */
int kes_ftrace_check_task_filter(const struct kes_ftrace *ftrace, struct kes_error *err);
int kes_ftrace_filter_tasks(struct kes_ftrace *ftrace, struct kes_error *err);
/** Gives another instance the pids that the session's own has. */
int kes_ftrace_copy_task_filter(const struct kes_ftrace *ftrace, const struct kes_tracefs *to,
				struct kes_error *err);
/** Adds the kernel filter for the config's task names. */
void kes_ftrace_add_comm_filter(const struct kes_ftrace *ftrace, const struct kes_format *format,
				struct kes_buf *out);

/* metadata.c */
int kes_ftrace_send_layout(struct kes_ftrace *ftrace, struct kes_error *err);
/** Sends printk_formats, unless it is as it was last time. */
int kes_ftrace_send_strings(struct kes_ftrace *ftrace, struct kes_error *err);

/* drain.c */
struct kes_drain_result {
	uint64_t complete_until_ns;  // on the buffers' clock
	size_t bytes;
	bool more;  // a stream had more than one round's share
};
int kes_ftrace_open_streams(struct kes_ftrace *ftrace, struct kes_error *err);
void kes_ftrace_close_streams(struct kes_ftrace *ftrace);
int kes_ftrace_drain(struct kes_ftrace *ftrace, struct kes_drain_result *result, struct kes_error *err);
/** With tracing off: drains to the last event, and sends each stream's totals. */
int kes_ftrace_drain_last(struct kes_ftrace *ftrace, struct kes_error *err);
