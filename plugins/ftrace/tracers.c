#include "ftrace/tracers.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "ftrace/buffers.h"
#include "ftrace/events/filter.h"
#include "ftrace/function_globs.h"
#include "ftrace/other_users.h"

#define GRAPH_CLAIM "ftrace-function-graph"

enum {
	// A kernel that has no full globs drops any further matches without an error.
	OLD_GRAPH_FUNCTIONS_MAX = 32
};

/* The kernel reads more than names from these files: "foo:traceoff" is a command, "12" an index. */
int kes_tracer_check_function(const char *name, bool takes_module, struct kes_error *err)
{
	struct kes_str rest = kes_str_of(name), module = { "", 0 };
	if (takes_module && kes_str_find(rest, ":mod:", &module))
		rest.size -= module.size + strlen(":mod:");
	bool valid = (rest.size || module.size) && !kes_is_digit(name[0]) && strlen(name) < 256;
	for (size_t i = 0; i < rest.size + module.size; i++) {
		const char *c = i < rest.size ? &rest.at[i] : &module.at[i - rest.size];
		valid = valid && (kes_is_word(*c) || strchr(".$*?[]-", *c));
	}
	return valid ? 0
		     : kes_fail(err, -EINVAL, "\"%.128s\" is not a function's name or glob%s", name,
				takes_module ? ", nor GLOB:mod:MODULE" : "");
}

static int no_match(const char *name, struct kes_error *err)
{
	return kes_fail(
		err, -ENOENT,
		"no traceable function matches \"%s\": it may be inlined, marked notrace, or in a module "
		"that is not loaded",
		name);
}

/* Adds @name to @out; or each function that it matches, if the kernel would not find exactly those. */
static int expand(const struct kes_ftrace *ftrace, const char *name, bool is_for_graph,
		  struct kes_strings *out, struct kes_error *err)
{
	if (kes_abilities_have(ftrace->abilities, KES_ABILITY_GLOBS) ||
	    (is_for_graph ? !kes_filter_is_glob(name) : kes_function_globs_is_simple(name)))
		return kes_strings_add(out, name) ? 0 : kes_fail_memory(err);
	KES_AUTO(buf) struct kes_buf available = { 0 };
	KES_TRY(kes_tracefs_read(kes_ftrace_top(ftrace), "available_filter_functions", &available, err));
	const size_t before = out->count;
	if (!kes_function_globs_expand(name, kes_buf_str(&available), out))
		return kes_fail_memory(err);
	if (is_for_graph && out->count > OLD_GRAPH_FUNCTIONS_MAX)
		return kes_fail(
			err, -E2BIG,
			"this kernel's function_graph takes at most %d functions, and \"%s\" makes them %zu; "
			"name fewer, or use Linux 4.11 or later",
			OLD_GRAPH_FUNCTIONS_MAX, name, out->count);
	return out->count > before ? 0 : no_match(name, err);
}

static int add_functions(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
			 const char *file, char *const *names, size_t count, struct kes_error *err)
{
	const bool is_for_graph = strstr(file, "graph") != NULL;
	KES_AUTO(strings) struct kes_strings expanded = { 0 };
	for (size_t i = 0; i < count; i++) {
		KES_TRY(kes_tracer_check_function(names[i], !is_for_graph, err));
		KES_TRY(expand(ftrace, names[i], is_for_graph, &expanded, err));
	}
	if (count)
		KES_TRY(kes_ftrace_set(ftrace, buffer, file, "", err));
	for (size_t i = 0; i < expanded.count; i++) {
		// Without the newline, the name takes effect at close(), and its error is lost.
		KES_AUTO(buf) struct kes_buf line = { 0 };
		kes_buf_printf(&line, "%s\n", expanded.at[i]);
		const int result = kes_tracefs_append(&buffer->folder, file, kes_buf_text(&line), err);
		KES_TRY(result == -EINVAL ? no_match(expanded.at[i], err) : result);
	}
	return 0;
}

int kes_tracer_check_scope(const Kestrace__FtraceConfig__Tracer *tracer, const char *name,
			   struct kes_error *err)
{
	if (!tracer->n_functions && !tracer->all_functions)
		return kes_fail(err, -EINVAL,
				"%s names no functions: give some, with --graph or --function. Tracing them "
				"all can stall a board: if that is "
				"meant, add --all-functions (all_functions: true)",
				name);
	for (size_t i = 0; i < tracer->n_functions && !tracer->all_functions; i++)
		if (strspn(tracer->functions[i], "*?") == strlen(tracer->functions[i]) &&
		    strchr(tracer->functions[i], '*'))
			return kes_fail(err, -EINVAL,
					"\"%s\" is every function, which can stall a board: if that is "
					"meant, add --all-functions (all_functions: true)",
					tracer->functions[i]);
	return 0;
}

