#include "collector/recording.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "collector/command.h"
#include "collector/command_output.h"
#include "collector/debug_flags.h"
#include "collector/earlier_capture.h"
#include "collector/notes.h"
#include "trace/capture_decoder.h"
#include "views/info.h"
#include "views/report.h"
#include "wire/capture_file.h"
#include "wire/config.h"

enum {
	TICK_MS = 200,
	RETRY_MS = 100,
	// timeout(1) and some terminals signal both the process and its group.
	SAME_SIGNAL_MS = 300,
	// A link that brought no frame and lasted less than this has not renewed the lease.
	STEADY_LINK_MS = 5000,
	UNPRINTED_MAX = 512 << 20,
};

struct recording {
	const struct kes_recording_plan *plan;
	const Kestrace__SessionConfig *config;  // the plan's, or that of the session that it takes over
	Kestrace__Response *running;            // which holds the second
	struct kes_link *link;
	struct kes_capture_file file;
	int signals;
	char session[64];  // empty until it runs
	uint64_t sequence;
	uint64_t acknowledged;
	uint64_t started_ms;
	uint64_t stop_asked_ms;     // 0 if it was not
	const char *trigger_asked;  // its cause; or null
	uint64_t signalled_ms;
	bool has_told_trigger;
	bool abandoned;

	struct kes_capture_decoder decoder;
	struct kes_output output;
	struct kes_report report;
	struct kes_command_output command_output;
	bool printing;
	bool has_debug_files;
	int more_to_print;
	size_t warnings_shown, damage_shown;
	bool shows_progress;
	uint64_t progress_ms;  // when its line was drawn; 0 if it is not on the screen
};

static void clear_progress(struct recording *recording)
{
	if (recording->progress_ms)
		kes_fd_write_all(STDERR_FILENO, "\r\033[K", 4);
	recording->progress_ms = 0;
}

static void add_counts(const struct recording *recording, struct kes_buf *line)
{
	bool exact;
	const struct kes_trace *trace = recording->decoder.trace;
	if (trace->samples.frequency_hz)
		kes_buf_printf(line, "%" PRIu64 " samples, ", trace->samples.count);
	kes_buf_printf(line, "%" PRIu64 " events, %" PRIu64 " lost, ", trace->events,
		       kes_trace_lost(trace, &exact) + trace->samples.lost);
	kes_add_size(line, recording->file.size);
}

static void show_progress(struct recording *recording)
{
	const uint64_t now_ms = kes_now_ms();
	if (!recording->shows_progress || recording->command_output.line_is_open || !recording->session[0] ||
	    now_ms < recording->progress_ms + TICK_MS)
		return;
	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_buf_printf(&line, "\r%7.1f s  ", (double)(now_ms - recording->started_ms) / 1000);
	add_counts(recording, &line);
	kes_buf_printf(&line, "  %s\033[K",
		       recording->stop_asked_ms ? "(fetching the rest; Ctrl-C again gives up)"
		       : recording->config->ring_size_kb && !recording->has_told_trigger
			       ? "(Ctrl-C saves the ring)"
			       : "(Ctrl-C stops)");
	kes_fd_write_all(STDERR_FILENO, line.data, line.size);
	recording->progress_ms = now_ms;
}

static void show_notes(struct recording *recording)
{
	const struct kes_trace *trace = recording->decoder.trace;
	if (trace->warnings.texts.count > recording->warnings_shown ||
	    trace->damage.texts.count > recording->damage_shown)
		clear_progress(recording);
	kes_tell_notes("warning", &trace->warnings, &recording->warnings_shown);
	kes_tell_notes("incomplete", &trace->damage, &recording->damage_shown);
	if (trace->story.trigger.has_fired && !recording->has_told_trigger) {
		recording->has_told_trigger = true;
		clear_progress(recording);
		kes_tell("triggered by %s", trace->story.trigger.cause);
	}
}

static void acknowledge(struct recording *recording);

/* A reader that pauses holds the command up, but must not make the link look dead. */
static void await_reader(struct recording *recording, bool is_error)
{
	struct pollfd reader = { .fd = is_error || recording->command_output.all_to_errors ? STDERR_FILENO
											   : STDOUT_FILENO,
				 .events = POLLOUT };
	while (recording->link && poll(&reader, 1, TICK_MS) == 0) {
		acknowledge(recording);
		kes_link_exchange(recording->link);
	}
}

