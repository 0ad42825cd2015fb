#include "ftrace/event_stacks.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/events/filter_files.h"
#include "sampling/arguments.h"
#include "sampling/tracker.h"

enum {
	BUFFERED_STACKS = 500,
	// A probe's stack is taken after its event, and this much later at most, unless the CPU is held up.
	PROBE_LAG_MS = 20,
};

/* An event that has stacks. A wake-up or a switch is recorded for the sake of the other task too. */
struct stacked_event {
	uint32_t id, sampled_id;
	uint32_t other_pid_offset;  // 0 for none
};

struct kes_event_stacks {
	struct kes_tracker tracker;  // first, so that it leads to the rest
	const struct kes_ftrace *ftrace;
	struct kes_tracker_calls calls;
	bool has_tracker, has_started;
	struct kes_error failure;  // why the tracker could not be opened
	bool is_config_wrong;

	struct kes_strings names;
	struct stacked_event events[KES_USER_STACK_EVENTS_MAX];
	struct kes_format *exec_format;  // null unless that event has stacks
	size_t refused;
	struct kes_error refusal;  // the first
};

static void note_exec(const struct kes_event_stacks *stacks, struct kes_str raw,
		      struct kes_perf_sample *sample)
{
	const struct kes_field *filename = kes_format_field(stacks->exec_format, kes_str_of("filename"));
	const struct kes_ring_record record = { (const uint8_t *)raw.at, (uint32_t)raw.size,
						stacks->ftrace->buffers[KES_BUFFER_INSTANCE].layout.abi };
	sample->is_at_exec = true;
	sample->wants_arguments = stacks->ftrace->config->processes;
	sample->program = filename ? kes_field_text(filename, &record) : kes_str_of("");
}

static int on_sample(struct kes_tracker *tracker, const struct kes_sample_extras *extras,
		     struct kes_perf_sample *sample, bool *is_kept,
		     struct kes_error *err __attribute__((unused)))
{
	const struct kes_event_stacks *stacks = (const struct kes_event_stacks *)tracker;
	const struct kes_cursor raw = { (const uint8_t *)extras->raw.at, extras->raw.size,
					KES_HOST_BIG_ENDIAN, false };
	struct kes_cursor field = raw;
	sample->value = kes_cursor_u16(&field);
	for (size_t i = 0; i < stacks->names.count; i++) {
		const struct stacked_event *event = &stacks->events[i];
		if (event->sampled_id != sample->value)
			continue;
		sample->value = event->id;
		if (stacks->exec_format && event->id == stacks->exec_format->id)
			note_exec(stacks, extras->raw, sample);
		field = raw;
		*is_kept = *is_kept ||
			   (event->other_pid_offset && kes_cursor_take(&field, event->other_pid_offset) &&
			    kes_sample_filter_keeps(&tracker->filter, kes_cursor_u32(&field)));
		break;
	}
	return 0;
}

static int on_gap(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns,
		  uint64_t lost __attribute__((unused)), struct kes_error *err)
{
	kes_user_stack_reset(&tracker->user, KESTRACE__STACK_END__SKIPPED);
	const struct kes_perf_sample mark = { .time_ns = time_ns, .cpu = cpu, .user = &tracker->user };
	return kes_sample_batch_add(&tracker->batch, &mark, false, err);
}

/* Once the session runs, a new ring means that the CPU's earlier one may have been dead for a while. */
static int on_ring(struct kes_tracker *tracker, uint32_t cpu, uint64_t since_ns __attribute__((unused)),
		   struct kes_error *err)
{
	if (!((struct kes_event_stacks *)tracker)->has_started)
		return 0;
	KES_TRY(kes_tracker_on_filling(tracker, err));
	return on_gap(tracker, cpu, tracker->host->now_ns(tracker->host), 0, err);
}

struct kes_event_stacks *kes_event_stacks_new(const struct kes_ftrace *ftrace,
					      struct kes_event_stacks_callbacks callbacks)
{
	// It is large, and its pages cost nothing until they are used.
	struct kes_event_stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return NULL;
	stacks->ftrace = ftrace;
	stacks->calls = (struct kes_tracker_calls){ .on_sample = on_sample,
						    .on_gap = on_gap,
						    .on_ring = on_ring,
						    .on_filling = callbacks.on_filling,
						    .on_cpu_change = callbacks.on_cpu_change };
	return stacks;
}

void kes_event_stacks_free(struct kes_event_stacks *stacks)
{
	if (stacks->has_tracker)
		kes_tracker_free(&stacks->tracker);
	kes_strings_free(&stacks->names);
	kes_auto_format(&stacks->exec_format);
	free(stacks);
}

