/* The session's command: its output and its end become packets, and its end is the session's. */
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/session_parts.h"

enum {
	// A pipe's capacity, so that one read takes all that an ended command has left.
	READ_BYTES = 64 << 10,
	GRACE_MS = 2000,
};

int kes_command_hold(struct kes_session *session, struct kes_error *err)
{
	const Kestrace__CommandConfig *config = session->config->command;
	if (!config)
		return 0;
	if (!session->daemon->allows_commands)
		return kes_fail(
			err, -EPERM,
			"this daemon runs no commands; start it with --allow-run, or use an ssh:// target");
	KES_TRY(kes_launch_hold(&session->command, config->argv, config->n_argv, err));
	session->command_pid = session->command.pid;
	return 0;
}

void kes_command_release(struct kes_session *session)
{
	if (session->command.pid)
		kes_launch_release(&session->command);
}

void kes_command_stop(struct kes_session *session)
{
	if (!session->command.pid)
		return;
	kes_launch_signal(&session->command, SIGTERM);
	kes_launch_signal(&session->command, SIGCONT);
	session->command_due_ms = kes_now_ms() + GRACE_MS;
}

/* No host may come for days, and the command must not wait for one. */
static bool is_unheard(const struct kes_session *session)
{
	return session->config->detached && !session->host && !session->files;
}

static void drop_output(struct kes_session *session)
{
	Kestrace__Warning warning = KESTRACE__WARNING__INIT;
	warning.text = kes_message_text("some of the command's output was dropped, while the spool was full");
	if (!session->has_dropped_output)
		kes_session_write_state(session, KES_STATE_KEY_WARNINGS,
					KES_PACKET(WARNING, warning, &warning));
	session->has_dropped_output = true;
}

uint64_t kes_command_poll(const struct kes_session *session, struct pollfd *fds)
{
	// Like a source, a command that writes faster than the link can carry waits.
	const bool waits = (kes_session_is_full(session) && !is_unheard(session)) ||
			   (session->is_holding && session->host &&
			    kes_link_queued(session->host) >= KES_LINK_QUEUE_BYTES);
	for (size_t i = 0; i < KES_COMMAND_FDS; i++)
		fds[i] = (struct pollfd){ .fd = waits ? -1 : session->command.outputs[i], .events = POLLIN };
	return session->command_due_ms;
}

static void pass_output(struct kes_session *session, size_t index)
{
	uint8_t bytes[READ_BYTES];
	int *fd = &session->command.outputs[index];
	const ssize_t size = *fd < 0 ? 0 : read(*fd, bytes, sizeof(bytes));
	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		kes_close(fd);
	if (size <= 0)
		return;
	if (kes_session_is_full(session) && is_unheard(session)) {
		drop_output(session);
		return;
	}
	Kestrace__CommandOutput output = KESTRACE__COMMAND_OUTPUT__INIT;
	KES_SET(&output, is_error, index == 1);
	KES_SET(&output, text, kes_message_bytes(kes_str_bytes(bytes, (size_t)size)));
	if (kes_output_notice(session, NULL, &output))
		KES_SET(&output, was_shown, true);
	kes_session_write_data(session, KES_PACKET(COMMAND_OUTPUT, command_output, &output));
}

/* @status is null if even SIGKILL has not ended it. */
static void conclude(struct kes_session *session, const int *status)
{
	for (size_t i = 0; i < KES_COMMAND_FDS; i++)
		pass_output(session, i);
	kes_launch_free(&session->command);
	session->command_due_ms = KES_NEVER;

	Kestrace__CommandEnd end = KESTRACE__COMMAND_END__INIT;
	KES_SET(&end, pid, (uint32_t)session->command_pid);
	if (status && WIFSIGNALED(*status))
		KES_SET(&end, signal, (uint32_t)WTERMSIG(*status));
	else if (status)
		KES_SET(&end, status, (uint32_t)WEXITSTATUS(*status));
	KES_SET(&end, outlasted_session, session->phase >= KES_SESSION_STOPPING);
	kes_session_write_state(session, KES_KEY_COMMAND_END, KES_PACKET(COMMAND_END, command_end, &end));
	if (!session->trigger[0])
		kes_session_stop(session, "the command ended");
}

void kes_command_serve(struct kes_session *session, const struct pollfd *fds)
{
	for (size_t i = 0; i < KES_COMMAND_FDS; i++)
		if (fds[i].revents)
			pass_output(session, i);
	int status;
	if (kes_launch_reap(&session->command, &status)) {
		conclude(session, &status);
	} else if (kes_now_ms() >= session->command_due_ms && session->command_is_killed) {
		conclude(session, NULL);
	} else if (kes_now_ms() >= session->command_due_ms) {
		kes_launch_signal(&session->command, SIGKILL);
		session->command_is_killed = true;
		session->command_due_ms = kes_now_ms() + GRACE_MS;
	}
}
