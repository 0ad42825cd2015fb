#include "cli/flags/config_flags.h"

#include "base/clock.h"
#include "base/cpu_list.h"
#include "base/labels.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "cli/command.h"
#include "cli/flags/message_json.h"
#include "cli/quantity.h"
#include "config/config.h"

enum flag {
	CONFIG = 100,
	DURATION,
	LABEL,
	EVENT,
	FILTER,
	STACK,
	PROBE,
	LATENCY,
	SLOWER_THAN,
	GRAPH,
	GRAPH_DEPTH,
	FUNCTION,
	EXCLUDE,
	ALL_FUNCTIONS,
	FUNCTION_ARGS,
	SYSCALL_BYTES,
	OFF_CPU,
	IO,
	SINCE_BOOT,
	NO_SYMBOLS,
	LIFT_KPTR_RESTRICT,
	PID,
	COMM,
	ON_CPUS,
	RECORD_AGENT,
	CLOCK,
	BUFFER_SIZE,
	AGENT_CPUS,
	AGENT_PRIORITY,
};

const struct kes_flag kes_config_flags[] = {
	{ CONFIG, 'c', "config", "FILE",
	  "a config: protobuf text, JSON, binary, hiprofiler's or Perfetto's; flags add to it" },
	{ DURATION, 'd', "duration", "TIME", "such as 10s or 250ms (default: until Ctrl-C)" },
	{ LABEL, 0, "label", "KEY=VALUE", "store this in the capture, such as release=1.2; may be repeated" },
	{ 0, 0, NULL, NULL, "What (default: scheduling and interrupts)" },
	{ EVENT, 'e', "event", "EVENT",
	  "group/name, a group, a name, a glob, a category or all; may be repeated" },
	{ PROBE, 0, "probe", "SPEC",
	  "a function or a source line, with variables; see `kestrace probe --help`" },
	{ LATENCY, 0, "latency", "SPEC", "each call of a function, with its variables, result and duration" },
	{ SLOWER_THAN, 0, "slower-than", "TIME", "show only the calls that take this long" },
	KES_PROBE_PLACE_FLAGS,
	{ FILTER, 'f', "filter", "FILTER",
	  "a kernel filter for the -e or probe before it, such as 'irq == 11'" },
	{ STACK, 0, "stack", "[=kernel]",
	  "a stack for each event of the -e or probe before it; =kernel leaves out the user's frames" },
	{ GRAPH, 0, "graph", "FUNC", "all calls under this function or glob, with their durations" },
	{ GRAPH_DEPTH, 0, "graph-depth", "N", "only so many levels of those" },
	{ FUNCTION, 0, "function", "FUNC", "each call of this function or glob, with its caller" },
	{ EXCLUDE, 0, "exclude", "FUNC", "leave this out of the --graph or --function before it" },
	{ ALL_FUNCTIONS, 0, "all-functions", NULL, "allow FUNC to be '*', which can stall a board" },
	{ FUNCTION_ARGS, 0, "function-args", NULL,
	  "the arguments of each call of a --graph or a --function" },
	{ SYSCALL_BYTES, 0, "syscall-bytes", "N",
	  "so much of each string and written buffer in -e syscalls" },
	KES_SOURCE_FLAGS,
	{ OFF_CPU, 0, "off-cpu", NULL,
	  "every wait and lock, with the sleeper's and the waker's stacks; timers; commands' arguments" },
	{ IO, 0, "io", NULL, "system calls, with their files and stacks; block requests" },
	{ SINCE_BOOT, 0, "since-boot", NULL,
	  "what the kernel has traced since it started, and then more of it; see `kestrace boot-args`" },
	{ NO_SYMBOLS, 0, "no-symbols", NULL, "leave the kernel's symbols out" },
	{ LIFT_KPTR_RESTRICT, 0, "lift-kptr-restrict", NULL,
	  "lower kernel.kptr_restrict while they are read" },
	{ 0, 0, NULL, NULL, "Whose" },
	{ PID, 0, "pid", "PID", "these processes or threads, and those that they start" },
	{ COMM, 0, "comm", "NAME", "tasks of this name or glob; may be repeated" },
	{ ON_CPUS, 0, "on-cpus", "LIST", "these CPUs, such as 0-1,3" },
	{ RECORD_AGENT, 0, "record-agent", NULL, "also the events of kestraced's own work" },
	{ 0, 0, NULL, NULL, "How" },
	{ CLOCK, 0, "clock", "NAME", "boot (the default), mono, mono_raw, tai, local, global or perf" },
	{ BUFFER_SIZE, 0, "buffer-size", "SIZE", "the kernel's buffer for each CPU (default 1408K)" },
	{ AGENT_CPUS, 0, "agent-cpus", "LIST", "run the session's processes on these CPUs only" },
	{ AGENT_PRIORITY, 0, "agent-priority", "N", "1 to 99: under SCHED_FIFO; -1 to -19: that much nicer" },
	{ 0 },
};

