/* The command line of `kestrace report`. */
#include <inttypes.h>
#include <sys/stat.h>

#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/view.h"
#include "render/report/report.h"
#include "render/session_facts.h"

static const struct kes_flag flags[] = {
	{ KES_VIEW_EVENT, 'e', "event", "EVENT", "these events, named as for `record`; may be repeated" },
	{ KES_VIEW_SLOWER_THAN, 0, "slower-than", "TIME",
	  "of --latency's calls, those that take this long; 0 for all" },
	{ 0 },
};

/* The reader's totals are of what it did not seek past, so a reader of its own counts the whole file. */
static int tell_none_shown(const struct kes_view *view, struct kes_error *err)
{
	struct kes_totals totals = kes_reader_totals(view->reader);
	if (totals.calls != totals.slow_calls)
		return 0;
	if (view->filter.from || view->filter.to != UINT64_MAX)
		KES_TRY(kes_capture_totals(view->capture, &totals, err));
	KES_AUTO(buf) struct kes_buf times = { 0 };
	if (kes_capture_facts(view->capture)->clock_counts_ticks)
		kes_buf_printf(&times, "%" PRIu64 " to %" PRIu64, totals.first_time, totals.last_time);
	else
		kes_buf_printf(&times, "%.6f to %.6f", (double)totals.first_time / 1e9,
			       (double)totals.last_time / 1e9);
	if (totals.events)
		kes_tell("warning: the filters match none of its %" PRIu64
			 " events, whose timestamps run from %s",
			 totals.events, kes_buf_text(&times));
	return 0;
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	KES_TRY(kes_view_read_arguments(&view, arguments, err));
	KES_TRY(kes_view_open(&view, &view.debug, err));
	KES_TRY(kes_filter_check(&view.filter, kes_capture_kinds(view.capture), err));
	// A report that goes to a terminal or a pager is its own sign of progress.
	struct stat output;
	if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
		kes_view_show_progress(&view);
	view.reading.from = view.filter.from;
	view.reading.to = view.filter.to;
	KES_TRY(kes_reader_open(view.capture, &view.reading, &view.reader, err));

	KES_AUTO(report) struct kes_report *report = NULL;
	KES_TRY(kes_report_new(view.reader,
			       &(struct kes_report_options){ &view.output, &view.filter, view.json }, &report,
			       err));
	int result = kes_report_print(report, err);
	kes_progress_end(&view.progress);
	kes_tell_calls(view.reader);
	if (result == 0 && !kes_report_has_shown(report))
		result = tell_none_shown(&view, err);
	kes_tell_losses(view.reader);
	return kes_tell_outcome(kes_reader_problems(view.reader), result);
}

const struct kes_command kes_command_report = {
	"report",
	"print the events of a capture or a trace.dat",
	{ "kestrace report FILE [OPTION...]",
	  "Prints a line for each event, in order of time, laid out as the kernel's own `trace` "
	  "file.\n" KES_FILE_HELP,
	  { kes_json_flags, kes_filter_flags, flags, kes_debug_flags },
	  "  kestrace report run.kes | less\n"
	  "  kestrace report run.kes --vmlinux vmlinux --debug-dir modules\n"
	  "  kestrace report run.kes -e sched_switch --comm 'irq/*' --from 12.5 --to 12.6\n"
	  "  kestrace report run.kes --json | jq -r 'select(.event == \"irq_handler_entry\") | "
	  ".fields.name'\n" },
	run,
};
