/* The commands that read a file: report, info and symbols. */
#include <inttypes.h>

#include "collector/command.h"
#include "collector/notes.h"
#include "collector/quantity.h"
#include "trace/open.h"
#include "views/info.h"
#include "views/report.h"
#include "views/symbols.h"

enum flag {
	JSON,
	KALLSYMS,
	EVENT,
	PID,
	COMM,
	ON_CPUS,
	FROM,
	TO
};

static const struct kes_flag json_flags[] = {
	{ JSON, 0, "json", NULL, "write JSON" },
	{ 0 },
};

static const struct kes_flag report_flags[] = {
	{ KALLSYMS, 0, "kallsyms", "FILE", "name addresses from this dump, taken during the same boot" },
	{ 0, 0, NULL, NULL, "Show only" },
	{ EVENT, 'e', "event", "EVENT", "these events, named as for `record`; may be repeated" },
	{ PID, 0, "pid", "PID", "these threads or processes; may be repeated" },
	{ COMM, 0, "comm", "NAME", "tasks of this name or glob; may be repeated" },
	{ ON_CPUS, 0, "on-cpus", "LIST", "these CPUs, such as 0-1,3" },
	{ FROM, 0, "from", "SECONDS", "from this timestamp on, as the report prints it" },
	{ TO, 0, "to", "SECONDS", "up to this timestamp" },
	{ 0 },
};

struct view {
	const char *path;
	const char *kallsyms;
	bool json;
	struct kes_event_filter filter;
	struct kes_trace *trace;
	struct kes_output output;
};

static void kes_auto_view(struct view *view)
{
	kes_auto_event_filter(&view->filter);
	kes_auto_trace(&view->trace);
	kes_auto_output(&view->output);
}

static int add_pids(struct kes_event_filter *filter, const struct kes_argument *argument,
		    struct kes_error *err)
{
	struct kes_pids pids = { 0 };
	int result = kes_parse_pids(argument, &pids, err);
	for (size_t i = 0; result == 0 && i < pids.count; i++)
		result = KES_VEC_PUSH(&filter->pids, pids.at[i]) ? 0 : kes_fail_memory(err);
	KES_VEC_FREE(&pids);
	return result;
}

static int take_argument(struct view *view, const struct kes_argument *argument, struct kes_error *err)
{
	struct kes_event_filter *filter = &view->filter;
	switch (argument->id) {
	case JSON:
		view->json = true;
		return 0;
	case KALLSYMS:
		view->kallsyms = argument->value;
		return 0;
	case EVENT:
	case COMM:
		return kes_strings_add(argument->id == EVENT ? &filter->events : &filter->comms,
				       argument->value)
			       ? 0
			       : kes_fail_memory(err);
	case PID:
		return add_pids(filter, argument, err);
	case ON_CPUS:
		filter->has_cpus = true;
		return kes_cpu_list_parse(argument->value, &filter->cpus, err) < 0 ? kes_wrong_usage(err) : 0;
	case FROM:
	case TO:
		return kes_parse_duration_ns(argument, argument->id == FROM ? &filter->from : &filter->to,
					     err);
	default:
		if (view->path)
			return kes_fail(err, KES_WRONG_USAGE, "name one file, not both \"%s\" and \"%s\"",
					view->path, argument->value);
		view->path = argument->value;
		return 0;
	}
}

static int open_view(struct kes_arguments *arguments, enum kes_open_purpose purpose, struct view *view,
		     struct kes_error *err)
{
	view->filter = KES_EVENT_FILTER_INIT;
	view->output.fd = STDOUT_FILENO;
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0)
		KES_TRY(take_argument(view, &argument, err));
	KES_TRY(result);
	if (!view->path)
		return kes_fail(err, KES_WRONG_USAGE, "name the file to read");
	if (view->filter.from > view->filter.to)
		return kes_fail(err, KES_WRONG_USAGE, "--from is after --to");
	return kes_trace_open(view->path, purpose, &view->trace, err);
}

static int finish(const struct view *view, int result)
{
	kes_tell_notes("warning", &view->trace->warnings, &(size_t){ 0 });
	kes_tell_notes("incomplete", &view->trace->damage, &(size_t){ 0 });
	return result < 0 ? result : view->trace->damage.count ? KES_EXIT_PARTIAL : KES_EXIT_DONE;
}