/* A stack is stamped by the events' own clock. A tracepoint refuses only the boot clock. */
static void choose_clock(struct kes_tracker *tracker, const struct kes_trace_clock *clock)
{
	struct perf_event_attr *attributes = &tracker->sampler.attributes;
	const struct kes_str name = kes_str_of(clock->name);
	tracker->clock_drifts = kes_str_is(name, "boot");
	tracker->clock_offset_ns = tracker->clock_drifts ? 0 : -clock->offset_ns;
	attributes->use_clockid = tracker->clock_drifts || kes_str_starts(name, "mono");
	attributes->clockid = !attributes->use_clockid       ? 0
			      : kes_str_is(name, "mono_raw") ? CLOCK_MONOTONIC_RAW
							     : CLOCK_MONOTONIC;
}

int kes_event_sampler_open(struct kes_tracker *tracker, const struct kes_trace_clock *clock,
			   struct kes_error *err)
{
	choose_clock(tracker, clock);
	KES_TRY(kes_sampler_open(&tracker->sampler, err));
	// It takes a descriptor for each event and CPU.
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return 0;
}

static int open_tracker(struct kes_event_stacks *stacks, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = stacks->ftrace;
	const Kestrace__FtraceConfig *config = ftrace->config;
	struct kes_sampler *sampler = &stacks->tracker.sampler;
	const struct kes_tracker_setup setup = { .source = ftrace->setup,
						 .calls = &stacks->calls,
						 .owner = KES_TRACKER_OF_EVENTS,
						 .tasks = KES_TASK_CHOICE_OF(config),
						 .processes_key = KES_KEY_PROCESSES,
						 .packet = KESTRACE__PACKET__KIND_EVENT_STACKS };
	const struct kes_sampler_sizes sizes = { config->stack_size_kb, config->stack_buffer_size_kb,
						 BUFFERED_STACKS, config->cpus };
	stacks->has_tracker = true;
	KES_TRY(kes_tracker_init(&stacks->tracker, &setup, err));
	stacks->is_config_wrong = kes_sampler_configure(sampler, sizes, err) < 0;
	if (stacks->is_config_wrong)
		return kes_wrap(err, "user stacks");
	// With the period in each sample, an event that counts more than 1 still gives only one.
	sampler->attributes.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	KES_TRY(kes_event_sampler_open(&stacks->tracker, &ftrace->clock, err));
	kes_tracker_warn_of_limits(&stacks->tracker, "events");
	return 0;
}

static bool is_exec(const struct kes_format *format)
{
	return kes_format_is(format, "sched", "sched_process_exec");
}

/* The kernel leaves out what it can, for it copies the stack of all that passes. */
static int open_event(struct kes_event_stacks *stacks, const struct kes_format *format,
		      struct kes_filter_parts parts, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = stacks->ftrace;
	Kestrace__FtraceConfig config = *ftrace->config;
	config.n_comms = kes_ftrace_chooses_pids(ftrace) ? 0 : config.n_comms;
	const uint32_t stack_bytes = config.processes && is_exec(format) ? kes_arguments_copy_bytes() : 0;
	const struct kes_arch *kernel = stacks->tracker.sampler.kernel_arch;
	int result = 0;
	for (uint32_t tries = 0; tries < 2 && (!tries || result == -EINVAL); tries++) {
		KES_AUTO(buf) struct kes_buf filter = { 0 };
		KES_TRY(kes_filter_compose(&config, &parts, format, &filter, err));
		kes_filter_and(&filter, kes_str_of("common_pid != 0"));
		// Such a kernel can panic if a stack is copied in an interrupt; see sampling/exclusion.h.
		if (kernel && kernel->probes.kprobes_claim_any_fault)
			kes_filter_and(&filter, kes_str_of("!(common_flags & 24)"));
		// An older kernel cannot filter by task name.
		kes_filter_and(&filter, kes_str_of(tries ? "" : "COMM != \"" KES_AGENT_COMM "\""));
		result = kes_sampler_add_event(
			&stacks->tracker.sampler,
			(struct kes_added_event){ PERF_TYPE_TRACEPOINT, format->id, 1,
						  kes_message_text(kes_buf_text(&filter)), stack_bytes });
	}
	return result < 0 ? kes_fail(err, result, "perf refuses %s: %s", parts.event, strerror(-result)) : 0;
}

static bool is_uprobe(const struct kes_ftrace *ftrace, const char *event)
{
	KES_AUTO(buf) struct kes_buf defined = { 0 }, name = { 0 };
	kes_buf_printf(&name, ":%s ", event);
	return kes_tracefs_read(kes_ftrace_top(ftrace), "uprobe_events", &defined,
				&(struct kes_error){ 0 }) == 0 &&
	       kes_str_find(kes_buf_str(&defined), kes_buf_text(&name), NULL);
}