static void show_output(void *context, const Kestrace__CommandOutput *output)
{
	struct recording *recording = context;
	if (output->was_shown)
		return;
	clear_progress(recording);
	for (struct kes_str rest = kes_message_str(output->text); rest.size;) {
		// So little fits a pipe that polls as writable, even once it is escaped.
		const char *end = memrchr(rest.at, '\n', KES_MIN(rest.size, (size_t)1000));
		const size_t size = rest.size <= 1000 ? rest.size : end ? (size_t)(end - rest.at) + 1 : 1000;
		await_reader(recording, output->is_error);
		kes_command_output_show(&recording->command_output, output->is_error,
					(struct kes_str){ rest.at, size });
		rest = kes_str_skip(rest, size);
	}
}

static void send_stop(const struct recording *recording, bool discard)
{
	Kestrace__Request__Stop stop = KESTRACE__REQUEST__STOP__INIT;
	KES_SET(&stop, discard, discard);
	if (recording->link)
		kes_link_send_control(recording->link, &KES_REQUEST(STOP, stop, &stop)->base);
}

static void ask_to_stop(struct recording *recording)
{
	if (!recording->stop_asked_ms) {
		recording->stop_asked_ms = kes_now_ms();
		send_stop(recording, false);
	}
}

static void send_trigger(const struct recording *recording)
{
	Kestrace__Request__Trigger trigger = KESTRACE__REQUEST__TRIGGER__INIT;
	trigger.cause = kes_message_text(recording->trigger_asked);
	if (recording->link && recording->trigger_asked)
		kes_link_send_control(recording->link, &KES_REQUEST(TRIGGER, trigger, &trigger)->base);
}

/* Each Ctrl-C goes one step further: it triggers, it stops, it gives up. SIGUSR1 only triggers. */
static void take_signal(struct recording *recording, int number)
{
	if (number != SIGUSR1 && recording->signalled_ms &&
	    kes_now_ms() <= recording->signalled_ms + SAME_SIGNAL_MS)
		return;
	const bool awaits = recording->session[0] && kes_config_awaits_trigger(recording->config);
	const bool triggers = awaits && (number == SIGINT || number == SIGUSR1) &&
			      !recording->trigger_asked && !recording->has_told_trigger;
	if (triggers) {
		recording->trigger_asked = number == SIGINT ? "Ctrl-C" : "SIGUSR1";
		send_trigger(recording);
	}
	if (number == SIGUSR1 && awaits)
		return;
	recording->signalled_ms = kes_now_ms();
	recording->abandoned |= recording->stop_asked_ms && number != SIGUSR1;
	if (!triggers || !recording->config->after_trigger_ms)
		ask_to_stop(recording);
}

/* True if any but SIGUSR1 came. */
static bool take_signals(struct recording *recording)
{
	bool is_interrupted = false;
	for (int number; (number = kes_signals_next(recording->signals));) {
		is_interrupted |= number != SIGUSR1;
		take_signal(recording, number);
	}
	return is_interrupted;
}

/* An acknowledgement is also the host's heartbeat. */
static void acknowledge(struct recording *recording)
{
	if (recording->acknowledged == recording->sequence &&
	    kes_now_ms() < kes_link_spoke_ms(recording->link) + KES_LINK_HEARTBEAT_MS)
		return;
	Kestrace__Request__Ack ack = KESTRACE__REQUEST__ACK__INIT;
	KES_SET(&ack, sequence, recording->sequence);
	kes_link_send_control(recording->link, &KES_REQUEST(ACK, ack, &ack)->base);
	recording->acknowledged = recording->sequence;
}

static bool only_starts(const struct recording *recording)
{
	return recording->plan->config && recording->plan->config->detached;
}

