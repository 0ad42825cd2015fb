/* The commands that read a file: report, info and symbolize. */
#include <inttypes.h>

#include "base/file.h"
#include "collector/command.h"
#include "collector/debug_flags.h"
#include "collector/notes.h"
#include "collector/quantity.h"
#include "trace/open.h"
#include "views/info.h"
#include "views/report.h"
#include "views/symbolize.h"

enum flag {
	JSON,
	OUTPUT,
	EVENT,
	PID,
	COMM,
	ON_CPUS,
	FROM,
	TO,
	SLOWER_THAN
};

static const struct kes_flag json_flags[] = {
	{ JSON, 0, "json", NULL, "write JSON" },
	{ 0 },
};

static const struct kes_flag symbolize_flags[] = {
	{ OUTPUT, 'o', "output", "FILE", "the copy" },
	{ 0 },
};

static const struct kes_flag report_flags[] = {
	{ 0, 0, NULL, NULL, "Show only" },
	{ EVENT, 'e', "event", "EVENT", "these events, named as for `record`; may be repeated" },
	{ PID, 0, "pid", "PID", "these threads or processes; may be repeated" },
	{ COMM, 0, "comm", "NAME", "tasks of this name or glob; may be repeated" },
	{ ON_CPUS, 0, "on-cpus", "LIST", "these CPUs, such as 0-1,3" },
	{ FROM, 0, "from", "SECONDS", "from this timestamp on, as the report prints it" },
	{ TO, 0, "to", "SECONDS", "up to this timestamp" },
	{ SLOWER_THAN, 0, "slower-than", "TIME",
	  "of --latency's calls, those that take this long; 0 for all" },
	{ 0 },
};

struct view {
	const char *path;
	const char *output_path;
	struct kes_debug_files debug;
	bool json;
	bool has_threshold;
	uint64_t slower_than_ns;
	struct kes_event_filter filter;
	struct kes_trace *trace;
	struct kes_output output;
};

static void kes_auto_view(struct view *view)
{
	kes_auto_event_filter(&view->filter);
	kes_auto_debug_files(&view->debug);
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
	if (argument->id >= KES_DEBUG_FLAGS_FROM)
		return kes_debug_flags_take(&view->debug, argument, err);
	switch (argument->id) {
	case JSON:
		view->json = true;
		return 0;
	case OUTPUT:
		view->output_path = argument->value;
		return 0;
	case EVENT:
	case COMM:
		return kes_strings_add(argument->id == EVENT ? &filter->events : &filter->comms,
				       argument->value)
			       ? 0
			       : kes_fail_memory(err);
	case SLOWER_THAN:
		view->has_threshold = true;
		return kes_parse_duration_ns(argument, &view->slower_than_ns, err);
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

static int open_view(struct kes_arguments *arguments, struct view *view, struct kes_error *err)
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
	KES_TRY(kes_trace_open(view->path, KES_OPEN_EVENTS, &view->trace, err));
	return kes_debug_flags_apply(&view->debug, view->trace, err);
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
	KES_TRY(open_view(arguments, &view, err));
	KES_TRY(kes_event_filter_check(&view.filter, view.trace, err));

	widen_times(&view.filter, view.trace);
	view.trace->calls.overrides_threshold = view.has_threshold;
	view.trace->calls.slower_than_ns = view.slower_than_ns;
	KES_AUTO(report)
	struct kes_report report = {
		.trace = view.trace, .output = &view.output, .filter = &view.filter, .json = view.json
	};
	const int result = kes_report_events(&report, err);
	kes_tell_calls(view.trace);
	if (result == 0 && view.trace->events && !report.shown &&
	    view.trace->calls.paired == view.trace->calls.shown)
		kes_tell("warning: the filters match none of its %" PRIu64
			 " events, whose timestamps run from %.6f to %.6f",
			 view.trace->events, (double)view.trace->first_time / 1e9,
			 (double)view.trace->last_time / 1e9);
	kes_tell_losses(view.trace);
	return kes_tell_outcome(view.trace, result);
}

static int run_info(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct view view = { 0 };
	KES_TRY(open_view(arguments, &view, err));
	return kes_tell_outcome(view.trace, kes_view_info(view.trace, view.json, &view.output, err));
}

static int run_symbolize(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct view view = { 0 };
	KES_TRY(open_view(arguments, &view, err));
	if (!view.output_path)
		return kes_fail(err, KES_WRONG_USAGE, "name the copy with -o OUT.kes");
	if (kes_file_is_same(view.path, view.output_path))
		return kes_fail(err, KES_WRONG_USAGE, "-o %s would overwrite the capture; name another file",
				view.output_path);
	struct kes_symbolize_counts counts;
	KES_TRY(kes_view_symbolize(view.trace, view.output_path, &counts, err));
	if (counts.lacking[0])
		kes_tell("warning: some addresses have no source line. The first: %s", counts.lacking);
	kes_tell("wrote %s: %zu addresses, %zu of them with source lines", view.output_path, counts.named,
		 counts.with_frames);
	kes_tell("read it with: kestrace report %s", view.output_path);
	return kes_tell_outcome(view.trace, 0);
}

#define FILE_HELP "FILE is a capture or a trace-cmd trace.dat, plain or compressed; - is standard input."

const struct kes_command kes_command_report = {
	"report",
	"print the events of a capture or a trace.dat",
	{ "kestrace report FILE [OPTION...]",
	  "Prints a line for each event, in order of time, laid out as the kernel's own `trace` "
	  "file.\n" FILE_HELP,
	  { json_flags, report_flags, kes_debug_flags },
	  "  kestrace report run.kes | less\n"
	  "  kestrace report run.kes --vmlinux vmlinux --debug-dir modules\n"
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

const struct kes_command kes_command_symbolize = {
	"symbolize",
	"store names and source lines in a capture",
	{ "kestrace symbolize FILE -o OUT.kes [OPTION...]",
	  "Copies a capture, and adds what the debug files say of every address in its events. Anyone can "
	  "then\n"
	  "read the copy without those files, and sees the same.",
	  { symbolize_flags, kes_debug_flags },
	  "  kestrace symbolize run.kes -o shared.kes --vmlinux vmlinux --debug-dir modules\n" },
	run_symbolize,
};
