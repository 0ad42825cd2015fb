#include "cli/boot_arguments.h"

#include "base/scope.h"
#include "cli/command.h"
#include "kernel/event_names.h"

#define MODULE_CALL "sys_enter_finit_module"
#define LATER "; `record --since-boot` can add it from then on"

enum {
	DEFAULT_BUFFER_KB = 8192
};

static int refuse(const char *what, const char *why, struct kes_error *err)
{
	return kes_fail(err, KES_WRONG_USAGE, "%s cannot start at boot: %s", what, why);
}

static int check_session(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	const char *source = config->cpu                             ? "--cpu"
			     : config->stats                         ? "--stats"
			     : config->faults                        ? "--faults"
			     : config->heap                          ? "--heap"
			     : config->logs && config->logs->n_files ? "--log"
			     : config->n_plugin                      ? "a plugin"
								     : NULL;
	if (source)
		return refuse(source, "it needs kestraced" LATER, err);
	const char *setting =
		config->duration_ms            ? "--duration"
		: config->command              ? "a command"
		: config->ring_size_kb         ? "--ring"
		: config->has_after_trigger_ms ? "--after"
		: config->detached             ? "--detach"
		: config->agent_cpus           ? "--agent-cpus"
		: config->agent_priority       ? "--agent-priority"
		: (config->ftrace && config->ftrace->n_trigger) || (config->logs && config->logs->n_triggers)
			? "--trigger"
		: !config->kallsyms                    ? "--no-symbols"
		: config->kallsyms->lift_kptr_restrict ? "--lift-kptr-restrict"
						       : NULL;
	if (setting)
		return kes_fail(err, KES_WRONG_USAGE,
				"%s is a setting of the session, not of the kernel; give it to `record "
				"--since-boot`",
				setting);
	return config->ftrace ? 0 : kes_fail(err, KES_WRONG_USAGE, "the config names no kernel events");
}

static int check_ftrace(const Kestrace__FtraceConfig *ftrace, struct kes_error *err)
{
	if (ftrace->io || ftrace->locks || ftrace->processes)
		return refuse(ftrace->io ? "--io" : "--off-cpu", "kestraced takes its user stacks" LATER,
			      err);
	if (ftrace->n_probe)
		return refuse("a probe", "its place and its variables are found on the running kernel" LATER,
			      err);
	if (ftrace->n_pids || ftrace->n_comms || ftrace->cpus)
		return refuse(ftrace->n_pids    ? "--pid"
			      : ftrace->n_comms ? "--comm"
						: "--on-cpus",
			      "no kernel argument chooses tasks or CPUs; choose when you read the capture",
			      err);
	if (ftrace->has_syscall_bytes)
		return refuse("--syscall-bytes", "no kernel argument sets it" LATER, err);
	for (size_t i = 0; i < ftrace->n_event; i++) {
		if (ftrace->event[i]->stack)
			return refuse("--stack", "kernels before 6.3 would ignore the argument for it" LATER,
				      err);
		if (ftrace->event[i]->filter)
			return refuse("--filter", "no kernel argument sets a filter; record the whole event",
				      err);
	}
	return 0;
}

static bool is_name(struct kes_str text)
{
	for (size_t i = 0; i < text.size; i++)
		if (!kes_is_word(text.at[i]) && text.at[i] != '-')
			return false;
	return text.size;
}

struct event_list {
	struct kes_buf text;
	struct kes_str system_calls;  // the one entry that has any; or nothing
	bool wants_module_call;
};

static void kes_auto_event_list(struct event_list *list)
{
	kes_buf_free(&list->text);
}

/*
 * A kernel such as 5.10 starts the events of system calls before there is a task to flag for them. Later it
 * switches each entry off and on again, which flags the tasks only if no other such entry is still on.
 */
static int note_system_calls(struct kes_str pattern, struct event_list *list, struct kes_error *err)
{
	if (!kes_str_starts(pattern, "syscalls") && !kes_str_starts(pattern, "raw_syscalls") &&
	    !kes_str_find(pattern, "sys_enter", NULL) && !kes_str_find(pattern, "sys_exit", NULL))
		return 0;
	if (list->system_calls.size && !kes_str_equal(pattern, list->system_calls))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"%.*s and %.*s cannot both start at boot: older kernels would record neither; take "
			"-e syscalls for all system calls",
			KES_STR_ARG(list->system_calls), KES_STR_ARG(pattern));
	list->system_calls = pattern;
	return 0;
}

/* The kernel takes NAME, GROUP, GROUP:NAME and GROUP:, and no globs. The last form needs no quoting. */
static int add_entry(struct kes_str pattern, struct event_list *list, struct kes_error *err)
{
	const char separator = kes_str_find(pattern, "/", NULL) ? '/' : ':';
	const bool has_group = memchr(pattern.at, separator, pattern.size);
	struct kes_str name = pattern;
	struct kes_str group = kes_str_cut(&name, separator);
	name.size = kes_str_is(name, "*") ? 0 : name.size;
	group.size = kes_str_is(group, "*") ? 0 : group.size;
	if ((group.size && !is_name(group)) || (name.size && !is_name(name)))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"\"%.*s\" cannot start at boot: the kernel takes only names there, and no globs or "
			"exclusions; name each event, or the whole group",
			KES_STR_ARG(pattern));
	KES_TRY(note_system_calls(pattern, list, err));
	kes_buf_printf(&list->text, "%s%.*s%s%.*s", list->text.size ? "," : "", KES_STR_ARG(group),
		       has_group || !group.size ? ":" : "", KES_STR_ARG(name));
	return 0;
}