static void tell_start(const struct recording *recording)
{
	const Kestrace__SessionConfig *config = recording->config;
	KES_AUTO(buf) struct kes_buf line = { 0 };
	if (config->ring_size_kb) {
		kes_buf_add_text(&line, " into a ring of ");
		kes_add_size(&line, (uint64_t)config->ring_size_kb << 10);
	}
	if (config->duration_ms)
		kes_buf_printf(&line, " for %g s", (double)config->duration_ms / 1000);
	else if (config->command)
		kes_buf_add_text(&line, " until the command ends");
	else
		kes_buf_add_text(&line, only_starts(recording) ? " until it is stopped" : " until Ctrl-C");
	if (config->ftrace && config->ftrace->n_trigger)
		kes_buf_add_text(&line, ", or a trigger");
	kes_tell("recording%s", kes_buf_text(&line));
}

static int take_control(struct recording *recording, const struct kes_frame *frame, struct kes_error *err)
{
	KES_AUTO(message) Kestrace__Response *response = NULL;
	KES_TRY(kes_response_of(frame, &response, err));
	if (response->kind_case == KESTRACE__RESPONSE__KIND_NOTICE) {
		if (response->notice->warning)
			kes_notes_add(&recording->decoder.trace->warnings, "%s", response->notice->warning);
		if (response->notice->output)
			show_output(recording, response->notice->output);
	}
	if (response->kind_case != KESTRACE__RESPONSE__KIND_RUNNING || recording->session[0])
		return 0;
	kes_str_copy(recording->session, sizeof(recording->session), kes_str_of(response->running->session));
	for (const char *at = recording->session; *at; at++)
		if (!kes_is_word(*at))
			return kes_fail(err, -EREMOTE, "the device gave its session an id that is no word");
	recording->started_ms = kes_now_ms();
	tell_start(recording);
	return 0;
}

static int take_frame(struct recording *recording, const struct kes_frame *frame, struct kes_error *err)
{
	if (frame->frame_class == KES_FRAME_CONTROL)
		return take_control(recording, frame, err);
	if (frame->sequence != recording->sequence + 1 || !recording->session[0])
		return kes_fail(err, -EREMOTE, "the device sent frame %" PRIu64 " after frame %" PRIu64,
				frame->sequence, recording->sequence);
	if (!kes_frame_body_is_intact(frame))
		return kes_fail(err, -EBADMSG, "a frame arrived damaged");
	if (kes_capture_file_write(&recording->file, frame, err) < 0 ||
	    kes_capture_decoder_apply(&recording->decoder, frame, err) < 0)
		return err->code = -ECANCELED;
	recording->sequence = frame->sequence;
	kes_capture_decoder_advance(&recording->decoder, frame->sequence);
	return 0;
}

/* A reader that pauses, as a pager does, must not stall the link. Events wait for it in memory, up to a
 * limit. */
static int print_some(struct recording *recording, struct kes_error *err)
{
	if (!recording->output.text.size)
		KES_TRY(recording->more_to_print = kes_report_gather(&recording->report, err));
	KES_TRY(kes_output_offer(&recording->output, err));
	if (recording->decoder.trace->merge.queued_bytes > UNPRINTED_MAX) {
		kes_tell("warning: printing has fallen %d MiB behind, and stops; the capture goes on",
			 UNPRINTED_MAX >> 20);
		recording->printing = false;
	}
	return 0;
}

/* A pager that quits, or a full disk behind the output, ends the session but not the capture. */
static int consume_events(struct recording *recording, struct kes_error *err)
{
	struct kes_trace *trace = recording->decoder.trace;
	// They are checked against the device's symbols, which have come once events are let through.
	if (recording->printing && !recording->has_debug_files && (trace->limit || trace->input_ended)) {
		recording->has_debug_files = true;
		if (kes_debug_flags_apply(recording->plan->debug, trace, err) < 0)
			kes_tell("warning: %s", err->text);
	}
	if (recording->printing && (trace->input_ended ? kes_report_events(&recording->report, err)
						       : print_some(recording, err)) < 0) {
		if (err->code != -EPIPE)
			kes_tell("%s", err->text);
		recording->printing = false;
		ask_to_stop(recording);
	}
	const int result = recording->printing ? 0 : kes_trace_skip(trace, err);
	show_notes(recording);
	return result < 0 ? err->code = -ECANCELED : 0;
}

