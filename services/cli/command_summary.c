/* The command line of `kestrace summary`. */
#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/weight_flags.h"
#include "render/compare/limits_text.h"
#include "render/export/weights.h"
#include "render/summary/function.h"
#include "render/summary/tables.h"
#include "render/summary/task_json.h"
#include "render/summary/task_text.h"

enum {
	TOP_ROWS = 5,
	TOP_INTERVALS = 3,
};

static const struct kes_flag flags[] = {
	{ KES_VIEW_TASK, 0, "task", "TASK",
	  "why this name, glob or pid was late: its worst intervals, in full" },
	{ KES_VIEW_FUNCTION, 0, "function", "NAME",
	  "the source of this function or glob, with each line's share" },
	{ KES_VIEW_TOP, 0, "top", "N",
	  "rows in each table or functions (default 5), or intervals with --task (default 3)" },
	{ KES_VIEW_LIMIT, 0, "fail-if", "BUDGET",
	  "status 4 if 'late:TASK>500us' or 'TABLE.COLUMN[:ROW]>VALUE'; may be repeated" },
	{ KES_VIEW_MARKDOWN, 0, "markdown", NULL, "write Markdown, for a merge request" },
	{ 0 },
};

struct limits {
	KES_VEC(struct kes_limit) all;
};

static void kes_auto_limits(struct limits *limits)
{
	KES_VEC_FREE(&limits->all);
}

static int parse_limits(const struct kes_view *view, struct limits *out, struct kes_error *err)
{
	if (view->markdown && (view->json || view->has_task || view->function))
		return kes_fail(err, KES_WRONG_USAGE,
				"--markdown goes with neither --json, --task nor --function");
	for (size_t i = 0; i < view->limits.count; i++) {
		struct kes_limit limit;
		if (kes_limit_parse(view->limits.at[i], &limit, err) < 0) {
			kes_error_prepend(err, "--fail-if %.60s", view->limits.at[i]);
			return kes_wrong_usage(err);
		}
		if (view->function || (view->has_task && kes_limit_needs_summary(&limit)))
			return kes_fail(
				err, KES_WRONG_USAGE, "--fail-if judges the plain summary; leave out %s",
				view->function ? "--function" : "--task, and name the task as the row");
		if (!KES_VEC_PUSH(&out->all, limit))
			return kes_fail_memory(err);
	}
	return 0;
}

static int check_limits(struct limits *limits, const struct kes_view *view, const struct kes_summary *summary,
			struct kes_error *err)
{
	for (size_t i = 0; i < limits->all.count; i++)
		if (kes_limit_check(&limits->all.at[i], view->capture, &view->filter, summary, err) < 0)
			return kes_wrap(err, "%s: --fail-if %.60s", view->path, limits->all.at[i].text);
	return 0;
}

/* Returns the exit status, given @status so far. */
static int tell_limits(const struct limits *limits, const struct kes_reader *reader, int status)
{
	kes_tell_losses(reader);
	for (size_t i = 0; i < limits->all.count; i++) {
		const struct kes_limit *limit = &limits->all.at[i];
		KES_AUTO(buf) struct kes_buf finding = { 0 };
		kes_limit_add_finding(limit, &finding);
		kes_tell("%s %s: %s", limit->broken ? "FAILED" : "passed", limit->text,
			 kes_buf_text(&finding));
		status = limit->broken && status == KES_EXIT_DONE ? KES_EXIT_COMMAND_FAILED : status;
	}
	return status;
}

static int summarize(struct kes_view *view, struct limits *limits, bool *has_switches, struct kes_error *err)
{
	const struct kes_summary_options options = { .filter = &view->filter,
						     .top = view->top ? (size_t)view->top : TOP_ROWS,
						     .keeps_all_rows = view->json || limits->all.count };
	KES_AUTO(summary) struct kes_summary summary = { 0 };
	const int result = kes_summarize(view->reader, &options, &summary, err);
	kes_progress_end(&view->progress);
	if (result < 0)
		return kes_wrap(err, "%s", view->path);
	*has_switches = kes_timeline_has_switches(summary.timeline);
	KES_TRY(check_limits(limits, view, &summary, err));
	for (size_t i = 0; options.keeps_all_rows && !view->json && i < summary.tables.count; i++)
		KES_TRY(kes_table_keep_top(summary.tables.at[i], options.top, err));
	if (view->markdown)
		return kes_summary_write_markdown(&summary, limits->all.at, limits->all.count, &view->output,
						  err);
	return (view->json ? kes_summary_write_json : kes_summary_write_text)(&summary, &view->output, err);
}

