#include "cli/record/status_text.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "capture/capture.h"
#include "capture/reader.h"
#include "cli/command.h"
#include "cli/flags/target_flags.h"
#include "config/config.h"
#include "render/host_clock.h"
#include "render/session_facts.h"

enum {
	OVERDUE_MS = 2000,
	PLAIN_FIRST_MS = 1000,
	PLAIN_EVERY_MS = 5000,
};

static uint64_t silent_ms(const struct kes_client_status *status)
{
	return kes_now_ms() - status->heard_ms;
}

static bool is_overdue(const struct kes_client_status *status)
{
	return silent_ms(status) >=
	       KES_MAX(status->heartbeat_ms, (uint64_t)KES_LINK_HEARTBEAT_MS) + OVERDUE_MS;
}

/* Adds what the end of the session is waiting for. False if it is not waiting for anything in particular. */
static bool add_wait(const struct kes_client_status *status, struct kes_buf *out)
{
	const uint64_t duration_ms = status->config->duration_ms;
	const bool is_due = duration_ms && kes_now_ms() >= status->started_ms + duration_ms;
	const bool is_silent = is_overdue(status);
	if (!(status->is_stop_asked || status->has_triggered || is_due) || !(status->left_bytes || is_silent))
		return false;
	kes_buf_add_text(out, "fetching the rest");
	if (status->left_bytes) {
		kes_buf_add_text(out, ": ");
		kes_add_size(out, status->left_bytes);
		kes_buf_add_text(out, " left");
	}
	if (is_silent)
		kes_buf_printf(out, "; no answer for %" PRIu64 " s", silent_ms(status) / 1000);
	kes_buf_add_text(out, status->is_stop_asked ? "; Ctrl-C again gives up" : "");
	return true;
}

static void print_plain(struct kes_progress_line *line, const struct kes_client_status *status)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (!add_wait(status, &text))
		return;
	if (!line->next_plain_ms)
		line->next_plain_ms = kes_now_ms() + PLAIN_FIRST_MS;
	if (kes_now_ms() < line->next_plain_ms)
		return;
	kes_tell("%s", kes_buf_text(&text));
	line->next_plain_ms = kes_now_ms() + PLAIN_EVERY_MS;
}

static void redraw(struct kes_progress_line *line, const struct kes_client_status *status,
		   const struct kes_live *live)
{
	const uint64_t now_ms = kes_now_ms();
	if (now_ms < line->drawn_ms + KES_CLIENT_TICK_MS)
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	// A line that wrapped could not be drawn over, so the terminal is told to cut it.
	kes_buf_printf(&text, "\r\033[?7l%7.1f s  ", (double)(now_ms - status->started_ms) / 1000);
	KES_AUTO(buf) struct kes_buf wait = { 0 };
	if (add_wait(status, &wait)) {
		kes_buf_add_str(&text, kes_buf_str(&wait));
	} else {
		const struct kes_totals totals = kes_live_totals(live);
		kes_add_counts(&text, kes_live_facts(live), &totals);
		kes_buf_add_text(&text, ", ");
		kes_add_size(&text, status->file_bytes);
		kes_buf_add_text(&text, status->is_stop_asked ? "  (fetching the rest; Ctrl-C again gives up)"
					: kes_config_is_ring(status->config) && !status->has_triggered
						? "  (Ctrl-C saves the ring)"
						: "  (Ctrl-C stops)");
	}
	kes_buf_add_text(&text, "\033[K\033[?7h");
	kes_fd_write_all(STDERR_FILENO, text.data, text.size);
	line->drawn_ms = now_ms;
}

void kes_progress_line_draw(struct kes_progress_line *line, const struct kes_client_status *status,
			    const struct kes_live *live)
{
	if (line->is_redrawn)
		redraw(line, status, live);
	else
		print_plain(line, status);
}

void kes_progress_line_clear(struct kes_progress_line *line)
{
	if (line->drawn_ms)
		kes_fd_write_all(STDERR_FILENO, "\r\033[K", 4);
	line->drawn_ms = 0;
}