/* Until the session's last frame. -EREMOTE and -ECANCELED are final; other errors are the link's. */
static int receive(struct recording *recording, struct kes_error *err)
{
	for (;;) {
		struct kes_frame frame;
		int result;
		while ((result = kes_link_next(recording->link, &frame, err)) > 0)
			KES_TRY(take_frame(recording, &frame, err));
		acknowledge(recording);
		if (recording->decoder.session_ended || (only_starts(recording) && recording->session[0]))
			return 0;
		KES_TRY(result);
		if (kes_now_ms() >= kes_link_heard_ms(recording->link) + KES_LINK_SILENCE_MS)
			return kes_fail(err, -ETIMEDOUT, "the device has been silent for %u s",
					KES_LINK_SILENCE_MS / 1000);
		KES_TRY(consume_events(recording, err));
		show_progress(recording);

		const bool has_backlog =
			recording->printing && (recording->output.text.size || recording->more_to_print);
		struct pollfd fds[] = { kes_link_pollfd(recording->link),
					{ .fd = recording->signals, .events = POLLIN },
					{ .fd = has_backlog ? recording->output.fd : -1,
					  .events = POLLOUT } };
		poll(fds, KES_COUNT(fds), TICK_MS);
		take_signals(recording);
		if (recording->abandoned)
			return kes_fail(err, -ECANCELED, "gave up waiting for the device");
		kes_link_exchange(recording->link);
	}
}

static int ask_to_attach(struct recording *recording, struct kes_link *link, bool is_new,
			 Kestrace__Response **out, struct kes_error *err)
{
	Kestrace__Request__Attach request = KESTRACE__REQUEST__ATTACH__INIT;
	request.session = recording->session;
	KES_SET(&request, sequence, recording->sequence);
	KES_SET(&request, numbering, recording->decoder.trace->story.excerpt.numbering);
	KES_SET(&request, is_new, is_new);
	if (recording->running)
		KES_SET(&request, takeovers, recording->running->running->takeovers);
	return kes_client_ask(link, KES_REQUEST(ATTACH, attach, &request), KESTRACE__RESPONSE__KIND_RUNNING,
			      out, err);
}

static int attach(struct recording *recording, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *link = NULL;
	KES_AUTO(message) Kestrace__Response *response = NULL;
	KES_TRY(kes_target_connect(recording->plan->target, recording->signals, &link, err));
	KES_TRY(ask_to_attach(recording, link, false, &response, err));
	recording->link = KES_TAKE(link);
	send_trigger(recording);
	if (recording->stop_asked_ms)
		send_stop(recording, false);
	return 0;
}

static int reconnect(struct recording *recording, uint64_t deadline_ms, struct kes_error *err)
{
	kes_link_free(KES_TAKE(recording->link));
	clear_progress(recording);
	kes_tell("%s; reconnecting (Ctrl-C gives up)", err->text);
	recording->plan->target->is_returning = true;
	do {
		struct pollfd signalled = { .fd = recording->signals, .events = POLLIN };
		if ((poll(&signalled, 1, RETRY_MS) > 0 && take_signals(recording)) ||
		    kes_now_ms() >= deadline_ms)
			return kes_wrap(err, "gave up reconnecting");
		if (attach(recording, err) == -EREMOTE)
			return -EREMOTE;
	} while (!recording->link);
	kes_tell("reconnected");
	return 0;
}

static int start_session(struct recording *recording, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf config = { 0 };
	kes_message_pack(&recording->plan->config->base, &config);
	KES_TRY(kes_buf_check(&config, err));
	Kestrace__Request__Start start = KESTRACE__REQUEST__START__INIT;
	KES_SET(&start, config, kes_message_bytes(kes_buf_str(&config)));
	kes_link_send_control(recording->link, &KES_REQUEST(START, start, &start)->base);
	return 0;
}