static int add_pattern(const char *pattern, struct event_list *list, struct kes_error *err)
{
	if (!pattern || !pattern[0])
		return kes_fail(err, KES_WRONG_USAGE, "an event needs a name");
	// Markers go to the top-level buffer anyway.
	if (kes_event_is_markers(pattern))
		return 0;
	const struct kes_category *category = kes_categories;
	while (category->name && strcmp(category->name, pattern) != 0)
		category++;
	if (!category->name)
		return add_entry(kes_str_of(strcmp(pattern, "all") == 0 ? "*" : pattern), list, err);
	for (struct kes_str rest = kes_str_of(category->members); rest.size;) {
		const struct kes_str member = kes_str_word(&rest);
		if (kes_str_is(member, MODULE_CALL))
			list->wants_module_call = true;
		else
			KES_TRY(add_entry(member, list, err));
	}
	return 0;
}

static int add_events(const Kestrace__FtraceConfig *ftrace, struct event_list *list, struct kes_error *err)
{
	for (size_t i = 0; i < ftrace->n_events; i++)
		KES_TRY(add_pattern(ftrace->events[i], list, err));
	for (size_t i = 0; i < ftrace->n_event; i++)
		KES_TRY(add_pattern(ftrace->event[i]->name, list, err));
	// It only tells when a module's load began, so it gives way to the user's own system calls.
	if (list->wants_module_call && !list->system_calls.size)
		KES_TRY(add_entry(kes_str_of(MODULE_CALL), list, err));
	return kes_buf_check(&list->text, err);
}

static int add_functions(const char *argument, char *const *names, size_t count, struct kes_buf *out,
			 struct kes_error *err)
{
	for (size_t i = 0; i < count; i++) {
		bool is_valid = names[i][0] && !kes_is_digit(names[i][0]);
		for (const char *c = names[i]; *c; c++)
			is_valid &= kes_is_word(*c) || strchr(".*?[]-", *c);
		if (!is_valid)
			return kes_fail(
				err, KES_WRONG_USAGE,
				"\"%s\" is not the name or glob of a function that is built into the kernel",
				names[i]);
		kes_buf_printf(out, "%s%s", i ? "," : argument, names[i]);
	}
	return 0;
}

static int add_tracer(const Kestrace__FtraceConfig *ftrace, struct kes_buf *out, struct kes_error *err)
{
	const bool is_graph = ftrace->function_graph != NULL;
	const Kestrace__FtraceConfig__Tracer *tracer = is_graph ? ftrace->function_graph : ftrace->function;
	if (!tracer)
		return 0;
	if (is_graph && ftrace->function)
		return kes_fail(err, KES_WRONG_USAGE, "give --function or --graph, not both");
	if (tracer->arguments)
		return refuse("--function-args", "kernels before 6.15 would ignore the argument for it", err);
	bool is_all = !tracer->n_functions;
	for (size_t i = 0; i < tracer->n_functions; i++)
		is_all |= !tracer->functions[i][strspn(tracer->functions[i], "*?")];
	if (is_all && !tracer->all_functions)
		return kes_fail(
			err, KES_WRONG_USAGE,
			"tracing every function can stall a board: if that is meant, add --all-functions");
	kes_buf_printf(out, " ftrace=%s", is_graph ? "function_graph" : "function");
	if (tracer->depth)
		kes_buf_printf(out, " ftrace_graph_max_depth=%u", tracer->depth);
	KES_TRY(add_functions(is_graph ? " ftrace_graph_filter=" : " ftrace_filter=", tracer->functions,
			      tracer->n_functions, out, err));
	return add_functions(is_graph ? " ftrace_graph_notrace=" : " ftrace_notrace=", tracer->exclude,
			     tracer->n_exclude, out, err);
}

static bool names_boot_category(const Kestrace__FtraceConfig *ftrace)
{
	for (size_t i = 0; i < ftrace->n_events; i++)
		if (strcmp(ftrace->events[i], "boot") == 0)
			return true;
	return false;
}

int kes_boot_arguments_of(const Kestrace__SessionConfig *config, struct kes_buf *out, struct kes_error *err)
{
	KES_TRY(check_session(config, err));
	const Kestrace__FtraceConfig *ftrace = config->ftrace;
	KES_TRY(check_ftrace(ftrace, err));
	if (!kes_str_is(kes_str_of(config->clock), "local") &&
	    !kes_str_is(kes_str_of(config->clock), "global"))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"the clock \"%s\" cannot time the early boot; take local, which is the default, "
			"or global",
			config->clock);
	KES_AUTO(event_list) struct event_list events = { 0 };
	KES_TRY(add_events(ftrace, &events, err));
	if (!events.text.size && !ftrace->function && !ftrace->function_graph)
		return kes_fail(
			err, KES_WRONG_USAGE,
			"that enables no event; markers are recorded beside any, such as -e initcall");
	// Unless a clock is named, x86 may change it late in the boot, which clears the buffer.
	kes_buf_printf(out, "trace_clock=%s trace_buf_size=%uK trace_options=nooverwrite", config->clock,
		       ftrace->has_buffer_size_kb ? ftrace->buffer_size_kb : (uint32_t)DEFAULT_BUFFER_KB);
	if (events.text.size)
		kes_buf_printf(out, " trace_event=%s", kes_buf_text(&events.text));
	KES_TRY(add_tracer(ftrace, out, err));
	// Driver probes have no events. These make drivers/base/dd.c log each one.
	if (names_boot_category(ftrace))
		kes_buf_add_text(out, " initcall_debug dd.dyndbg=+p");
	if (names_boot_category(ftrace) || config->logs)
		kes_buf_add_text(out, " log_buf_len=1M");
	return kes_buf_check(out, err);
}