struct kes_config_draft kes_config_draft(void)
{
	return (struct kes_config_draft){ .session.type = &kestrace__session_config__descriptor,
					  .kallsyms.type = &kestrace__kallsyms_config__descriptor,
					  .ftrace.type = &kestrace__ftrace_config__descriptor,
					  .function.type = &kestrace__ftrace_config__tracer__descriptor,
					  .graph.type = &kestrace__ftrace_config__tracer__descriptor };
}

/* An entry of the config's events. */
struct event {
	const char *name, *filter;
	enum kes_stack_frames stack;
	bool if_present;
};

static void put_event(struct kes_message_builder *ftrace, struct event wanted)
{
	if (!wanted.filter && !wanted.stack && !wanted.if_present) {
		kes_builder_put_text(ftrace, "events", kes_str_of(wanted.name));
		return;
	}
	KES_AUTO(builder)
	struct kes_message_builder event = { .type = &kestrace__ftrace_config__event__descriptor };
	kes_builder_put_text(&event, "name", kes_str_of(wanted.name));
	if (wanted.filter)
		kes_builder_put_text(&event, "filter", kes_str_of(wanted.filter));
	if (wanted.stack)
		kes_builder_put_number(&event, "stack", true);
	if (wanted.stack == KES_KERNEL_FRAMES)
		kes_builder_put_number(&event, "kernel_stack_only", true);
	if (wanted.if_present)
		kes_builder_put_number(&event, "if_present", true);
	kes_builder_put_message(ftrace, "event", &event);
}

static void put_scheduling(struct kes_message_builder *ftrace)
{
	static const char *const events[] = { "sched/sched_switch",       "sched/sched_wakeup_new",
					      "sched/sched_process_fork", "sched/sched_process_exec",
					      "sched/sched_process_exit", "irq" };
	for (size_t i = 0; i < KES_COUNT(events); i++)
		put_event(ftrace, (struct event){ .name = events[i] });
	put_event(ftrace, (struct event){ .name = "sched/sched_waking", .if_present = true });
}

/*
 * Only a switch to a sleep has a stack: the bits are those of S, D, T, t and I. So has only a wake-up by a
 * task, since an interrupt has nothing to do with the stack that it lands on.
 */
static void put_off_cpu(struct kes_message_builder *ftrace)
{
	static const struct event events[] = {
		{ "sched/sched_switch", "prev_state & 143 && prev_comm != \"" KES_AGENT_COMM "\"",
		  KES_ALL_FRAMES, false },
		{ "sched/sched_waking", "!(common_flags & 24) && comm != \"" KES_AGENT_COMM "\"",
		  KES_ALL_FRAMES, true },
		{ .name = "timer/hrtimer_start", .if_present = true },
		{ .name = "timer/hrtimer_cancel", .if_present = true },
		{ .name = "timer/hrtimer_expire_*", .if_present = true },
	};
	for (size_t i = 0; i < KES_COUNT(events); i++)
		put_event(ftrace, events[i]);
	kes_builder_put_number(ftrace, "locks", true);
	kes_builder_put_number(ftrace, "processes", true);
}

static int parse_frames(const struct kes_argument *argument, enum kes_stack_frames *out,
			struct kes_error *err)
{
	*out = argument->value[0] ? KES_KERNEL_FRAMES : KES_ALL_FRAMES;
	return !argument->value[0] || strcmp(argument->value, "kernel") == 0
		       ? 0
		       : kes_fail(err, KES_WRONG_USAGE, "write --stack or --stack=kernel, not --stack=%s",
				  argument->value);
}

/* No event has a comma in its name, so one -e may list several, as perf's does. */
static void end_event(struct kes_config_draft *draft)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	for (struct kes_str rest = kes_str_of(draft->event); rest.size;) {
		name.size = 0;
		kes_buf_add_str(&name, kes_str_trim(kes_str_cut(&rest, ',')));
		put_event(&draft->ftrace,
			  (struct event){ kes_buf_text(&name), draft->filter, draft->stack, false });
	}
	draft->event = draft->filter = NULL;
	draft->last_probe = NULL;
	draft->stack = KES_NO_FRAMES;
}