static int take_over(struct recording *recording, struct kes_error *err)
{
	struct kes_earlier_capture earlier;
	recording->decoder.on_output = NULL;
	KES_TRY(kes_earlier_capture_load(recording->file.path, recording->plan->session, &recording->decoder,
					 &earlier, err));
	recording->decoder.on_output = show_output;
	// That may have taken longer than a device waits for a question.
	if (earlier.sequence) {
		kes_link_free(KES_TAKE(recording->link));
		KES_TRY(kes_target_connect(recording->plan->target, recording->signals, &recording->link,
					   err));
	}
	kes_str_copy(recording->session, sizeof(recording->session), kes_str_of(recording->plan->session));
	recording->sequence = earlier.sequence;
	int result = ask_to_attach(recording, recording->link, true, &recording->running, err);
	if (result == 0 && !(recording->config = recording->running->running->config))
		result = kes_fail(err, -ENOTSUP, "the device's kestraced is too old for attach; update it");
	if (result == 0 && earlier.sequence)
		result = kes_capture_file_continue(&recording->file, earlier.bytes, err);
	if (result < 0) {
		recording->sequence = 0;
		return result;
	}
	recording->started_ms = kes_now_ms();
	kes_tell("recording session %s%s", recording->session,
		 earlier.sequence ? ", from where the file ends" : "");
	if (recording->plan->stops_it)
		ask_to_stop(recording);
	return 0;
}

static void tell_how_to_attach(const struct recording *recording, const char *purpose, const char *path)
{
	KES_AUTO(buf) struct kes_buf words = { 0 };
	kes_target_add_words(recording->plan->target, &words);
	kes_buf_printf(&words, " %s", recording->session);
	kes_add_shell_word(&words, " -o", path);
	kes_tell("%s with: kestrace attach%s%s", purpose, kes_buf_text(&words), path ? "" : " --stop");
}

static int detach(struct recording *recording, struct kes_error *err)
{
	KES_TRY(start_session(recording, err));
	const int result = receive(recording, err);
	show_notes(recording);
	KES_TRY(result);
	if (recording->stop_asked_ms) {
		send_stop(recording, true);
		kes_link_drain(recording->link, kes_now_ms() + KES_LINK_HEARTBEAT_MS);
		return kes_fail(err, -EINTR, "interrupted; the session is stopped");
	}
	if (!recording->config->ring_size_kb)
		kes_tell("the device keeps the first %u KiB (spool_size_kb), and then loses events; --ring "
			 "keeps the newest",
			 recording->config->spool_size_kb);
	tell_how_to_attach(recording, "stop and fetch it", NULL);
	kes_buf_printf(&recording->output.text, "%s\n", recording->session);
	return kes_output_flush(&recording->output, err);
}

static int follow(struct recording *recording, struct kes_error *err)
{
	KES_TRY(recording->plan->session ? take_over(recording, err) : start_session(recording, err));
	int result;
	for (uint64_t deadline_ms = 0;;) {
		const uint64_t sequence = recording->sequence, linked_ms = kes_now_ms();
		result = receive(recording, err);
		if (result == 0 || result == -EREMOTE || result == -ECANCELED || !recording->session[0])
			break;
		if (!deadline_ms || sequence != recording->sequence ||
		    kes_now_ms() >= linked_ms + STEADY_LINK_MS)
			deadline_ms = kes_now_ms() + recording->config->lease_ms;
		result = reconnect(recording, deadline_ms, err);
		if (result < 0 && result != -EREMOTE &&
		    (recording->config->detached || kes_now_ms() < deadline_ms))
			tell_how_to_attach(recording, "while the session lasts, go on", recording->file.path);
		KES_TRY(result);
	}
	// The last word: an acknowledgement, or else that the device need not go on.
	if (result < 0 && !recording->plan->session)
		send_stop(recording, true);
	else if (result == -ECANCELED)
		tell_how_to_attach(recording,
				   "the device still has the rest; keep this file, and continue it",
				   recording->file.path);
	kes_link_drain(recording->link, kes_now_ms() + KES_LINK_HEARTBEAT_MS);
	return result;
}

