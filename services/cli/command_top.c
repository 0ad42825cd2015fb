/* `kestrace top`. */
#include "analysis/live/intervals.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/quantity.h"
#include "cli/record/live.h"
#include "cli/record/record_export.h"
#include "cli/record/record_request.h"
#include "cli/top/interactive.h"
#include "cli/top/pages.h"
#include "cli/top/terminal.h"
#include "render/summary/tables.h"

enum flag {
	INTERVAL,
	SINCE_START,
	TOP,
	JSON,
	OUTPUT,
};

enum {
	TOP_ROWS = 10
};

static const struct kes_flag flags[] = {
	{ INTERVAL, 0, "interval", "TIME", "between screens, in the device's time (default 1s)" },
	{ SINCE_START, 0, "since-start", NULL, "sum up all since the start, in place of the last interval" },
	{ TOP, 0, "top", "N", "rows in each table (default 10)" },
	{ JSON, 0, "json", NULL, "write each screen as a line of JSON, as `summary --json` does" },
	{ OUTPUT, 'o', "output", "FILE", "keep the capture, or any file that `export` writes" },
	{ 0 },
};

struct top {
	uint64_t interval_ns;
	int64_t rows;
	bool since_start, json, is_interactive;
	const char *path;

	struct kes_watcher watcher;
	struct kes_intervals *intervals;
	struct kes_interactive *interactive;
	bool has_printed;
};

static void kes_auto_top(struct top *top)
{
	kes_auto_interactive(&top->interactive);
	kes_auto_intervals(&top->intervals);
	kes_auto_live(&top->watcher.live);
}

static int write_summary(void *context, struct kes_summary *summary, int fd, struct kes_error *err)
{
	const struct top *top = context;
	if (top->is_interactive)
		return kes_pages_write(summary, (size_t)top->rows, fd, err);
	KES_AUTO(output) struct kes_output output = { .fd = fd };
	return (top->json ? kes_summary_write_json : kes_summary_write_text)(summary, &output, err);
}

static int on_summaries(void *context, struct kes_str last, struct kes_str all, struct kes_error *err)
{
	struct top *top = context;
	if (top->interactive) {
		kes_interactive_set_pages(top->interactive, last, all);
		return 0;
	}
	const struct kes_str text = top->since_start ? all : last;
	KES_AUTO(output) struct kes_output output = { .fd = STDOUT_FILENO };
	kes_buf_add_text(&output.text, top->has_printed && !top->json && text.size ? "\n" : "");
	kes_buf_add_str(&output.text, text);
	top->has_printed = true;
	return kes_output_flush(&output, err);
}

static int on_open(void *context, struct kes_reader *reader, const char *path, struct kes_error *err)
{
	(void)path;
	struct top *top = context;
	const size_t rows = (size_t)top->rows;
	const struct kes_intervals_options options = {
		.interval_ns = top->interval_ns,
		.top = top->is_interactive ? KES_MAX(rows, KES_PAGE_ROWS) : rows,
		.keeps_all_rows = top->json,
		.wants_last = top->is_interactive || !top->since_start,
		.wants_all = top->is_interactive || top->since_start,
		.wants_only_newest = top->is_interactive,
		.context = top,
		.write = write_summary,
		.on_summaries = on_summaries,
	};
	KES_TRY(kes_intervals_new(reader, &options, &top->intervals, err));
	return top->is_interactive ? kes_interactive_open(top->since_start, &top->interactive, err) : 0;
}

static int read_records(void *context, struct kes_error *err)
{
	const struct top *top = context;
	return kes_intervals_advance(top->intervals, err);
}

static void on_state(void *context, enum kes_session_phase phase, const char *message)
{
	struct top *top = context;
	if (top->interactive && phase >= KES_PHASE_ENDED)
		kes_interactive_close(KES_TAKE(top->interactive));
	else if (top->interactive)
		kes_interactive_set_state(top->interactive, phase, message);
}

static int take_flag(struct top *top, const struct kes_argument *argument, struct kes_error *err)
{
	top->since_start |= argument->id == SINCE_START;
	top->json |= argument->id == JSON;
	top->path = argument->id == OUTPUT ? argument->value : top->path;
	if (argument->id == TOP)
		return kes_parse_integer(argument, 1, 100000, &top->rows, err);
	if (argument->id != INTERVAL)
		return 0;
	KES_TRY(kes_parse_duration_ns(argument, &top->interval_ns, err));
	return top->interval_ns < 100 * KES_NS_PER_MS || top->interval_ns > 60 * KES_NS_PER_S
		       ? kes_fail(err, KES_WRONG_USAGE,
				  "--interval takes a time from 100ms to 1m, not \"%s\"", argument->value)
		       : 0;
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(record_request) struct kes_record_request request = kes_record_request();
	KES_AUTO(top) struct top top = { .interval_ns = KES_NS_PER_S, .rows = TOP_ROWS };
	struct kes_argument argument;
	int result;
	while ((result = kes_record_request_read(&request, arguments, &argument, err)) > 0)
		KES_TRY(take_flag(&top, &argument, err));
	KES_TRY(result);
	top.is_interactive = !top.json && kes_terminal_is_present();
	top.watcher = (struct kes_watcher){ .context = &top,
					    .uses_output = true,
					    .wants_every_call = true,
					    .on_open = on_open,
					    .read = read_records,
					    .on_state = on_state };
	struct kes_recording_plan plan = { .path = top.path,
					   .watcher = &top.watcher,
					   .keeps_no_capture = !top.path,
					   .debug = &request.debug };
	KES_TRY(kes_record_check_output(&plan, err));
	request.draft.samples_by_default = kes_record_wants_profile(&plan);
	request.draft.counts_by_default = true;
	KES_TRY(kes_record_request_finish_live(&request, "top", plan.path, err));
	KES_TRY(kes_record_request_plan(&request, true, err));
	plan.target = request.target;
	plan.config = request.config;
	return kes_record_as_named(&plan, err);
}

const struct kes_command kes_command_top = {
	"top",
	"the tables of `summary`, live, in a terminal",
	{ "kestrace top TARGET [OPTION...] [-- COMMAND...]",
	  "Shows the summary of each second while it records. Press ? for the keys. Without a terminal, it\n"
	  "prints one screen after another. It takes the options of `record`, and its default has --stats "
	  "too.\n"
	  "TARGET is ssh://[USER@]HOST[:PORT], tcp://HOST[:PORT], unix:PATH or exec:COMMAND.",
	  { flags, KES_RECORD_FLAG_TABLES },
	  "  kestrace top ssh://root@board\n"
	  "  kestrace top ssh://root@board --cpu --debug-dir build\n"
	  "  kestrace top ssh://root@board --off-cpu --interval 5s -o run.kes\n"
	  "  kestrace top ssh://root@board -d 1m --json | jq -c '.tasks[0]'\n" },
	run,
};
