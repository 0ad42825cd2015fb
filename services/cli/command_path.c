/* The command line of `kestrace path`. */
#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/view.h"
#include "render/summary/path.h"

enum {
	TOP_ROWS = 8
};

static const struct kes_flag flags[] = {
	{ KES_VIEW_TASK, 0, "task", "TASK",
	  "this name, glob or pid (default: the recorded command, or the boot)" },
	{ KES_VIEW_MARKER, 0, "marker", "GLOB", "end a boot's path at the first marker with this text" },
	{ KES_VIEW_FROM, 0, "from", "SECONDS", "from this timestamp on, as the report prints it" },
	{ KES_VIEW_TO, 0, "to", "SECONDS", "up to this timestamp" },
	{ KES_VIEW_TOP, 0, "top", "N", "rows in each table (default 8)" },
	{ 0 },
};

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	KES_TRY(kes_view_read_arguments(&view, arguments, err));
	if (view.marker && view.has_task)
		return kes_fail(err, KES_WRONG_USAGE,
				"a path ends at --task or at --marker; give one of them");
	KES_TRY(kes_view_open(&view, &view.debug, err));
	kes_view_show_progress(&view);
	const struct kes_critical_path_options options = { view.top ? (size_t)view.top : TOP_ROWS,
							   view.json };
	KES_AUTO(path_summary) struct kes_path_summary summary = { 0 };
	int result = kes_summarize_path(view.capture, view.reading, &view.filter, view.marker, options,
					&summary, err);
	kes_progress_end(&view.progress);
	result = result < 0 ? kes_wrap(err, "%s", view.path)
			    : (view.json ? kes_path_summary_write_json
					 : kes_path_summary_write_text)(&summary, &view.output, err);
	return summary.reader ? kes_tell_outcome(kes_reader_problems(summary.reader), result) : result;
}

const struct kes_command kes_command_path = {
	"path",
	"the critical path: what a command or a task was waiting for, step by step",
	{ "kestrace path FILE [OPTION...]",
	  "Follows each wait to whoever ended it. The steps add up to the whole time.\n" KES_FILE_HELP,
	  { flags, kes_json_flags, kes_debug_flags },
	  "  kestrace record ssh://root@board --off-cpu -o run.kes -- /etc/init.d/app start\n"
	  "  kestrace path run.kes\n"
	  "  kestrace path run.kes --task server --from 12.5 --to 12.6\n"
	  "  kestrace path boot.kes --marker 'ready*'\n"
	  "  kestrace path run.kes --json | jq '.totals[0]'\n" },
	run,
};