static int add_event(struct kes_event_stacks *stacks, const char *event, const char *copy,
		     struct kes_str filter, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = stacks->ftrace;
	if (stacks->names.count == KES_USER_STACK_EVENTS_MAX)
		return kes_fail(err, -E2BIG, "at most %u kinds can have them", KES_USER_STACK_EVENTS_MAX);
	if (!copy && is_uprobe(ftrace, event))
		return kes_fail(
			err, -EBUSY,
			"ftrace and perf cannot share the uprobe %s; place it with --exec and --probe",
			event);
	KES_AUTO(format) struct kes_format *format = NULL, *sampled = NULL;
	KES_TRY(kes_events_read_format(&ftrace->buffers[KES_BUFFER_INSTANCE], event, &format, err));
	KES_TRY(kes_events_read_format(&ftrace->buffers[KES_BUFFER_INSTANCE], copy ? copy : event, &sampled,
				       err));
	const struct kes_str servers = kes_agent_filters_servers(ftrace->agent_filters);
	const struct kes_filter_parts parts = { .event = event,
						.own = filter,
						.hides_agent = servers.size &&
							       kes_filter_hides_agent(ftrace->config, event),
						.ssh_servers = servers };
	KES_TRY(open_event(stacks, sampled, parts, err));
	const char *other_pid = kes_str_starts(kes_str_of(event), "sched/sched_wak") ? "pid"
				: strcmp(event, "sched/sched_switch") == 0           ? "next_pid"
										     : NULL;
	const struct kes_field *other = other_pid ? kes_format_field(format, kes_str_of(other_pid)) : NULL;
	stacks->events[stacks->names.count] =
		(struct stacked_event){ format->id, sampled->id, other ? other->offset : 0 };
	if (is_exec(format) && !stacks->exec_format)
		stacks->exec_format = KES_TAKE(format);
	return kes_strings_add(&stacks->names, event) ? 0 : kes_fail_memory(err);
}

void kes_event_stacks_add(struct kes_event_stacks *stacks, const char *event, const char *copy,
			  struct kes_str filter)
{
	struct kes_error err;
	if (!stacks->has_tracker && open_tracker(stacks, &err) < 0)
		stacks->failure = err;
	if (!stacks->failure.code && add_event(stacks, event, copy, filter, &err) < 0 && !stacks->refused++)
		stacks->refusal = err;
}

bool kes_event_stacks_has(const struct kes_event_stacks *stacks, const char *event)
{
	return kes_strings_has(&stacks->names, event);
}

int kes_event_stacks_check(const struct kes_event_stacks *stacks, struct kes_error *err)
{
	const struct kes_host *host = stacks->ftrace->host;
	if (stacks->is_config_wrong) {
		*err = stacks->failure;
		return kes_error_code(err);
	}
	if (stacks->failure.code)
		kes_emit_warning(host, "stacks have only the kernel's frames: %s", stacks->failure.text);
	if (stacks->refused)
		kes_emit_warning(host, "the stacks of %zu kind%s of event have only the kernel's frames: %s",
				 stacks->refused, stacks->refused > 1 ? "s" : "", stacks->refusal.text);
	return 0;
}

int kes_event_stacks_start(struct kes_event_stacks *stacks, struct kes_error *err)
{
	if (stacks->names.count)
		KES_TRY(kes_tracker_start(&stacks->tracker, err));
	stacks->has_started = true;
	return 0;
}

int kes_event_stacks_on_filling(struct kes_event_stacks *stacks, struct kes_error *err)
{
	return stacks->names.count ? kes_tracker_on_filling(&stacks->tracker, err) : 0;
}

int kes_event_stacks_on_cpu_change(struct kes_event_stacks *stacks, struct kes_error *err)
{
	return stacks->names.count ? kes_tracker_on_cpu_change(&stacks->tracker, err) : 0;
}

int kes_event_stacks_flush(struct kes_event_stacks *stacks, struct kes_error *err)
{
	return stacks->names.count ? kes_tracker_flush(&stacks->tracker, err) : 0;
}

int kes_event_stacks_renew_state(struct kes_event_stacks *stacks, struct kes_error *err)
{
	if (!stacks->names.count)
		return 0;
	KES_TRY(kes_tracker_flush(&stacks->tracker, err));
	return kes_tracker_renew_state(&stacks->tracker, err);
}

int kes_event_stacks_stop(struct kes_event_stacks *stacks, struct kes_error *err)
{
	return stacks->names.count ? kes_tracker_stop(&stacks->tracker, err) : 0;
}

void kes_event_stacks_take_frame_rules(struct kes_event_stacks *stacks, const uint8_t *rules, size_t size)
{
	if (stacks->names.count)
		kes_tracker_take_frame_rules(&stacks->tracker, rules, size);
}

uint64_t kes_event_stacks_watermark(const struct kes_event_stacks *stacks)
{
	return stacks->names.count ? kes_tracker_watermark(&stacks->tracker) - PROBE_LAG_MS * KES_NS_PER_MS
				   : UINT64_MAX;
}

bool kes_event_stacks_is_chosen(const struct kes_event_stacks *stacks, uint32_t pid)
{
	return !stacks->names.count || kes_sample_filter_keeps(&stacks->tracker.filter, pid);
}

bool kes_event_stacks_take_activity(struct kes_event_stacks *stacks, uint32_t pid)
{
	struct kes_tracked_process *process =
		stacks->names.count ? kes_processes_find(&stacks->tracker.processes, pid) : NULL;
	if (!process)
		return true;
	const bool was_sampled = process->was_sampled;
	process->was_sampled = false;
	return was_sampled;
}
