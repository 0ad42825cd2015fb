#include "cli/flags/config_flags.h"

#include "base/clock.h"
#include "base/cpu_list.h"
#include "base/labels.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "cli/command.h"
#include "cli/quantity.h"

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

static int parse_frames(const struct kes_argument *argument, enum kes_stack_frames *out,
			struct kes_error *err)
{
	*out = argument->value[0] ? KES_KERNEL_FRAMES : KES_ALL_FRAMES;
	return !argument->value[0] || strcmp(argument->value, "kernel") == 0
		       ? 0
		       : kes_fail(err, KES_WRONG_USAGE, "write --stack or --stack=kernel, not --stack=%s",
				  argument->value);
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
		kes_config_draft_end_event(draft);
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
		kes_config_draft_end_event(draft);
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
		kes_config_draft_end_event(draft);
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
