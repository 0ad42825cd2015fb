/* The life cycle. The other files of this folder are its parts, and none of them knows of the whole. */
#include "daemon/session/session.h"

#include <signal.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "config/config.h"
#include "daemon/journal.h"
#include "daemon/reply.h"
#include "daemon/session/clock_watch.h"
#include "daemon/session/command/command.h"
#include "daemon/session/directory.h"
#include "daemon/session/file_output.h"
#include "daemon/session/login_scope.h"
#include "daemon/session/saved_session.h"
#include "daemon/session/scheduling.h"
#include "daemon/session/session_socket.h"
#include "daemon/session/sources.h"

enum {
	// How long a daemon that was told to exit waits for its host to take the last frames.
	LAST_DELIVERY_MS = 10000
};

enum phase {
	PREPARING,
	ENABLING,
	RUNNING,
	STOPPING,
	ENDED,  // frames may still wait for the host
};

struct session {
	struct kes_session_info info;
	struct kes_backlog *backlog;
	struct kes_host_link *host;
	struct kes_sources *sources;
	struct kes_session_command *command;
	struct kes_clock_watch *clocks;
	struct kes_session_socket *socket;  // null if it writes files
	struct kes_file_output file_output;

	enum phase phase;
	bool has_run;  // every source was enabled, so frames may leave
	bool lost_source;
	bool is_exiting;    // the daemon got a signal
	bool is_discarded;  // the host has given up on the frames
	bool has_failed_to_save;
	uint64_t begun_ms;  // on CLOCK_BOOTTIME
	uint64_t ended_ms;
	uint64_t duration_end_ms, after_trigger_end_ms;
	uint64_t started_ns, stopped_ns;
	const char *stop_reason;
	char trigger[256];         // its cause; empty until it fires
	struct kes_error failure;  // why it did not start
};

static void stop(struct session *session, const char *reason)
{
	if (session->phase >= STOPPING)
		return;
	if (!session->has_run && !session->failure.code)
		kes_error_set(&session->failure, -ECANCELED, "stopped before the recording began: %s",
			      reason);
	session->phase = STOPPING;
	session->stop_reason = reason;
	session->duration_end_ms = KES_NEVER;
	kes_backlog_save_ring(session->backlog);
	session->stopped_ns = kes_clock_ns(session->info.clock);
	kes_sources_order(session->sources, KESTRACE__WORKER_STATUS__STAGE__FINISHED);
	kes_session_command_stop(session->command);
}

static void on_variable(void *context, const char *assignment)
{
	const struct session *session = context;
	kes_session_command_set_variable(session->command, assignment);
}

static void on_trigger(void *context, uint64_t time_ns, const char *cause)
{
	struct session *session = context;
	if (session->trigger[0] || session->phase == ENDED)
		return;
	kes_str_copy(session->trigger, sizeof(session->trigger),
		     kes_str_of(cause && cause[0] ? cause : "a source"));
	Kestrace__Trigger trigger = KESTRACE__TRIGGER__INIT;
	KES_SET(&trigger, time_ns, time_ns);
	trigger.cause = session->trigger;
	kes_backlog_add_state(session->backlog, KES_SESSION_KEY_TRIGGER,
			      KES_PACKET(TRIGGER, trigger, &trigger));
	kes_backlog_save_ring(session->backlog);
	// Even if the spool is full, what the kernel holds from around the trigger must get in.
	kes_backlog_make_room(session->backlog);
	session->after_trigger_end_ms = kes_now_ms() + session->info.config->after_trigger_ms;
	if (session->info.writes_files && !session->info.config->recover)
		kes_log("triggered by %s", session->trigger);
}

static void on_source_failure(void *context, const char *name, bool was_enabled,
			      const struct kes_error *failure)
{
	struct session *session = context;
	if (session->failure.code)
		return;
	if (!was_enabled) {
		kes_error_set(&session->failure, failure->code, "start %s: %s", name, failure->text);
		stop(session, "a source could not start");
		return;
	}
	kes_log("session %s lost its source %s: %s", session->info.id, name, failure->text);
	session->lost_source = true;
	struct kes_error warning;
	kes_error_set(&warning, -EIO, "the source %s ended early: %s", name, failure->text);
	Kestrace__Response__Notice notice = KESTRACE__RESPONSE__NOTICE__INIT;
	notice.warning = warning.text;
	kes_host_link_send_notice(session->host, &notice);
}