static void put_list(struct kes_message_builder *builder, const char *field, struct kes_str names)
{
	while (names.size)
		kes_builder_put_text(builder, field, kes_str_trim(kes_str_cut(&names, ',')));
}

static int take_probe(struct kes_config_draft *draft, const struct kes_argument *argument,
		      struct kes_error *err)
{
	Kestrace__Probe *probe = draft->last_probe;
	if (argument->id == PROBE || argument->id == LATENCY) {
		end_event(draft);
		if (!(probe = draft->last_probe = kes_probe_requests_add(&draft->probes, argument->value)))
			return kes_fail_memory(err);
		probe->has_latency = probe->latency = argument->id == LATENCY;
	} else if (argument->id == STACK) {
		enum kes_stack_frames frames;
		KES_TRY(parse_frames(argument, &frames, err));
		KES_SET(probe, stack, true);
		probe->has_kernel_stack_only = probe->kernel_stack_only = frames == KES_KERNEL_FRAMES;
	} else if (argument->id == FILTER) {
		if (probe->filter)
			return kes_fail(err, KES_WRONG_USAGE,
					"the probe %s has two filters; join them with && or ||", probe->spec);
		probe->filter = kes_message_text(argument->value);
	} else {
		KES_TRY(kes_probe_parse_threshold(argument, &draft->slower_than_ns, err));
		draft->has_threshold = true;
		if (probe && probe->latency)
			KES_SET(probe, slower_than_ns, draft->slower_than_ns);
	}
	return 0;
}

static int put_probes(struct kes_config_draft *draft, struct kes_error *err)
{
	KES_TRY(kes_probe_requests_finish(&draft->probes, err));
	bool has_latency = false;
	for (size_t i = 0; i < draft->probes.all.count; i++) {
		Kestrace__Probe *probe = &draft->probes.all.at[i];
		KES_AUTO(builder)
		struct kes_message_builder packed = { .type = &kestrace__probe__descriptor };
		has_latency |= probe->latency;
		if (probe->latency && draft->has_threshold && !probe->has_slower_than_ns)
			KES_SET(probe, slower_than_ns, draft->slower_than_ns);
		kes_message_pack(&probe->base, &packed.bytes);
		kes_builder_put_message(&draft->ftrace, "probe", &packed);
	}
	return draft->has_threshold && !has_latency
		       ? kes_fail(err, KES_WRONG_USAGE, "--slower-than goes with --latency")
		       : 0;
}

static int take_event_flag(struct kes_config_draft *draft, const struct kes_argument *argument,
			   struct kes_error *err)
{
	const struct kes_str value = kes_str_of(argument->value);
	if (argument->id != STACK && !kes_str_trim(value).size)
		return kes_fail(err, KES_WRONG_USAGE, "--%s is given nothing", argument->name);
	if (argument->id == PROBE || argument->id == LATENCY || argument->id == SLOWER_THAN ||
	    (draft->last_probe && (argument->id == FILTER || argument->id == STACK)))
		return take_probe(draft, argument, err);
	if (argument->id == EVENT) {
		end_event(draft);
		draft->event = argument->value;
	} else if (argument->id == FILTER || argument->id == STACK) {
		if (!draft->event)
			return kes_fail(err, KES_WRONG_USAGE,
					"--%s belongs after the -e or the probe that it is for",
					argument->name);
		if (argument->id == FILTER && draft->filter)
			return kes_fail(err, KES_WRONG_USAGE,
					"-e %s has two filters; join them with && or ||", draft->event);
		draft->filter = argument->id == FILTER ? argument->value : draft->filter;
		if (argument->id == STACK)
			KES_TRY(parse_frames(argument, &draft->stack, err));
	} else if (argument->id == EXCLUDE) {
		if (!draft->last_tracer)
			return kes_fail(err, KES_WRONG_USAGE,
					"--exclude belongs after a --graph or a --function");
		put_list(draft->last_tracer, "exclude", value);
	} else {
		end_event(draft);
		draft->last_tracer = argument->id == GRAPH ? &draft->graph : &draft->function;
		put_list(draft->last_tracer, "functions", value);
	}
	return 0;
}

