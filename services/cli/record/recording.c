#include "cli/record/recording.h"

#include "base/file.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "capture/facts.h"
#include "cli/command.h"
#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/record/boards/board.h"
#include "cli/record/command_output.h"
#include "cli/record/display.h"
#include "cli/record/interrupts.h"
#include "cli/record/rule_server.h"
#include "cli/record/status_text.h"
#include "config/config.h"

struct recorder {
	const struct kes_recording_plan *plan;
	const char *path;
	struct kes_client *client;
	const struct kes_client_status *status;
	struct kes_rule_server rule_server;
	struct kes_display display;
	struct kes_live *live;
	struct kes_interrupts interrupts;
	struct kes_command_output command_output;
	struct kes_progress_line progress;
	struct kes_link_history link;
	bool has_told_trigger, has_console_text;
};

static void kes_auto_recorder(struct recorder *recorder)
{
	kes_auto_client(&recorder->client);
	kes_auto_rule_server(&recorder->rule_server);
	kes_close(&recorder->interrupts.fd);
	if (recorder->plan->watcher)
		recorder->plan->watcher->was_terminated = recorder->interrupts.was_terminated;
	else
		kes_auto_live(&recorder->live);
}

/* Null if the capture is not kept. */
static const char *kept_path(const struct recorder *recorder)
{
	return recorder->plan->keeps_no_capture ? NULL : recorder->path;
}

static void show_state(const struct recorder *recorder)
{
	const struct kes_watcher *watcher = recorder->plan->watcher;
	if (!watcher)
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	enum kes_session_phase phase = kes_describe_session(recorder->status, &recorder->link, &text);
	const struct kes_reader *reader = kes_live_reader(recorder->live);
	if (phase == KES_PHASE_RECORDING && kes_reader_is_held(reader))
		kes_buf_printf(&text,
			       "%srecording, but nothing more is shown until the kernel's symbols have come; "
			       "`--no-symbols` does without them",
			       text.size ? "; " : "");
	if (phase == KES_PHASE_RECORDING && (kes_reader_is_held(reader) || !kes_reader_has_begun(reader)))
		phase = KES_PHASE_STARTING;
	watcher->on_state(watcher->context, phase, kes_buf_text(&text));
}

/* @failure is null if the session was fetched whole. */
static void show_end(const struct recorder *recorder, const char *failure)
{
	const struct kes_watcher *watcher = recorder->plan->watcher;
	if (!watcher)
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const enum kes_session_phase phase =
		kes_describe_end(kes_live_facts(recorder->live), &recorder->link, failure, &text);
	watcher->on_state(watcher->context, phase, kes_buf_text(&text));
}

static void clear_progress(void *context)
{
	struct recorder *recorder = context;
	kes_progress_line_clear(&recorder->progress);
}

/* The warnings, the damage and the trigger that are new. */
static void show_news(struct recorder *recorder)
{
	kes_live_show_warnings(recorder->live);
	if (recorder->status->has_triggered && !recorder->has_told_trigger &&
	    !recorder->status->config->recover) {
		recorder->has_told_trigger = true;
		clear_progress(recorder);
		kes_tell("triggered by %s", recorder->status->trigger_cause);
		if (recorder->plan->board)
			kes_board_report(recorder->plan->board, KES_REPORT_TRIGGERED);
	}
}

static void on_output(void *context, const Kestrace__CommandOutput *output)
{
	struct recorder *recorder = context;
	if (output->was_shown)
		return;
	clear_progress(recorder);
	if (output->dropped_bytes)
		kes_command_output_show_gap(&recorder->command_output, output->dropped_bytes);
	kes_command_output_show(&recorder->command_output, output->is_error, kes_message_str(output->text));
}

static void on_started(void *context)
{
	const struct recorder *recorder = context;
	kes_tell_recording_started(recorder->status->config);
}

static int on_frame(void *context, const struct kes_frame *frame, bool is_earlier, struct kes_error *err)
{
	struct recorder *recorder = context;
	return kes_live_add_frame(recorder->live, frame, is_earlier, err);
}