static int summarize_tasks(struct kes_view *view, struct limits *limits, struct kes_error *err)
{
	const struct kes_summary_options options = { .filter = &view->filter,
						     .top = view->top ? (size_t)view->top : TOP_INTERVALS,
						     .keeps_all_rows = view->json };
	KES_AUTO(task_summary) struct kes_task_summary summary = { 0 };
	const int result = kes_summarize_tasks(view->reader, &options, &summary, err);
	kes_progress_end(&view->progress);
	if (result < 0)
		return kes_wrap(err, "%s", view->path);
	KES_TRY(check_limits(limits, view, NULL, err));
	return (view->json ? kes_task_summary_write_json : kes_task_summary_write_text)(&summary,
											&view->output, err);
}

static int summarize_function(struct kes_view *view, struct kes_error *err)
{
	KES_AUTO(export)
	struct kes_export job = { .filter = &view->filter, .output = &view->output };
	KES_TRY(kes_weight_flags_parse(view, &job.weight, err));
	KES_TRY(kes_view_open(view, &view->debug, err));
	kes_view_show_progress(view);
	job.capture = view->capture;
	job.reading = view->reading;
	int result = kes_export_read_profile(&job, err);
	kes_progress_end(&view->progress);
	const size_t usual_top = view->json ? SIZE_MAX : TOP_ROWS;
	const struct kes_function_summary_options options = { view->function,
							      view->top ? (size_t)view->top : usual_top,
							      view->json };
	if (result >= 0)
		result = kes_function_summary_write(&job, &options, err);
	if (result < 0)
		result = kes_wrap(err, "%s", view->path);
	return job.reader ? kes_tell_outcome(kes_reader_problems(job.reader), result) : result;
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	KES_TRY(kes_view_read_arguments(&view, arguments, err));
	KES_AUTO(limits) struct limits limits = { 0 };
	KES_TRY(parse_limits(&view, &limits, err));
	if (view.function && view.has_task)
		return kes_fail(err, KES_WRONG_USAGE,
				"with --function, choose tasks by --comm or --pid, not --task");
	if (view.function)
		return summarize_function(&view, err);
	if (view.weight)
		return kes_fail(err, KES_WRONG_USAGE, "--weight goes with --function");
	if (view.has_task && view.filter.has_cpus)
		return kes_fail(err, KES_WRONG_USAGE,
				"--task follows a task across all CPUs; leave out --on-cpus");
	KES_TRY(kes_view_open(&view, &view.debug, err));
	kes_view_show_progress(&view);
	// The tables count every call of a latency probe, whatever its --slower-than was.
	view.reading.overrides_threshold = !view.has_task;
	KES_TRY(kes_timeline_open_reader(view.capture, &view.filter, view.reading, &view.reader, err));
	bool has_switches = false;
	int result = view.has_task ? summarize_tasks(&view, &limits, err)
				   : summarize(&view, &limits, &has_switches, err);
	result = kes_tell_outcome(kes_reader_problems(view.reader), result);
	if (result >= 0 && limits.all.count)
		return tell_limits(&limits, view.reader, result);
	if (result >= 0 && !view.json && has_switches)
		kes_tell_command("for why a task was late: kestrace summary ", view.path, " --task NAME");
	if (result >= 0 && !view.json && has_switches && kes_capture_facts(view.capture)->command.pid)
		kes_tell_command("for what held the command up: kestrace path ", view.path, "");
	return result;
}

const struct kes_command kes_command_summary = {
	"summary",
	"one screen: load, tasks, latencies, interrupts and hot functions",
	{ "kestrace summary FILE [OPTION...]",
	  "Sums up whatever a file holds. With --task, it tells why a task missed its "
	  "deadline.\n" KES_FILE_HELP,
	  { flags, kes_weight_flags, kes_json_flags, kes_filter_flags, kes_debug_flags },
	  "  kestrace summary run.kes\n"
	  "  kestrace summary run.kes --task control_loop\n"
	  "  kestrace summary run.kes --function decode_frame --debug-dir build\n"
	  "  kestrace summary run.kes --from 12.5 --to 12.6 --top 20\n"
	  "  kestrace summary run.kes --fail-if 'late:control_loop>500us' --fail-if 'heap.live_bytes>4MiB'\n"
	  "  kestrace summary run.kes --json | jq '.wakeups[0]'\n" },
	run,
};