static int replace_symbols(struct view *view, struct kes_error *err)
{
	KES_AUTO(trace) struct kes_trace *other = NULL;
	KES_TRY(kes_trace_open(view->kallsyms, KES_OPEN_SYMBOLS, &other, err));
	kes_tell_notes(view->kallsyms, &other->warnings, &(size_t){ 0 });
	const struct kes_kernel_symbols own = view->trace->symbols;
	view->trace->symbols = other->symbols;
	other->symbols = own;
	return 0;
}

/* A timestamp is printed to the microsecond, so one that was copied stands for all that round to it. */
static void widen_times(struct kes_event_filter *filter, const struct kes_trace *trace)
{
	if (trace->clock_counts_ticks) {
		filter->from /= 1000000000;
		filter->to = filter->to == UINT64_MAX ? UINT64_MAX : filter->to / 1000000000;
		return;
	}
	if (filter->from && filter->from % 1000 == 0)
		filter->from -= 500;
	if (filter->to % 1000 == 0 && filter->to < UINT64_MAX - 499)
		filter->to += 499;
}

static int run_report(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct view view = { 0 };
	KES_TRY(open_view(arguments, KES_OPEN_EVENTS, &view, err));
	KES_TRY(kes_event_filter_check(&view.filter, view.trace, err));
	if (view.kallsyms)
		KES_TRY(replace_symbols(&view, err));
	widen_times(&view.filter, view.trace);
	KES_AUTO(report)
	struct kes_report report = {
		.trace = view.trace, .output = &view.output, .filter = &view.filter, .json = view.json
	};
	const int result = kes_report_events(&report, err);
	if (result == 0 && view.trace->events && !report.shown)
		kes_tell("warning: the filters match none of its %" PRIu64
			 " events, whose timestamps run from %.6f to %.6f",
			 view.trace->events, (double)view.trace->first_time / 1e9,
			 (double)view.trace->last_time / 1e9);
	kes_tell_losses(view.trace);
	return finish(&view, result);
}

static int run_info(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct view view = { 0 };
	KES_TRY(open_view(arguments, KES_OPEN_EVENTS, &view, err));
	return finish(&view, kes_view_info(view.trace, view.json, &view.output, err));
}

static int run_symbols(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct view view = { 0 };
	KES_TRY(open_view(arguments, KES_OPEN_SYMBOLS, &view, err));
	return finish(&view, kes_view_symbols(view.trace, view.json, &view.output, err));
}

#define FILE_HELP "FILE is a capture or a trace-cmd trace.dat, plain or compressed; - is standard input."

const struct kes_command kes_command_report = {
	"report",
	"print the events of a capture or a trace.dat",
	{ "kestrace report FILE [OPTION...]",
	  "Prints a line for each event, in order of time, laid out as the kernel's own `trace` "
	  "file.\n" FILE_HELP,
	  { json_flags, report_flags },
	  "  kestrace report run.kes | less\n"
	  "  kestrace report run.kes -e sched_switch --comm 'irq/*' --from 12.5 --to 12.6\n"
	  "  kestrace report run.kes --json | jq -r 'select(.event == \"irq_handler_entry\") | "
	  ".fields.name'\n" },
	run_report,
};

const struct kes_command kes_command_info = {
	"info",
	"a file's device, config, duration, counts, losses and damage",
	{ "kestrace info FILE [--json]",
	  "Reads a whole file, and says what it holds and what it lacks.\n" FILE_HELP,
	  { json_flags },
	  "  kestrace info run.kes\n"
	  "  kestrace info run.kes --json | jq .lost\n" },
	run_info,
};

const struct kes_command kes_command_symbols = {
	"symbols",
	"the kernel's valid text symbols, sorted",
	{ "kestrace symbols SOURCE [--json]",
	  "Prints the functions of a kernel and its modules, by address, in the layout of /proc/kallsyms.\n"
	  "SOURCE is a capture, a trace.dat, or a kallsyms or System.map text; plain, gzip, xz or zstd;\n"
	  "- is standard input.",
	  { json_flags },
	  "  kestrace symbols run.kes | grep vfs_read\n"
	  "  ssh root@board cat /proc/kallsyms | kestrace symbols - --json\n" },
	run_symbols,
};