static int take_number(struct kes_config_draft *draft, const struct kes_argument *argument,
		       struct kes_error *err)
{
	uint64_t duration_ns;
	uint32_t size_kb;
	int64_t number;
	if (argument->id == DURATION) {
		KES_TRY(kes_parse_duration_ns(argument, &duration_ns, err));
		if (!duration_ns)
			return kes_fail(err, KES_WRONG_USAGE,
					"--duration cannot be 0; leave it out to record until Ctrl-C");
		kes_builder_put_number(&draft->session, "duration_ms",
				       (int64_t)((duration_ns - 1) / KES_NS_PER_MS + 1));
	} else if (argument->id == BUFFER_SIZE) {
		KES_TRY(kes_parse_size_kb(argument, &size_kb, err));
		kes_builder_put_number(&draft->ftrace, "buffer_size_kb", size_kb);
	} else if (argument->id == SYSCALL_BYTES) {
		KES_TRY(kes_parse_integer(argument, 0, 165, &number, err));
		kes_builder_put_number(&draft->ftrace, "syscall_bytes", number);
	} else if (argument->id == GRAPH_DEPTH) {
		KES_TRY(kes_parse_integer(argument, 1, 1000, &number, err));
		kes_builder_put_number(&draft->graph, "depth", number);
	} else {
		KES_TRY(kes_parse_integer(argument, -19, 99, &number, err));
		kes_builder_put_number(&draft->session, "agent_priority", number);
	}
	return 0;
}

static int take_pids(struct kes_config_draft *draft, const struct kes_argument *argument,
		     struct kes_error *err)
{
	struct kes_pids pids = { 0 };
	const int result = kes_parse_pids(argument, &pids, err);
	for (size_t i = 0; i < pids.count; i++)
		kes_builder_put_number(&draft->ftrace, "pids", pids.at[i]);
	KES_VEC_FREE(&pids);
	return result;
}

static int take_label(struct kes_config_draft *draft, const char *text, struct kes_error *err)
{
	KES_AUTO(labels) struct kes_labels given = { 0 };
	if (kes_labels_parse(&given, text, err) < 0)
		return kes_wrong_usage(err);
	KES_AUTO(builder) struct kes_message_builder label = { .type = &kestrace__label__descriptor };
	kes_builder_put_text(&label, "key", kes_str_of(given.keys.at[0]));
	kes_builder_put_text(&label, "value", kes_str_of(given.values.at[0]));
	kes_builder_put_message(&draft->session, "label", &label);
	return 0;
}

static int take_log_flag(struct kes_config_draft *draft, const struct kes_argument *argument,
			 struct kes_error *err)
{
	KES_AUTO(builder) struct kes_message_builder logs = { .type = &kestrace__logs_config__descriptor };
	if (argument->id == KES_FLAG_LOGS) {
		kes_builder_put_number(&logs, "kernel", true);
		kes_builder_put_number(&logs, "system", true);
	} else if (argument->value[0] == '/') {
		kes_builder_put_text(&logs, "files", kes_str_of(argument->value));
	} else {
		return kes_fail(err, KES_WRONG_USAGE,
				"--log takes the path of a file on the device, from /, not \"%s\"; for the "
				"kernel's and the system's logs, use --logs",
				argument->value);
	}
	kes_builder_put_message(&draft->session, "logs", &logs);
	return 0;
}

/* Those that cannot be wrong. */
static void take_simple_flag(struct kes_config_draft *draft, const struct kes_argument *argument)
{
	const struct kes_str value = kes_str_of(argument->value);
	switch (argument->id) {
	case ALL_FUNCTIONS:
		draft->all_functions = true;
		break;
	case FUNCTION_ARGS:
		draft->function_arguments = true;
		break;
	case OFF_CPU:
		draft->is_off_cpu = true;
		break;
	case IO:
		draft->is_io = true;
		break;
	case SINCE_BOOT:
		kes_builder_put_number(&draft->ftrace, "since_boot", true);
		break;
	case NO_SYMBOLS:
		draft->no_symbols = true;
		break;
	case LIFT_KPTR_RESTRICT:
		kes_builder_put_number(&draft->kallsyms, "lift_kptr_restrict", true);
		break;
	case COMM:
		kes_builder_put_text(&draft->ftrace, "comms", value);
		break;
	case RECORD_AGENT:
		kes_builder_put_number(&draft->ftrace, "record_agent", true);
		break;
	case CLOCK:
		kes_builder_put_text(&draft->session, "clock", value);
		break;
	default:
		break;
	}
}