static const char *state_name(const struct session *session)
{
	if (session->phase != RUNNING)
		return session->phase < RUNNING ? "starting" : session->phase == ENDED ? "ended" : "stopping";
	return session->trigger[0]                               ? "triggered"
	       : kes_config_awaits_trigger(session->info.config) ? "waiting"
								 : "recording";
}

/* @names is room for the row's sources. */
static Kestrace__Response__Sessions__Session describe(struct session *session, char **names)
{
	Kestrace__Response__Sessions__Session row = KESTRACE__RESPONSE__SESSIONS__SESSION__INIT;
	row.sources = names;
	row.n_sources = kes_sources_count(session->sources);
	for (size_t i = 0; i < row.n_sources; i++)
		names[i] = kes_message_text(kes_sources_name(session->sources, i));
	row.id = session->info.id;
	row.state = kes_message_text(state_name(session));
	KES_SET(&row, age_ms, kes_clock_ns(CLOCK_BOOTTIME) / KES_NS_PER_MS - session->begun_ms);
	KES_SET(&row, held_bytes, kes_backlog_held_bytes(session->backlog));
	KES_SET(&row, has_host, kes_host_link_takes_frames(session->host));
	KES_SET(&row, detached, kes_host_link_is_detached(session->host));
	row.trigger = session->trigger[0] ? session->trigger : NULL;
	return row;
}

static void on_caller(void *context, struct kes_link **caller, const Kestrace__Request *request)
{
	struct session *session = context;
	if (request->kind_case == KESTRACE__REQUEST__KIND_ATTACH) {
		kes_host_link_attach(session->host, caller, request);
	} else if (request->kind_case == KESTRACE__REQUEST__KIND_SESSIONS) {
		char *names[KES_SESSION_SOURCES_MAX];
		Kestrace__Response__Sessions__Session row = describe(session, names);
		kes_session_send_row(*caller, &row);
	}
}

static void take_requests(struct session *session)
{
	for (;;) {
		KES_AUTO(message)
		Kestrace__Request *request =
			kes_host_link_next_request(session->host, kes_clock_watch_looked_ms(session->clocks));
		if (!request)
			return;
		if (request->kind_case == KESTRACE__REQUEST__KIND_TRIGGER) {
			on_trigger(session, kes_clock_ns(session->info.clock), request->trigger->cause);
		} else if (request->kind_case == KESTRACE__REQUEST__KIND_STOP) {
			session->is_discarded |= request->stop->discard != 0;
			stop(session, "the host asked");
		} else if (request->kind_case == KESTRACE__REQUEST__KIND_RULES) {
			kes_sources_give_rules(session->sources, request->rules);
		} else if (request->kind_case == KESTRACE__REQUEST__KIND_CLOCK) {
			kes_host_link_tell_time(session->host);
		}
	}
}

static void take_signals(struct session *session, int signals)
{
	for (int number; (number = kes_signals_next(signals));) {
		if (number == SIGUSR1 && kes_config_awaits_trigger(session->info.config)) {
			on_trigger(session, kes_clock_ns(session->info.clock), "SIGUSR1 on the device");
		} else if (number == SIGTERM || number == SIGINT ||
			   (number == SIGHUP && session->info.writes_files)) {
			session->is_exiting = true;
			// It waited for a crash, and none came.
			session->is_discarded |= session->info.is_daemons_own && !session->trigger[0] &&
						 !kes_host_link_is_connected(session->host);
			stop(session, "the daemon got a signal");
		}
	}
}

static void start_running(struct session *session)
{
	session->phase = RUNNING;
	session->has_run = true;
	session->file_output.started_ns = session->started_ns = kes_clock_ns(session->info.clock);
	if (session->info.config->duration_ms)
		session->duration_end_ms = kes_now_ms() + session->info.config->duration_ms;
	kes_host_link_announce(session->host);
	if (session->info.writes_files)
		kes_log(kes_backlog_is_ring(session->backlog)
				? "recording into a ring, which a trigger or SIGUSR1 saves to %s"
				: "recording to %s",
			session->file_output.files->current.file.path);
	if (session->info.is_daemons_own)
		kes_log("session %s records into a ring that survives a reset", session->info.id);
	kes_session_command_release(session->command);
}

/* Whether the session can afford to let its command's last output leave at the pace of the link. */
static bool awaits_delivery(const struct session *session, uint64_t now_ms)
{
	if (session->is_exiting || session->is_discarded ||
	    now_ms >= kes_host_link_lease_end_ms(session->host))
		return false;
	return session->info.writes_files || kes_host_link_takes_frames(session->host) ||
	       !kes_host_link_is_detached(session->host);
}