void kes_tell_recording_started(const Kestrace__SessionConfig *config)
{
	KES_AUTO(buf) struct kes_buf line = { 0 };
	if (config->recover)
		return;
	if (kes_config_persists(config)) {
		kes_tell("only ftrace's events and their kernel stacks survive a reset; user stacks and "
			 "other sources do not");
		kes_buf_add_text(&line, " into a ring that stays in the kernel,");
	} else if (config->ring_size_kb) {
		kes_buf_add_text(&line, " into a ring of ");
		kes_add_size(&line, (uint64_t)config->ring_size_kb << 10);
	}
	if (config->duration_ms)
		kes_buf_printf(&line, " for %g s", (double)config->duration_ms / 1000);
	else if (config->command)
		kes_buf_add_text(&line, " until the command ends");
	else
		kes_buf_add_text(&line, config->detached ? " until it is stopped" : " until Ctrl-C");
	if (kes_config_has_triggers(config))
		kes_buf_add_text(&line, ", or a trigger");
	kes_tell("recording%s", kes_buf_text(&line));
}

void kes_tell_recording_ended(const struct kes_client_status *status, const struct kes_live *live,
			      const char *path)
{
	const Kestrace__FtraceConfig *ftrace = status->config->ftrace;
	const struct kes_totals totals = kes_live_totals(live);
	if (kes_config_has_triggers(status->config) && status->has_ended && !status->has_triggered)
		kes_tell("no trigger fired");
	if (ftrace && !totals.events && (status->has_ended || !ftrace->persist))
		kes_tell("warning: no event was recorded: none of those chosen happened, or none passed the "
			 "filters");
	KES_AUTO(buf) struct kes_buf counts = { 0 };
	kes_add_totals(&counts, kes_live_facts(live), &totals);
	kes_buf_add_text(&counts, ", ");
	kes_add_size(&counts, status->file_bytes);
	if (path)
		kes_tell("wrote %s: %s", path, kes_buf_text(&counts));
	else
		kes_tell("kept no capture (-o FILE.kes does): %s", kes_buf_text(&counts));
}

void kes_tell_what_is_missing(const struct kes_client_status *status)
{
	if (!status->session[0] || (!status->lease_end_ms && !status->is_abandoned))
		return;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (status->left_bytes) {
		kes_add_size(&text, status->left_bytes);
		kes_buf_add_text(&text, " that had yet to arrive, and ");
	}
	if (kes_config_persists(status->config) || (status->config->ring_size_kb && !status->frames))
		kes_buf_add_text(&text, "the whole ring");
	else if (status->lease_end_ms)
		kes_buf_printf(&text, "all that the device has recorded since it last answered, %.1f s ago",
			       (double)silent_ms(status) / 1000);
	else
		kes_buf_add_text(&text, "the session's last events");
	const uint64_t now_ms = kes_now_ms();
	if (status->leftover == KES_LEFTOVER_LINK_LOST && status->lease_end_ms != KES_NEVER)
		kes_buf_printf(&text, "; a device that is still up keeps that for about %" PRIu64 " s more",
			       (status->lease_end_ms - KES_MIN(now_ms, status->lease_end_ms)) / 1000);
	kes_tell("the capture lacks %s", kes_buf_text(&text));
}

void kes_tell_how_to_attach(const char *purpose, const struct kes_target *target, const char *session,
			    const char *path)
{
	KES_AUTO(buf) struct kes_buf words = { 0 };
	kes_target_flags_print(kes_target_get_options(target), &words);
	kes_buf_printf(&words, " %s", session);
	kes_add_shell_word(&words, " -o", path);
	kes_tell("%s with: kestrace attach%s%s", purpose, kes_buf_text(&words), path ? "" : " --stop");
}