int kes_config_draft_take(struct kes_config_draft *draft, const struct kes_argument *argument,
			  struct kes_error *err)
{
	const struct kes_str value = kes_str_of(argument->value);
	struct kes_cpu_list cpus;
	if (argument->id == KES_FLAG_MODULE || argument->id == KES_FLAG_EXEC)
		return kes_probe_requests_place(&draft->probes, argument, err);
	if (argument->id == KES_FLAG_LOGS || argument->id == KES_FLAG_LOG)
		return take_log_flag(draft, argument, err);
	if (kes_is_source_flag(argument->id))
		return kes_source_flags_take(&draft->sources, argument, err);
	switch ((enum flag)argument->id) {
	case CONFIG:
		if (draft->file)
			return kes_fail(err, KES_WRONG_USAGE, "give one config, not both %s and %s",
					draft->file, argument->value);
		draft->file = argument->value;
		return 0;
	case EVENT:
	case FILTER:
	case STACK:
	case PROBE:
	case LATENCY:
	case SLOWER_THAN:
	case GRAPH:
	case FUNCTION:
	case EXCLUDE:
		return take_event_flag(draft, argument, err);
	case DURATION:
	case BUFFER_SIZE:
	case GRAPH_DEPTH:
	case SYSCALL_BYTES:
	case AGENT_PRIORITY:
		return take_number(draft, argument, err);
	case LABEL:
		return take_label(draft, argument->value, err);
	case PID:
		return take_pids(draft, argument, err);
	case ON_CPUS:
	case AGENT_CPUS:
		kes_builder_put_text(argument->id == ON_CPUS ? &draft->ftrace : &draft->session,
				     argument->id == ON_CPUS ? "cpus" : "agent_cpus", value);
		return kes_cpu_list_parse(argument->value, &cpus, err) < 0 ? kes_wrong_usage(err) : 0;
	default:
		take_simple_flag(draft, argument);
		return 0;
	}
}

static void put_tracer(struct kes_config_draft *draft, const char *name, struct kes_message_builder *tracer)
{
	if (!tracer->bytes.size)
		return;
	if (draft->all_functions)
		kes_builder_put_number(tracer, "all_functions", true);
	if (draft->function_arguments)
		kes_builder_put_number(tracer, "arguments", true);
	kes_builder_put_message(&draft->ftrace, name, tracer);
}

static bool names_no_events(const Kestrace__FtraceConfig *ftrace)
{
	return !ftrace || (!ftrace->n_events && !ftrace->n_event && !ftrace->n_probe && !ftrace->function &&
			   !ftrace->function_graph && !ftrace->io && !ftrace->locks && !ftrace->processes);
}

static bool traces_nothing(const Kestrace__FtraceConfig *ftrace)
{
	return names_no_events(ftrace) && !(ftrace && ftrace->since_boot);
}

static bool takes_stacks(const Kestrace__FtraceConfig *ftrace)
{
	bool found = ftrace && (ftrace->function_graph || ftrace->io);
	for (size_t i = 0; ftrace && i < ftrace->n_event; i++)
		found |= ftrace->event[i]->stack;
	for (size_t i = 0; ftrace && i < ftrace->n_probe; i++)
		found |= ftrace->probe[i]->stack;
	return found;
}

/*
 * Adds the default events, and the sources of source_flags.h. Returns 1 if the ftrace source should be
 * dropped: it has no events, and exists only because --pid or the like was meant for those others.
 */
