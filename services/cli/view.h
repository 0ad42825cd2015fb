/* What the commands that read one file share: their flags, and opening it. */
#pragma once

#include "capture/debug_files.h"
#include "capture/filter.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "render/output.h"

#define KES_FILE_HELP                                                                                        \
	"FILE is a capture, a trace.dat or ftrace's text, plain or compressed; - is standard input."

enum kes_view_flag {
	KES_VIEW_JSON,
	KES_VIEW_OUTPUT,
	KES_VIEW_EVENT,
	KES_VIEW_PID,
	KES_VIEW_COMM,
	KES_VIEW_ON_CPUS,
	KES_VIEW_FROM,
	KES_VIEW_TO,
	KES_VIEW_SLOWER_THAN,
	KES_VIEW_TASK,
	KES_VIEW_FUNCTION,
	KES_VIEW_TOP,
	KES_VIEW_FORMAT,
	KES_VIEW_WEIGHT,
	KES_VIEW_OFF_CPU,
	KES_VIEW_MARKER,
	KES_VIEW_LABEL,
	KES_VIEW_LIMIT,
	KES_VIEW_MARKDOWN,
};

extern const struct kes_flag kes_json_flags[], kes_filter_flags[];

/** Start from KES_VIEW_INIT. It must not move once it is open. */
struct kes_view {
	const char *path, *output_path;
	// If the command sets this before it reads its arguments, @paths has every file, and @path the first.
	bool takes_several;
	struct kes_strings paths;
	const char *format, *weight, *function, *marker;
	struct kes_labels labels;
	struct kes_debug_files debug;
	struct kes_strings limits;  // of --fail-if
	bool json, markdown, has_task;
	enum kes_open_purpose purpose;
	struct kes_reader_options reading;
	int64_t top;  // 0 if not given
	struct kes_filter filter;
	uint64_t from_ticks, to_ticks;  // the filter's times, should the file's clock count ticks

	// The warnings that a recording has already shown of this file; or null.
	const struct kes_strings *told;

	struct kes_capture *capture;
	struct kes_reader *reader;  // null until the command opens it
	struct kes_output output;
	struct kes_progress progress;
};

#define KES_VIEW_INIT                                                                                        \
	((struct kes_view){ .filter = KES_FILTER_INIT,                                                       \
			    .reading = KES_READER_OPTIONS_INIT,                                              \
			    .to_ticks = UINT64_MAX,                                                          \
			    .output = { .fd = STDOUT_FILENO } })

int kes_view_read_arguments(struct kes_view *view, struct kes_arguments *arguments, struct kes_error *err);

/** For a command that reads some of its arguments itself. */
int kes_view_take_argument(struct kes_view *view, const struct kes_argument *argument, struct kes_error *err);

/** Opens the capture. @debug is the view's own, or another command's. */
int kes_view_open(struct kes_view *view, struct kes_debug_files *debug, struct kes_error *err);

/** The rest of that, for a view that has been given its capture. */
int kes_view_prepare(struct kes_view *view, struct kes_debug_files *debug, struct kes_error *err);

/** Closes the capture, so that the view can be opened again with another @path. */
void kes_view_close(struct kes_view *view, struct kes_debug_files *debug);

/** Has a reader that is opened with the view's options show its progress. */
static inline void kes_view_show_progress(struct kes_view *view)
{
	kes_progress_follow(&view->progress, view->capture, &view->reading);
}

void kes_auto_view(struct kes_view *view);

/* A timestamp is printed to the microsecond, so a --from or a --to that was copied stands for all that round
 * to it. */
uint64_t kes_widen_from(uint64_t from);
uint64_t kes_widen_to(uint64_t to);