void kes_tell_how_to_recover(const struct kes_client_status *status, const struct kes_target *target)
{
	KES_AUTO(buf) struct kes_buf words = { 0 };
	kes_target_flags_print(kes_target_get_options(target), &words);
	if (kes_config_persists(status->config))
		kes_tell("%s with: kestrace recover%s -o crash.kes",
			 status->device_was_reset ? "fetch what led up to the reset"
						  : "after a reset, fetch what led up to it",
			 kes_buf_text(&words));
	else if (status->device_was_reset)
		kes_tell("to keep what leads up to a reset, record with --persist, and then use `kestrace "
			 "recover`");
}

void kes_tell_recovered(const struct kes_client_status *status, const char *path)
{
	KES_AUTO(capture) struct kes_capture *capture = NULL;
	KES_AUTO(buf) struct kes_buf text = { 0 }, facts = { 0 };
	struct kes_totals totals;
	struct kes_error err;
	struct stat file;
	// The events of a dump are not decoded as they arrive.
	if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
	    kes_capture_open(path, KES_OPEN_EVENTS, &capture, &err) == 0 &&
	    kes_capture_totals(capture, &totals, &err) == 0) {
		kes_session_facts_add_lines(kes_capture_facts(capture), &facts);
		kes_buf_printf(&text, "%.3f s, %" PRIu64 " events, ", (double)totals.duration_ns / 1e9,
			       totals.events);
	}
	for (struct kes_str rest = kes_buf_str(&facts); rest.size;) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		kes_tell("%.*s", KES_STR_ARG(line));
	}
	kes_add_size(&text, status->file_bytes);
	kes_tell("wrote %s: %s", path, kes_buf_text(&text));
}

static void add_link_losses(const struct kes_link_history *link, struct kes_buf *out)
{
	kes_buf_add_text(out, link->losses && out->size ? "; " : "");
	if (link->losses == 1)
		kes_buf_add_text(out, "the link dropped once, and came back");
	else if (link->losses)
		kes_buf_printf(out, "the link dropped %u times, and came back", link->losses);
}

enum kes_session_phase kes_describe_session(const struct kes_client_status *status,
					    const struct kes_link_history *link, struct kes_buf *out)
{
	if (status->lease_end_ms) {
		kes_buf_printf(out, "%s%sthe device last answered %" PRIu64 " s ago", link->last_reason,
			       link->losses ? "; " : "", silent_ms(status) / 1000);
		return KES_PHASE_RECONNECTING;
	}
	if (!status->session[0])
		return KES_PHASE_STARTING;
	if (!add_wait(status, out) && is_overdue(status))
		kes_buf_printf(out, "no answer from the device for %" PRIu64 " s", silent_ms(status) / 1000);
	add_link_losses(link, out);
	return KES_PHASE_RECORDING;
}

enum kes_session_phase kes_describe_end(const struct kes_facts *facts, const struct kes_link_history *link,
					const char *failure, struct kes_buf *out)
{
	if (failure) {
		kes_buf_add_text(out, failure);
		return KES_PHASE_FAILED;
	}
	if (facts->command.has_ended) {
		kes_buf_add_text(out, "the command ");
		kes_add_command_end(out, facts);
	} else if (facts->trigger.has_fired) {
		kes_buf_printf(out, "triggered by %s", facts->trigger.cause);
	}
	add_link_losses(link, out);
	return KES_PHASE_ENDED;
}

int kes_tell_host_clock(const struct kes_facts *facts, struct kes_error *err)
{
	KES_AUTO(host_time) struct kes_host_time *clock = NULL;
	KES_TRY(kes_host_time_new(facts, &clock, err));
	const struct kes_clock_relation *relation = kes_host_time_relation(clock);
	KES_AUTO(buf) struct kes_buf bound = { 0 };
	kes_add_clock_bound(&bound, relation);
	kes_tell("%sits times on the host's clock are %s%s", relation->doubt ? "warning: " : "",
		 relation->round_trips ? "known " : "", kes_buf_text(&bound));
	return 0;
}
