#include "cli/record/live.h"

#include <sys/stat.h>

#include "cli/command.h"
#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/record/watcher.h"
#include "render/report/report.h"
#include "render/session_facts.h"
#include "timeline/timeline.h"

enum {
	UNPRINTED_MAX = 512 << 20
};

struct kes_live {
	struct kes_live_options options;
	struct kes_capture *capture;
	struct kes_reader *reader;
	struct kes_output output;
	struct kes_report *report;
	size_t warnings_shown, damage_shown;
	bool is_printing, is_watched, watcher_has_failed;
	bool has_debug_files;
	bool frame_is_earlier;
	int more_to_print;
};

static void on_output(void *context, const Kestrace__CommandOutput *output)
{
	const struct kes_live *live = context;
	if (!live->frame_is_earlier && live->options.on_output)
		live->options.on_output(live->options.context, output);
}

int kes_live_new(const struct kes_live_options *options, struct kes_live **out, struct kes_error *err)
{
	KES_AUTO(live) struct kes_live *live = malloc(sizeof(*live));
	if (!live)
		return kes_fail_memory(err);
	*live = (struct kes_live){ .options = *options,
				   .output.fd = STDOUT_FILENO,
				   .is_printing = options->print,
				   .is_watched = options->watcher };
	const struct kes_reader_options reading = { .to = UINT64_MAX,
						    .overrides_threshold = live->is_watched &&
									   options->watcher->wants_every_call,
						    .on_output = on_output,
						    .context = live,
						    .waits_for_symbols = options->print || live->is_watched };
	KES_TRY(kes_capture_new(&live->capture, err));
	KES_TRY(live->is_watched ? kes_timeline_open_reader(live->capture, &KES_FILTER_INIT, reading,
							    &live->reader, err)
				 : kes_reader_open(live->capture, &reading, &live->reader, err));
	KES_TRY(kes_report_new(live->reader,
			       &(struct kes_report_options){ .output = &live->output, .json = options->json },
			       &live->report, err));
	*out = KES_TAKE(live);
	return 0;
}

void kes_live_free(struct kes_live *live)
{
	kes_auto_report(&live->report);
	kes_auto_output(&live->output);
	kes_auto_reader(&live->reader);
	kes_auto_capture(&live->capture);
	free(live);
}

/* Returns what KES_AUTO(held) gives back. Meanwhile the watcher's threads keep off the reader. */
static const struct kes_watcher *hold(const struct kes_live *live)
{
	const struct kes_watcher *watcher = live->options.watcher;
	if (!watcher || !watcher->lock)
		return NULL;
	watcher->lock(watcher->context);
	return watcher;
}

static void kes_auto_held(const struct kes_watcher *const *watcher)
{
	if (*watcher)
		(*watcher)->unlock((*watcher)->context);
}

int kes_live_add_frame(struct kes_live *live, const struct kes_frame *frame, bool is_earlier,
		       struct kes_error *err)
{
	KES_AUTO(held) const struct kes_watcher *held = hold(live);
	live->frame_is_earlier = is_earlier;
	KES_TRY(kes_reader_feed(live->reader, frame, err));
	return is_earlier ? kes_reader_skip(live->reader, err) : 0;
}

void kes_live_add_warning(struct kes_live *live, const char *text)
{
	KES_AUTO(held) const struct kes_watcher *held = hold(live);
	kes_capture_warn(live->capture, text);
}

int kes_live_end_input(struct kes_live *live, struct kes_error *err)
{
	KES_AUTO(held) const struct kes_watcher *held = hold(live);
	return kes_reader_end_feed(live->reader, err);
}

/* A reader that pauses, as a pager does, must not hold up the warnings. Events wait for it in memory, up to a
 * limit. */
static int print_some(struct kes_live *live, struct kes_error *err)
{
	if (!live->output.text.size)
		KES_TRY(live->more_to_print = kes_report_gather(live->report, err));
	KES_TRY(kes_output_offer(&live->output, err));
	if (kes_reader_backlog_bytes(live->reader) > UNPRINTED_MAX) {
		kes_tell("warning: printing has fallen %d MiB behind, and stops; the capture goes on",
			 UNPRINTED_MAX >> 20);
		live->is_printing = false;
	}
	return 0;
}