static int check_kernel(struct kes_abilities *abilities, enum kes_ability tracer, const char *name,
			struct kes_error *err)
{
	if (!kes_abilities_have(abilities, tracer) ||
	    !kes_abilities_have(abilities, KES_ABILITY_FUNCTION_FILTER))
		return kes_fail(
			err, -ENOTSUP, "this kernel cannot filter a %s tracer; build it with %s and %s", name,
			kes_ability_options(tracer), kes_ability_options(KES_ABILITY_FUNCTION_FILTER));
	if (!kes_abilities_have(abilities, KES_ABILITY_FTRACE_ENABLED))
		return kes_fail(err, -EPERM,
				"function tracing is switched off; run `sysctl kernel.ftrace_enabled=1` on "
				"the device");
	return 0;
}

static bool function_needs_top(const struct kes_ftrace *ftrace)
{
	const bool chooses_tasks = kes_ftrace_chooses_pids(ftrace) || ftrace->config->n_comms;
	return !kes_abilities_have(ftrace->abilities, chooses_tasks ? KES_ABILITY_FUNCTION_PIDS_IN_INSTANCE
								    : KES_ABILITY_FUNCTIONS_IN_INSTANCE);
}

static int prepare_function(struct kes_ftrace *ftrace, const Kestrace__FtraceConfig__Tracer *tracer,
			    const struct kes_ftrace_buffer **out, struct kes_error *err)
{
	KES_TRY(kes_tracer_check_scope(tracer, "function", err));
	KES_TRY(check_kernel(ftrace->abilities, KES_ABILITY_FUNCTION_TRACER, "function", err));
	if (tracer->depth)
		return kes_fail(err, -EINVAL, "depth is for function_graph alone");
	const bool needs_top = ftrace->instance_is_top || function_needs_top(ftrace);
	if (needs_top && (kes_ftrace_top_lists_are_free(kes_ftrace_top(ftrace), err) < 0 ||
			  kes_ftrace_claim_top(ftrace, err) < 0))
		return kes_wrap(err, "the function tracer needs the top-level buffer on this kernel");
	const struct kes_ftrace_buffer *buffer = *out =
		&ftrace->buffers[needs_top && !ftrace->instance_is_top ? KES_BUFFER_TOP
								       : KES_BUFFER_INSTANCE];
	KES_TRY(add_functions(ftrace, buffer, "set_ftrace_filter", tracer->functions, tracer->n_functions,
			      err));
	return add_functions(ftrace, buffer, "set_ftrace_notrace", tracer->exclude, tracer->n_exclude, err);
}

static int prepare_graph(struct kes_ftrace *ftrace, const Kestrace__FtraceConfig__Tracer *tracer,
			 const struct kes_ftrace_buffer **out, struct kes_error *err)
{
	KES_TRY(kes_tracer_check_scope(tracer, "function_graph", err));
	KES_TRY(check_kernel(ftrace->abilities, KES_ABILITY_GRAPH_TRACER, "function_graph", err));
	const struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP],
				       *instance = &ftrace->buffers[KES_BUFFER_INSTANCE];
	const bool needs_top = ftrace->instance_is_top ||
			       !kes_abilities_have(ftrace->abilities, KES_ABILITY_GRAPH_IN_INSTANCE);

	// Its functions and depth are global, even where it can run in an instance.
	if (ftrace->host->claim(ftrace->host, GRAPH_CLAIM, 0) < 0)
		return kes_fail(err, -EBUSY, "function_graph cannot be shared, and " KES_OTHER_SESSION);
	if (kes_ftrace_graph_is_free(&top->folder, needs_top, err) < 0)
		return kes_wrap(err, "function_graph cannot be shared");
	if (needs_top && kes_ftrace_claim_top(ftrace, err) < 0)
		return kes_wrap(err, "function_graph needs the top-level buffer on this kernel");
	*out = needs_top && !ftrace->instance_is_top ? top : instance;

	char depth[16];
	snprintf(depth, sizeof(depth), "%u", tracer->depth);
	KES_TRY(add_functions(ftrace, top, "set_graph_function", tracer->functions, tracer->n_functions,
			      err));
	KES_TRY(add_functions(ftrace, top, "set_graph_notrace", tracer->exclude, tracer->n_exclude, err));
	KES_TRY(kes_ftrace_set(ftrace, top, "max_graph_depth", depth, err));
	if (kes_tracefs_has(&top->folder, "tracing_thresh") &&
	    !kes_tracefs_offers(&top->folder, "tracing_thresh", "0"))
		return kes_fail(err, -EBUSY,
				"%s/tracing_thresh is set, and would hide short calls; write 0 to it",
				top->folder.path);
	return 0;
}