/* Whether frames that are still here may go to a host other than the one that started the session. */
static bool may_change_hosts(const struct session *session)
{
	const struct kes_host_link *host = session->host;
	return session->has_run && !session->is_discarded &&
	       (kes_host_link_takeovers(host) || session->is_exiting ||
		(!kes_host_link_takes_frames(host) &&
		 (session->phase == STOPPING || kes_host_link_is_detached(host))));
}

/* A source that has left STATE to the host's cache stays until that host has every event. */
static void follow_cache(struct session *session)
{
	if (may_change_hosts(session))
		kes_sources_forget_cache(session->sources);
	const bool awaits_host = session->has_run && !session->is_discarded &&
				 kes_backlog_spool(session->backlog)->frames.oldest;
	if (!awaits_host || !kes_sources_use_cache(session->sources))
		kes_sources_finish_last(session->sources);
}

/* Moves on to each phase that is due. */
static void advance(struct session *session)
{
	struct kes_sources *sources = session->sources;
	if (session->phase == PREPARING &&
	    kes_sources_all_at(sources, KESTRACE__WORKER_STATUS__STAGE__PREPARED)) {
		kes_sources_write_begin(sources);
		session->phase = ENABLING;
		kes_sources_order(sources, KESTRACE__WORKER_STATUS__STAGE__ENABLED);
	}
	if (session->phase == ENABLING &&
	    kes_sources_all_at(sources, KESTRACE__WORKER_STATUS__STAGE__ENABLED))
		start_running(session);

	const uint64_t now_ms = kes_clock_watch_looked_ms(session->clocks);
	if (now_ms >= session->duration_end_ms && !session->trigger[0])
		stop(session, "the duration was reached");
	if (session->has_run && now_ms >= session->after_trigger_end_ms)
		stop(session, "the trigger");
	if (!kes_backlog_limit_store(session->backlog))
		stop(session, "its metadata outgrew 32 MiB");
	// A ring is there to wait for something rare, so it waits for its host too.
	if (now_ms >= kes_host_link_lease_end_ms(session->host) && session->has_run &&
	    kes_config_is_ring(session->info.config))
		kes_host_link_detach(session->host);
	if (now_ms >= kes_host_link_lease_end_ms(session->host))
		stop(session, "the host did not come back");
	follow_cache(session);
	if (!kes_sources_all_ended(sources))
		return;
	stop(session, "no source is left");
	if (session->phase != ENDED &&
	    kes_session_command_finish(session->command, !awaits_delivery(session, now_ms),
				       kes_sources_have_stuck_worker(sources))) {
		kes_backlog_add_own(session->backlog,
				    kes_session_frame_end(&session->info, session->started_ns,
							  session->stopped_ns, session->stop_reason));
		session->phase = ENDED;
		session->ended_ms = now_ms;
	}
}

static void deliver(struct session *session)
{
	kes_session_command_deliver(session->command);
	kes_sources_ask_for_rules(session->sources);
	kes_sources_ask_for_flushes(session->sources);
	kes_backlog_release_yielding(session->backlog);
	kes_host_link_deliver(session->host);
	if (session->info.writes_files && session->has_run)
		kes_file_output_deliver(&session->file_output);
	if (session->file_output.has_failed)
		stop(session, "the capture could not be written");
}

/* When an ended session stops waiting for its frames to be taken. */
static uint64_t give_up_ms(const struct session *session)
{
	if (!session->has_run || !kes_backlog_spool(session->backlog)->frames.oldest || session->is_discarded)
		return 0;
	if (session->is_exiting)
		return kes_host_link_is_connected(session->host) ? session->ended_ms + LAST_DELIVERY_MS : 0;
	return kes_host_link_lease_end_ms(session->host);
}

static void look_at_clocks(struct session *session)
{
	const bool records = session->phase > PREPARING && !kes_sources_all_ended(session->sources);
	const uint64_t held_up_ms = kes_clock_watch_look(session->clocks, records);
	if (held_up_ms) {
		kes_host_link_excuse(session->host, held_up_ms);
		kes_sources_excuse(session->sources);
	}
}