static void on_notice(void *context, const Kestrace__Response__Notice *notice)
{
	struct recorder *recorder = context;
	if (notice->warning)
		kes_live_add_warning(recorder->live, notice->warning);
	if (notice->output)
		on_output(recorder, notice->output);
}

/* A pager that quits, or a full disk behind the output, ends the session but not the capture. */
static int consume_events(struct recorder *recorder, struct kes_error *err)
{
	const int result = kes_live_consume(recorder->live, err);
	if (result > 0)
		recorder->display.wants_stop = true;
	show_news(recorder);
	return KES_MIN(result, 0);
}

static int on_idle(void *context, struct kes_error *err)
{
	struct recorder *recorder = context;
	KES_TRY(consume_events(recorder, err));
	show_state(recorder);
	const struct kes_client_status *status = recorder->status;
	if (status->session[0] && !status->lease_end_ms && !recorder->command_output.line_is_open)
		kes_progress_line_draw(&recorder->progress, status, recorder->live);
	recorder->display.has_output = kes_live_has_backlog(recorder->live);
	return 0;
}

static void on_text(void *context, enum kes_text_kind kind, struct kes_str text)
{
	struct recorder *recorder = context;
	recorder->has_console_text |= kind == KES_TEXT_CONSOLE;
	clear_progress(recorder);
	KES_AUTO(buf) struct kes_buf shown = { 0 };
	kes_escape_terminal(&shown, text);
	kes_tell("%s%s", kind == KES_TEXT_CONSOLE ? "console: " : "", kes_buf_text(&shown));
}

static void on_link_lost(void *context, const char *reason)
{
	struct recorder *recorder = context;
	recorder->link.losses++;
	kes_str_copy(recorder->link.last_reason, sizeof(recorder->link.last_reason), kes_str_of(reason));
	clear_progress(recorder);
	kes_tell("%s; reconnecting (Ctrl-C gives up)", reason);
}

static void on_reconnected(void *context)
{
	(void)context;
	kes_tell("reconnected");
}

static bool on_interrupt(void *context)
{
	struct recorder *recorder = context;
	const bool is_interrupted = kes_interrupts_handle(&recorder->interrupts, recorder->client);
	if (is_interrupted && recorder->plan->is_interrupted)
		*recorder->plan->is_interrupted = true;
	return is_interrupted;
}

/* Starts the session, prints its id, and leaves it running. */
static int detach(struct recorder *recorder, struct kes_error *err)
{
	Kestrace__SessionConfig *config = recorder->plan->config;
	const int result = kes_client_start_detached(recorder->client, config, err);
	show_news(recorder);
	KES_TRY(result);
	if (!kes_config_is_ring(config))
		kes_tell("the device keeps the first %u KiB (spool_size_kb), and then loses events; --ring "
			 "keeps the newest",
			 config->spool_size_kb);
	kes_tell_how_to_attach("stop and fetch it", recorder->plan->target, recorder->status->session, NULL);
	if (kes_config_has_triggers(config))
		kes_tell("without --stop, that waits for the trigger");
	kes_tell_how_to_recover(recorder->status, recorder->plan->target);
	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_buf_printf(&line, "%s\n", recorder->status->session);
	return kes_print_text(&line, err);
}

static int attach(struct recorder *recorder, struct kes_error *err)
{
	const struct kes_recording_plan *plan = recorder->plan;
	const bool continues_file = kes_is_capture_of(recorder->path, plan->session);
	KES_TRY(kes_client_attach(recorder->client, plan->session, continues_file, err));
	kes_tell("recording session %s%s", recorder->status->session,
		 continues_file ? ", from where the file ends" : "");
	if (plan->stops_session)
		kes_client_stop(recorder->client);
	return 0;
}