/* Before Linux 6.19 a tracer's options are global, even through an instance's file, so each is put back. */
static int set_arguments(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
			 const char *option, bool is_wanted, struct kes_error *err)
{
	if (!kes_tracefs_has(&buffer->folder, option))
		return is_wanted ? kes_fail(err, -ENOTSUP,
					    "this kernel's tracers cannot record arguments; that takes Linux "
					    "6.15 and "
					    "%s. For one function, use --probe 'FUNC $params'",
					    kes_ability_options(KES_ABILITY_FUNCTION_ARGUMENTS))
				 : 0;
	if (kes_tracefs_offers(&buffer->folder, option, is_wanted ? "1" : "0"))
		return 0;
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/%s", buffer->folder.path, option);
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_WRITE, kes_buf_text(&path), is_wanted ? "0" : "1", err));
	return kes_tracefs_write(&buffer->folder, option, is_wanted ? "1" : "0", err);
}

/* The function through which the present clocksource is read, if the kernel may have made it traceable. */
static const char *clock_reader(void)
{
	static const char *const readers[][2] = {
		{ "arch_sys_counter", "arch_counter_read" },
		{ "riscv_clocksource", "riscv_clocksource_rdtime" },
		{ "MIPS", "c0_hpt_read" },
		{ "GIC", "gic_hpt_read" },
		{ "tod", "read_tod_clock" },
		{ "kvm-clock", "kvm_clock_get_cycles" },
		{ "hpet", "read_hpet" },
		{ "acpi_pm", "acpi_pm_read" },
		{ "jiffies", "jiffies_read" },
	};
	char name[64] = "";
	kes_file_read_line(AT_FDCWD, "/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
			   sizeof(name));
	for (size_t i = 0; i < KES_COUNT(readers); i++)
		if (strcmp(name, readers[i][0]) == 0)
			return readers[i][1];
	// Most timers of small SoCs share these.
	return "clocksource_mmio_read*";
}

/*
 * A trace clock that is one of timekeeping's reads the clocksource for each event. The tracer would record
 * those calls among the real ones. The top-level buffer's set_ftrace_notrace is not ours to change.
 */
static void hide_clock_reads(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
			     const Kestrace__FtraceConfig__Tracer *tracer)
{
	const struct kes_str clock = kes_str_of(ftrace->clock.name);
	if (buffer == &ftrace->buffers[KES_BUFFER_TOP] ||
	    !(kes_str_is(clock, "boot") || kes_str_starts(clock, "mono")))
		return;
	const char *reader = clock_reader();
	bool may_be_traced = ftrace->config->function_graph || !tracer->n_functions;
	for (size_t i = 0; i < tracer->n_functions; i++) {
		if (strcmp(tracer->functions[i], reader) == 0)
			return;
		may_be_traced |= fnmatch(tracer->functions[i], reader, 0) == 0;
	}
	// The kernel refuses a function that it cannot trace, which then needs no hiding.
	char line[64];
	snprintf(line, sizeof(line), "%s\n", reader);
	if (may_be_traced)
		kes_tracefs_append(&buffer->folder, "set_ftrace_notrace", line, &(struct kes_error){ 0 });
}

int kes_tracer_prepare(struct kes_ftrace *ftrace, const struct kes_ftrace_buffer **buffer,
		       struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	*buffer = NULL;
	if (config->function && config->function_graph)
		return kes_fail(err, -EINVAL, "a session takes function or function_graph, not both");
	const Kestrace__FtraceConfig__Tracer *tracer =
		config->function ? config->function : config->function_graph;
	if (!tracer)
		return 0;
	KES_TRY(config->function ? prepare_function(ftrace, tracer, buffer, err)
				 : prepare_graph(ftrace, tracer, buffer, err));
	hide_clock_reads(ftrace, *buffer, tracer);
	return set_arguments(ftrace, *buffer,
			     config->function ? "options/func-args" : "options/funcgraph-args",
			     tracer->arguments, err);
}

int kes_tracer_start(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		     struct kes_error *err)
{
	const char *name = ftrace->config->function ? "function" : "function_graph";
	// A task that enters a --graph function while tracing is off stays marked as inside it.
	KES_TRY(kes_tracefs_write(&buffer->folder, "tracing_on", "1", err));
	KES_TRY(kes_ftrace_set(ftrace, buffer, "current_tracer", name, err));

	// This step is noted last, so it is undone first. Otherwise a tracer in an instance would run on
	// after the global filters are gone. At the top level, someone's open reader can keep the tracer from
	// being changed, so tracing is switched off instead.
	const bool at_top = buffer == &ftrace->buffers[KES_BUFFER_TOP] || ftrace->instance_is_top;
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/%s", buffer->folder.path, at_top ? "tracing_on" : "current_tracer");
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_WRITE, kes_buf_text(&path), at_top ? "0" : "nop", err));

	// Patching every function can take seconds, and only some are traced meanwhile. Clear that part.
	return kes_tracefs_write(&buffer->folder, "trace", "", err);
}
