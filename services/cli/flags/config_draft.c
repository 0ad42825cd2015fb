#include "cli/flags/config_draft.h"

#include "base/protobuf.h"
#include "base/scope.h"
#include "cli/command.h"
#include "cli/flags/message_json.h"
#include "config/config.h"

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

/* No event has a comma in its name, so one -e may list several, as perf's does. */
void kes_config_draft_end_event(struct kes_config_draft *draft)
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
	kes_config_draft_end_event(draft);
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