static const char *purpose_of_attach(const struct kes_client_status *status)
{
	// The user may have given up because the device has died.
	if (status->leftover != KES_LEFTOVER_LINK_LOST && !status->is_abandoned)
		return "the device still has the rest; keep this file, and continue it";
	return kes_config_is_ring(status->config)
		       ? "unless the device has restarted, it keeps the ring, as a detached session; go on"
		       : "while the session lasts, go on";
}

static int follow(struct recorder *recorder, const struct kes_client_callbacks *callbacks,
		  struct kes_error *err)
{
	const struct kes_recording_plan *plan = recorder->plan;
	KES_TRY(plan->session ? attach(recorder, err)
			      : kes_client_start(recorder->client, plan->config, err));
	recorder->status = &recorder->display.status;
	const int result = kes_display_follow(&recorder->display, recorder->client, callbacks, err);
	clear_progress(recorder);
	kes_tell_what_is_missing(recorder->status);
	if (recorder->status->leftover != KES_LEFTOVER_NONE)
		kes_tell_how_to_attach(purpose_of_attach(recorder->status), plan->target,
				       recorder->status->session, kept_path(recorder));
	if (recorder->status->lease_end_ms)
		kes_tell_how_to_recover(recorder->status, plan->target);
	return result;
}

/* A command that the session itself ended has not failed. */
static bool command_has_failed(const struct kes_facts *facts)
{
	return facts->command.has_ended && !facts->command.outlasted_session && facts->command.status != 0;
}

/* The cause of a trigger on a thread names it as "thread PID". */
static void tell_next_command(const char *path, const struct kes_facts *facts)
{
	struct kes_str cause = kes_str_of(facts->trigger.has_fired ? facts->trigger.cause : "");
	uint64_t pid;
	kes_tell_command("read it with: kestrace summary ", path, " (or report, or export)");
	if (!(kes_str_starts(cause, "late:") || kes_str_starts(cause, "overrun:")) ||
	    !kes_str_find(cause, " thread ", &cause) || !kes_str_to_u64(kes_str_word(&cause), 10, &pid))
		return;
	char flag[32];
	snprintf(flag, sizeof(flag), " --task %u", (uint32_t)pid);
	kes_tell_command("for why that thread was late: kestrace summary ", path, flag);
}

/* Closes the capture, and tells what it holds. @result is the session's. */
static int finish(struct recorder *recorder, int result, struct kes_error *err)
{
	clear_progress(recorder);
	kes_command_output_finish(&recorder->command_output);
	struct kes_error closing = { 0 };
	const bool closed = kes_client_close_file(recorder->client, &closing) == 0;
	if (!recorder->status->frames) {
		show_news(recorder);
		if (recorder->status->file_bytes && recorder->has_console_text)
			kes_tell("wrote %s: only the console's text", recorder->path);
		return result < 0 ? result : kes_fail(err, -EIO, "the device sent nothing");
	}
	const struct kes_error failure = result < 0 ? *err : closing;
	if (result < 0 || !closed)
		kes_tell("%s", failure.text);

	KES_TRY(kes_live_end_input(recorder->live, err));
	// The capture is safe now, so Ctrl-C may end a wait for a slow reader.
	if (kes_live_is_printing(recorder->live))
		kes_signals_release(recorder->interrupts.fd);
	KES_TRY(consume_events(recorder, err));
	show_end(recorder, result < 0 || !closed ? failure.text : NULL);
	const char *path = recorder->path;
	const Kestrace__RecoverConfig *recover = recorder->status->config->recover;
	if (!recover) {
		kes_live_show_outcome(recorder->live, recorder->plan->told);
		kes_tell_recording_ended(recorder->status, recorder->live, kept_path(recorder));
	} else if (!recover->discard) {
		kes_tell_recovered(recorder->status, path);
	}
	if (recorder->plan->board)
		KES_TRY(kes_tell_host_clock(kes_live_facts(recorder->live), err));
	else if (strcmp(path, "-") != 0 && strcmp(path, "/dev/null") != 0 && !recorder->plan->format &&
		 !recorder->plan->runs)
		tell_next_command(path, kes_live_facts(recorder->live));
	if (kes_live_watcher_has_failed(recorder->live))
		return KES_EXIT_FAILED;
	if (result < 0 || !closed || kes_live_is_damaged(recorder->live))
		return KES_EXIT_PARTIAL;
	return command_has_failed(kes_live_facts(recorder->live)) ? KES_EXIT_COMMAND_FAILED : KES_EXIT_DONE;
}