static int conclude(struct recording *recording, int result, struct kes_error *err)
{
	clear_progress(recording);
	kes_command_output_finish(&recording->command_output);
	struct kes_error closing;
	const bool closed = kes_capture_file_close(&recording->file, &closing) == 0;
	if (!recording->sequence) {
		show_notes(recording);
		return result < 0 ? result : kes_fail(err, -EIO, "the device sent nothing");
	}
	if (result < 0 || !closed)
		kes_tell("%s", result < 0 ? err->text : closing.text);

	const struct kes_trace *trace = recording->decoder.trace;
	kes_capture_decoder_end_state(&recording->decoder);
	KES_TRY(kes_capture_decoder_end_data(&recording->decoder, err));
	// The capture is safe now, so Ctrl-C may end a wait for a slow reader.
	if (recording->printing)
		kes_signals_release(recording->signals);
	KES_TRY(consume_events(recording, err));
	kes_tell_story(trace);
	kes_tell_calls(trace);
	kes_tell_losses(trace);
	if (recording->config->ftrace && recording->config->ftrace->n_trigger &&
	    recording->decoder.session_ended && !trace->story.trigger.has_fired)
		kes_tell("no trigger fired");
	if (recording->config->ftrace && !trace->events)
		kes_tell("warning: no event was recorded: none of those chosen happened, or none passed the "
			 "filters");
	KES_AUTO(buf) struct kes_buf counts = { 0 };
	add_counts(recording, &counts);
	const char *path = recording->file.path;
	kes_tell("wrote %s: %.1f s, %s", path, (double)kes_trace_duration_ns(trace) / 1e9,
		 kes_buf_text(&counts));
	if (strcmp(path, "-") != 0 && strcmp(path, "/dev/null") != 0 && !recording->plan->is_exported)
		kes_tell_command("read it with: kestrace summary ", path, " (or report, or export)");
	return result < 0 || !closed || trace->damage.count ? KES_EXIT_PARTIAL : KES_EXIT_DONE;
}

static void kes_auto_recording(struct recording *recording)
{
	kes_auto_link(&recording->link);
	kes_auto_message(&recording->running);
	kes_close(&recording->signals);
	kes_auto_report(&recording->report);
	kes_auto_output(&recording->output);
	if (recording->has_debug_files)
		kes_debug_files_take_back(recording->plan->debug, recording->decoder.trace);
	kes_auto_trace(&recording->decoder.trace);
	kes_capture_decoder_free(&recording->decoder);
}

const char *kes_free_capture_name(struct kes_str stem, struct kes_buf *out)
{
	for (uint32_t number = 1; number == 1 || access(kes_buf_text(out), F_OK) == 0; number++) {
		out->size = 0;
		kes_buf_printf(out, number > 1 ? "%.*s-%u.kes" : "%.*s.kes", KES_STR_ARG(stem), number);
	}
	return kes_buf_text(out);
}

int kes_record(const struct kes_recording_plan *plan, struct kes_error *err)
{
	KES_AUTO(recording)
	struct recording recording = {
		.plan = plan,
		.config = plan->config,
		.signals = -1,
		.decoder.waits_for_symbols = plan->print,
		.decoder.on_output = show_output,
		.decoder.context = &recording,
		.command_output.all_to_errors = plan->print || kes_str_is(kes_str_of(plan->path), "-"),
		.output.fd = STDOUT_FILENO,
		.printing = plan->print,
		.shows_progress = isatty(STDERR_FILENO) && !plan->print,
	};
	KES_TRY(kes_trace_new(&recording.decoder.trace, err));
	recording.report = (struct kes_report){ .trace = recording.decoder.trace,
						.output = &recording.output,
						.json = plan->json };

	KES_AUTO(message) Kestrace__Response *offered = NULL;
	KES_TRY(kes_client_open(plan->target, &recording.link, &offered, err));
	for (size_t i = 0; i < offered->capabilities->n_refused; i++)
		kes_tell("warning: the device %s", offered->capabilities->refused[i]);

	KES_AUTO(buf) struct kes_buf free_name = { 0 };
	const char *path = plan->path ? plan->path : kes_free_capture_name(kes_str_of("capture"), &free_name);
	recording.signals = kes_signals_open_requests(err);
	KES_TRY(recording.signals);
	const uint32_t version =
		plan->config
			? kes_config_choose_encoding(plan->config, offered->capabilities->capture_version)
			: KES_CAPTURE_VERSION;
	if (only_starts(&recording))
		return detach(&recording, err);
	KES_TRY(kes_capture_file_open(&recording.file, path, err));
	recording.file.version = version;
	return conclude(&recording, follow(&recording, err), err);
}