static int show(struct kes_live *live, struct kes_error *err)
{
	// Debug files are checked against the device's symbols. No record that needs either comes out before
	// those.
	if (!live->has_debug_files && kes_live_facts(live)->session && kes_reader_has_begun(live->reader) &&
	    !kes_reader_lacks_symbols(live->reader)) {
		KES_AUTO(held) const struct kes_watcher *held = hold(live);
		live->has_debug_files = true;
		KES_AUTO(debug_files) struct kes_debug_files debug = { 0 };
		KES_TRY(kes_debug_files_copy(&debug, live->options.debug, err));
		if (kes_debug_flags_apply(&debug, live->capture, err) < 0)
			kes_tell("warning: %s", err->text);
	}
	if (live->is_watched)
		return live->options.watcher->read(live->options.watcher->context, err);
	return kes_reader_has_all(live->reader) ? kes_report_print(live->report, err) : print_some(live, err);
}

int kes_live_consume(struct kes_live *live, struct kes_error *err)
{
	const bool has_failed = (live->is_printing || live->is_watched) && show(live, err) < 0;
	if (has_failed) {
		if (err->code != -EPIPE)
			kes_tell("%s", err->text);
		live->watcher_has_failed = live->is_watched && err->code != -EPIPE;
		live->is_printing = live->is_watched = false;
	}
	if (live->is_printing || live->is_watched)
		return 0;
	KES_AUTO(held) const struct kes_watcher *held = hold(live);
	// A watcher may have left a limit of its own.
	if (live->options.watcher)
		kes_reader_set_limit(live->reader, kes_reader_has_all(live->reader)
							   ? UINT64_MAX
							   : kes_reader_complete_until(live->reader));
	KES_TRY(kes_reader_skip(live->reader, err));
	return has_failed;
}

bool kes_live_watcher_has_failed(const struct kes_live *live)
{
	return live->watcher_has_failed;
}

struct kes_reader *kes_live_reader(const struct kes_live *live)
{
	return live->reader;
}

bool kes_live_is_printing(const struct kes_live *live)
{
	return live->is_printing;
}

bool kes_live_has_backlog(const struct kes_live *live)
{
	return live->is_printing && (live->output.text.size || live->more_to_print);
}

void kes_live_show_warnings(struct kes_live *live)
{
	const struct kes_problems *problems = kes_reader_problems(live->reader);
	if (problems->warnings.texts.count > live->warnings_shown ||
	    problems->damage.texts.count > live->damage_shown)
		live->options.before_warning(live->options.context);
	kes_tell_notes("warning", &problems->warnings, &live->warnings_shown);
	kes_tell_notes("incomplete", &problems->damage, &live->damage_shown);
}

void kes_live_show_outcome(const struct kes_live *live, struct kes_strings *told)
{
	const struct kes_facts *facts = kes_capture_facts(live->capture);
	if (facts->command.has_ended) {
		KES_AUTO(buf) struct kes_buf text = { 0 };
		kes_add_command_end(&text, facts);
		kes_tell("the command %s", kes_buf_text(&text));
	}
	kes_tell_calls(live->reader);
	kes_tell_losses(live->reader);
	if (told)
		kes_remember_notes(kes_reader_problems(live->reader), told);
}

const struct kes_facts *kes_live_facts(const struct kes_live *live)
{
	return kes_capture_facts(live->capture);
}

struct kes_totals kes_live_totals(const struct kes_live *live)
{
	return kes_reader_totals(live->reader);
}

bool kes_live_is_damaged(const struct kes_live *live)
{
	return kes_reader_problems(live->reader)->damage.count != 0;
}

bool kes_is_capture_of(const char *path, const char *session)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	struct kes_error ignored;
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    kes_capture_open(path, KES_OPEN_EVENTS, &capture, &ignored) < 0)
		return false;
	const Kestrace__SessionBegin *begin = kes_capture_facts(capture)->session;
	return begin && kes_str_is(kes_str_of(begin->id), session);
}