const char *kes_unused_capture_name(struct kes_str stem, struct kes_buf *out)
{
	for (uint32_t number = 1; number == 1 || access(kes_buf_text(out), F_OK) == 0; number++) {
		out->size = 0;
		kes_buf_printf(out, number > 1 ? "%.*s-%u.kes" : "%.*s.kes", KES_STR_ARG(stem), number);
	}
	return kes_buf_text(out);
}

int kes_record(const struct kes_recording_plan *plan, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf unused_name = { 0 };
	struct kes_watcher *watcher = plan->watcher;
	const bool uses_output = plan->print || (watcher && watcher->uses_output);
	KES_AUTO(recorder)
	struct recorder recorder = {
		.plan = plan,
		.interrupts.fd = -1,
		.command_output.all_to_errors = uses_output || kes_str_is(kes_str_of(plan->path), "-"),
		.progress.is_redrawn = isatty(STDERR_FILENO) && !uses_output,
	};
	const struct kes_live_options decoding = { .print = plan->print,
						   .json = plan->json,
						   .watcher = watcher,
						   .debug = plan->debug,
						   .context = &recorder,
						   .on_output = on_output,
						   .before_warning = clear_progress };
	KES_TRY(kes_live_new(&decoding, &recorder.live, err));
	if (watcher)
		watcher->live = recorder.live;
	// A link may start threads, so the fork comes first.
	const bool detaches = plan->config && plan->config->detached;
	if (!detaches && !plan->stops_session)
		KES_TRY(kes_rule_server_start(&recorder.rule_server,
					      &kes_debug_flags_finish(plan->debug)->search, err));
	KES_TRY(kes_client_connect(plan->target, &recorder.client, err));
	kes_client_set_rule_server(recorder.client, recorder.rule_server.link);
	recorder.status = kes_client_status(recorder.client);
	const Kestrace__Response__Capabilities *capabilities = kes_client_capabilities(recorder.client);
	for (size_t i = 0; i < capabilities->n_refused; i++)
		kes_tell("warning: the device %s", capabilities->refused[i]);

	// Up to here, Ctrl-C simply ends the program.
	KES_TRY(recorder.interrupts.fd = kes_signals_open_requests(err));
	recorder.display.signals = recorder.interrupts.fd;
	recorder.interrupts.board = plan->board;
	if (plan->board) {
		KES_TRY(kes_board_add_label(plan->board, recorder.client, plan->config, err));
		KES_TRY(kes_board_await_start(plan->board, recorder.client, err));
	}
	const struct kes_client_callbacks callbacks = { .context = &recorder,
							.on_started = on_started,
							.on_frame = on_frame,
							.on_notice = on_notice,
							.on_idle = on_idle,
							.on_text = on_text,
							.on_link_lost = on_link_lost,
							.on_reconnected = on_reconnected,
							.interrupt_fd =
								kes_interrupts_fd(&recorder.interrupts),
							.on_interrupt = on_interrupt };
	kes_client_set_callbacks(recorder.client, &callbacks);
	if (detaches)
		return detach(&recorder, err);
	recorder.path =
		plan->path ? plan->path : kes_unused_capture_name(kes_str_of("capture"), &unused_name);
	if (plan->keeps_no_capture)
		recorder.path = "/dev/null";
	KES_TRY(kes_client_open_file(recorder.client, recorder.path, err));
	if (watcher)
		KES_TRY(watcher->on_open(watcher->context, kes_live_reader(recorder.live), recorder.path,
					 err));
	return finish(&recorder, follow(&recorder, &callbacks, err), err);
}