static void wait_and_serve(struct session *session, int signals)
{
	enum {
		SIGNALS_AT,
		CLOCKS_AT,
		HOST_AT = CLOCKS_AT + KES_CLOCK_WATCH_FDS,
		SOCKET_AT,
		COMMAND_AT = SOCKET_AT + KES_SESSION_SOCKET_FDS,
		SOURCES_AT = COMMAND_AT + KES_SESSION_COMMAND_FDS,
	};
	struct pollfd fds[SOURCES_AT + 1 + KES_SESSION_SOURCES_MAX] = { { .fd = signals, .events = POLLIN } };
	for (size_t i = SOCKET_AT; i < COMMAND_AT; i++)
		fds[i].fd = -1;
	if (session->socket)
		kes_session_socket_poll(session->socket, fds + SOCKET_AT);
	// A session that only holds data, and has no lease, sleeps until it is called.
	const bool has_deadline = session->phase != ENDED || give_up_ms(session) != KES_NEVER ||
				  kes_host_link_is_connected(session->host);
	const uint64_t look_ms = kes_clock_watch_poll(session->clocks, kes_sources_all_idle(session->sources),
						      fds + CLOCKS_AT);
	const uint64_t deadlines_ms[] = {
		has_deadline ? look_ms : KES_NEVER,
		kes_session_command_poll(session->command, fds + COMMAND_AT),
		kes_host_link_poll(session->host, fds + HOST_AT),
		kes_sources_poll(session->sources, fds + SOURCES_AT),
		session->trigger[0] ? KES_NEVER : session->duration_end_ms,
		session->phase == RUNNING ? session->after_trigger_end_ms : KES_NEVER,
		session->phase < STOPPING ? kes_host_link_lease_end_ms(session->host) : KES_NEVER,
		session->phase == ENDED ? give_up_ms(session) : KES_NEVER,
	};
	uint64_t deadline_ms = KES_NEVER;
	for (size_t i = 0; i < KES_COUNT(deadlines_ms); i++)
		deadline_ms = KES_MIN(deadline_ms, deadlines_ms[i]);
	poll(fds, SOURCES_AT + 1 + kes_sources_count(session->sources), kes_timeout_until(deadline_ms));

	kes_clock_watch_serve(session->clocks, fds + CLOCKS_AT);
	look_at_clocks(session);
	if (fds[SIGNALS_AT].revents)
		take_signals(session, signals);
	kes_sources_serve(session->sources, fds + SOURCES_AT);
	kes_session_command_serve(session->command, fds + COMMAND_AT);
	if (kes_session_command_has_ended(session->command) && !session->trigger[0])
		stop(session, "the command ended");
	if (fds[HOST_AT].revents)
		kes_host_link_exchange(session->host);
	take_requests(session);
	if (session->socket)
		kes_session_socket_serve(session->socket, fds + SOCKET_AT, on_caller, session);
}

static int begin(struct session *session, struct kes_error *err)
{
	struct kes_session_info *info = &session->info;
	kes_session_make_id(info->id);
	KES_TRY(kes_backlog_check_memory(session->backlog, err));
	if (!info->writes_files)
		kes_login_scope_leave();
	// The command is forked first, so that only the workers inherit the agent's CPUs and priority.
	KES_TRY(kes_session_command_hold(session->command, err));
	KES_TRY(kes_scheduling_apply(info->config, err));
	kes_journal_recover(info->daemon->state_dir);
	if (!info->writes_files) {
		KES_TRY(kes_sessions_check_limit(info->daemon, err));
		KES_TRY(kes_session_socket_open(info, &session->socket, err));
	}
	return kes_sources_start(session->sources, kes_session_command_pid(session->command),
				 kes_session_command_guard_fd(session->command), err);
}

/* The daemon was told to exit. False if the session must go on instead, because its frames could not be
 * saved. */
static bool save_frames(struct session *session)
{
	const char *id = session->info.id;
	kes_host_link_detach(session->host);
	char *names[KES_SESSION_SOURCES_MAX];
	Kestrace__Response__Sessions__Session row = describe(session, names);
	row.has_host = false;
	struct kes_error err;
	if (kes_saved_session_write(&session->info, session->backlog, &row,
				    kes_host_link_takeovers(session->host), &err) == 0) {
		kes_log("session %s is saved, for `kestrace attach`", id);
		return true;
	}
	// Without the state folder its socket is gone too, so no host could ever fetch it.
	const bool stays = !session->has_failed_to_save && err.code != -ENOENT;
	// Its process forks and exits, so that a daemon that waits for it can exit too.
	const pid_t pid = stays ? fork() : -1;
	if (pid > 0)
		_exit(0);
	kes_log("cannot save session %s: %s; %s", id, err.text,
		pid < 0 ? "its data is lost" : "its process stays, until it is fetched or signalled again");
	session->has_failed_to_save = true;
	session->is_exiting = false;
	return pid < 0;
}