static int put_sources(struct kes_config_draft *draft, const Kestrace__SessionConfig *named,
		       bool file_names_kallsyms, struct kes_message_builder *session, struct kes_error *err)
{
	const bool has_memory_stacks =
		draft->sources.faults || draft->sources.heap || named->faults || named->heap;
	const bool has_others =
		draft->sources.cpu || draft->sources.stats || named->cpu || named->stats || has_memory_stacks;
	const bool names_nothing = !has_others && (named->ftrace ? traces_nothing(named->ftrace)
								 : !named->n_plugin && !file_names_kallsyms);
	KES_AUTO(builder)
	struct kes_message_builder ftrace = { .type = &kestrace__ftrace_config__descriptor };
	draft->sources.cpu |= draft->samples_by_default && !takes_stacks(named->ftrace) && !has_memory_stacks;
	if (draft->is_for_boot_arguments && names_no_events(named->ftrace)) {
		put_event(&ftrace, (struct event){ .name = "boot" });
		kes_builder_put_message(session, "ftrace", &ftrace);
	} else if (names_nothing && !draft->samples_by_default) {
		draft->sources.stats = draft->counts_by_default;
		put_scheduling(&ftrace);
		kes_builder_put_message(session, "ftrace", &ftrace);
	}
	// Driver probes are only in the kernel's log.
	if (named->ftrace && named->ftrace->since_boot && !draft->is_for_boot_arguments && !draft->file) {
		KES_AUTO(builder)
		struct kes_message_builder logs = { .type = &kestrace__logs_config__descriptor };
		kes_builder_put_number(&logs, "kernel", true);
		kes_builder_put_message(session, "logs", &logs);
	}
	KES_AUTO(message)
	Kestrace__FtraceConfig *chosen =
		kestrace__ftrace_config__unpack(NULL, draft->ftrace.bytes.size, draft->ftrace.bytes.data);
	if (!chosen)
		return kes_fail_memory(err);
	kes_source_flags_put(&draft->sources, named, chosen, session);
	return (has_others || draft->sources.cpu) && traces_nothing(named->ftrace);
}

static int read_file(const char *path, struct kes_buf *bytes, bool *names_kallsyms, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings warnings = { 0 };
	KES_AUTO(message) Kestrace__SessionConfig *config = NULL;
	KES_TRY(kes_config_read(path, kes_message_from_json, bytes, &warnings, err));
	for (size_t i = 0; i < warnings.count; i++)
		kes_tell("warning: %s", warnings.at[i]);
	if (kes_config_unpack(kes_buf_str(bytes), &config, err) < 0)
		return kes_wrap(err, "%s", path);
	*names_kallsyms = config->kallsyms != NULL;
	return 0;
}

int kes_config_draft_finish(struct kes_config_draft *draft, Kestrace__SessionConfig **out,
			    struct kes_error *err)
{
	KES_AUTO(builder)
	struct kes_message_builder whole = { .type = &kestrace__session_config__descriptor };
	bool file_names_kallsyms = false;
	if (draft->file)
		KES_TRY(read_file(draft->file, &whole.bytes, &file_names_kallsyms, err));

	if (draft->function_arguments && !draft->last_tracer)
		return kes_fail(err, KES_WRONG_USAGE, "--function-args goes with --graph or --function");
	end_event(draft);
	if (draft->is_off_cpu || draft->is_io)
		put_scheduling(&draft->ftrace);
	if (draft->is_off_cpu)
		put_off_cpu(&draft->ftrace);
	if (draft->is_for_boot_arguments)
		kes_builder_put_number(&draft->ftrace, "since_boot", true);
	if (draft->is_io)
		kes_builder_put_number(&draft->ftrace, "io", true);
	KES_TRY(put_probes(draft, err));
	put_tracer(draft, "function", &draft->function);
	put_tracer(draft, "function_graph", &draft->graph);
	kes_buf_add_str(&whole.bytes, kes_buf_str(&draft->session.bytes));
	kes_builder_put_message(&whole, "kallsyms", &draft->kallsyms);
	if (draft->ftrace.bytes.size)
		kes_builder_put_message(&whole, "ftrace", &draft->ftrace);

	KES_AUTO(message) Kestrace__SessionConfig *named = NULL;
	if (kes_config_unpack(kes_buf_str(&whole.bytes), &named, err) < 0)
		return kes_wrong_usage(err);
	const int drops_ftrace = put_sources(draft, named, file_names_kallsyms, &whole, err);
	KES_TRY(drops_ftrace);
	if (whole.bytes.failed || draft->session.bytes.failed)
		return kes_fail_memory(err);
	KES_TRY(kes_config_unpack(kes_buf_str(&whole.bytes), out, err));
	if (drops_ftrace)
		kestrace__ftrace_config__free_unpacked(KES_TAKE((*out)->ftrace), NULL);
	if (draft->no_symbols)
		kestrace__kallsyms_config__free_unpacked(KES_TAKE((*out)->kallsyms), NULL);
	return 0;
}

void kes_auto_draft(struct kes_config_draft *draft)
{
	struct kes_message_builder *const builders[] = { &draft->session, &draft->kallsyms, &draft->ftrace,
							 &draft->function, &draft->graph };
	for (size_t i = 0; i < KES_COUNT(builders); i++)
		kes_auto_builder(builders[i]);
	kes_auto_probe_requests(&draft->probes);
}