/* The session has stopped waiting for a host. True if its process may exit. */
static bool leave(struct session *session)
{
	const struct kes_frame_queue *left = &kes_backlog_spool(session->backlog)->frames;
	if (!session->has_run || !left->oldest)
		return true;
	if (session->is_exiting && !session->is_discarded)
		return save_frames(session);
	kes_log("session %s ended with %zu bytes that no host took", session->info.id, left->bytes);
	return true;
}

static void run_to_end(struct session *session, int signals)
{
	for (;;) {
		advance(session);
		deliver(session);
		if (session->phase == ENDED &&
		    kes_clock_watch_looked_ms(session->clocks) >= give_up_ms(session) && leave(session))
			return;
		wait_and_serve(session, signals);
	}
}

/* Takes *@link, if it gets that far. False when memory is out. */
static bool make_parts(struct session *session, struct kes_link **link)
{
	const struct kes_session_info *info = &session->info;
	if (!(session->backlog = kes_backlog_new(info)) ||
	    !(session->host = kes_host_link_new(info, session->backlog, *link)))
		return false;
	*link = NULL;
	session->file_output.info = info;
	session->file_output.backlog = session->backlog;
	session->command = kes_session_command_new(info, session->backlog, session->host);
	session->sources = kes_sources_new(
		info, session->backlog, session->host,
		(struct kes_sources_callbacks){ session, on_trigger, on_variable, on_source_failure });
	session->clocks = kes_clock_watch_new(info, session->backlog);
	return session->command && session->sources && session->clocks;
}

static void kes_auto_session(struct session *session)
{
	if (session->socket)
		kes_session_socket_close(session->socket);
	if (session->clocks)
		kes_clock_watch_free(session->clocks);
	if (session->sources)
		kes_sources_free(session->sources);
	if (session->command)
		kes_session_command_free(session->command);
	if (session->host)
		kes_host_link_free(session->host, session->failure.text);
	if (session->backlog)
		kes_backlog_free(session->backlog);
}

/* At most one of @host and @files is given. */
static int run(const struct kes_daemon *daemon, Kestrace__SessionConfig *config, struct kes_link *host,
	       struct kes_cached_ids cached, struct kes_capture_series *files, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *link = host;
	KES_AUTO(session)
	struct session session = { .info = { .daemon = daemon,
					     .config = config,
					     .cached = cached,
					     .writes_files = files != NULL,
					     .is_daemons_own = !host && !files,
					     .rotates_files = files && files->rotate_bytes },
				   .file_output.files = files,
				   .begun_ms = kes_clock_ns(CLOCK_BOOTTIME) / KES_NS_PER_MS,
				   .duration_end_ms = KES_NEVER,
				   .after_trigger_end_ms = KES_NEVER };
	// kes_config_unpack() has checked the clock's name.
	KES_TRY(kes_config_clock(config, &session.info.clock, err));
	if (!make_parts(&session, &link)) {
		const int result = kes_fail_memory(err);
		session.failure = *err;
		return result;
	}
	KES_AUTO(fd) int signals = kes_signals_open(err);
	if (signals < 0 || begin(&session, err) < 0) {
		session.failure = *err;
		stop(&session, "it could not start");
	}
	run_to_end(&session, signals);
	*err = session.failure;
	if (!session.has_run)
		return kes_error_code(err);
	if (session.lost_source || session.file_output.has_failed ||
	    kes_backlog_is_incomplete(session.backlog))
		return KES_EXIT_PARTIAL;
	return kes_session_command_has_failed(session.command) ? KES_EXIT_COMMAND_FAILED : KES_EXIT_DONE;
}

int kes_session_serve(const struct kes_daemon *daemon, Kestrace__SessionConfig *config, struct kes_link *host,
		      struct kes_cached_ids cached, struct kes_error *err)
{
	return run(daemon, config, host, cached, NULL, err);
}

int kes_session_record(const struct kes_daemon *daemon, Kestrace__SessionConfig *config,
		       struct kes_capture_series *files, struct kes_error *err)
{
	return run(daemon, config, NULL, (struct kes_cached_ids){ 0 }, files, err);
}

int kes_session_watch(const struct kes_daemon *daemon, Kestrace__SessionConfig *config, struct kes_error *err)
{
	return run(daemon, config, NULL, (struct kes_cached_ids){ 0 }, NULL, err);
}
