#include "daemon/session/command/command.h"
#include "daemon/guard.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/process_session.h"
#include "daemon/session/command/launch.h"
#include "daemon/session/command/output.h"

enum {
	OUTPUTS = 2,
	READ_BYTES = 64 << 10,
};

struct kes_session_command {
	const struct kes_session_info *info;
	struct kes_backlog *backlog;
	struct kes_session_output *output;
	struct kes_launch launch;  // freed once the command and all that it started have ended
	struct kes_guard guard;
	bool has_ended, has_failed;
	bool outlasted_session;
	uint64_t end_due_ms;  // KES_NEVER unless they have been told to end
	bool is_killed;
};

struct kes_session_command *kes_session_command_new(const struct kes_session_info *info,
						    struct kes_backlog *backlog, struct kes_host_link *host)
{
	KES_AUTO(free) struct kes_session_command *command = malloc(sizeof(*command));
	if (!command)
		return NULL;
	*command = (struct kes_session_command){ .info = info,
						 .backlog = backlog,
						 .output = kes_session_output_new(info, backlog, host),
						 .launch = KES_LAUNCH_INIT,
						 .end_due_ms = KES_NEVER };
	return command->output ? KES_TAKE(command) : NULL;
}

void kes_session_command_free(struct kes_session_command *command)
{
	kes_guard_dismiss(&command->guard);
	kes_launch_free(&command->launch);
	kes_session_output_free(command->output);
	free(command);
}

int kes_session_command_hold(struct kes_session_command *command, struct kes_error *err)
{
	const Kestrace__CommandConfig *config = command->info->config->command;
	if (!config)
		return 0;
	if (!command->info->daemon->allows_commands)
		return kes_fail(
			err, -EPERM,
			"this daemon runs no commands; start it with --allow-run, or use an ssh:// target");
	KES_TRY(kes_launch_hold(&command->launch, config->argv, config->n_argv, err));
	kes_guard_start(&command->guard, command->info->daemon->state_dir, command->launch.pid);
	return 0;
}

int kes_session_command_guard_fd(const struct kes_session_command *command)
{
	return command->guard.pid ? command->guard.fd : -1;
}

void kes_session_command_set_variable(struct kes_session_command *command, const char *assignment)
{
	if (command->launch.gate >= 0)
		kes_launch_set_variable(&command->launch, assignment);
}

void kes_session_command_release(struct kes_session_command *command)
{
	if (command->launch.pid)
		kes_launch_release(&command->launch);
}

pid_t kes_session_command_pid(const struct kes_session_command *command)
{
	return command->launch.pid;
}

void kes_session_command_stop(struct kes_session_command *command)
{
	if (!command->launch.pid)
		return;
	siginfo_t how;
	command->outlasted_session = !kes_launch_has_ended(&command->launch, &how);
	kes_process_session_ask_to_end(command->launch.pid);
	command->end_due_ms = kes_now_ms() + KES_PROCESS_GRACE_MS;
}

uint64_t kes_session_command_poll(const struct kes_session_command *command, struct pollfd *fds)
{
	for (size_t i = 0; i < OUTPUTS; i++)
		fds[i] = (struct pollfd){ .fd = command->launch.outputs[i], .events = POLLIN };
	fds[OUTPUTS] = kes_session_output_pollfd(command->output);
	return command->end_due_ms != KES_NEVER && command->has_ended ? kes_now_ms() + KES_PROCESS_POLL_MS
								      : command->end_due_ms;
}

/* Reads all that the pipe holds, but does not chase a command that keeps writing. */
static void read_output(struct kes_session_command *command, size_t index)
{
	uint8_t bytes[READ_BYTES];
	int *fd = &command->launch.outputs[index];
	for (size_t total = 0; *fd >= 0 && total < KES_LAUNCH_PIPE_BYTES; total += sizeof(bytes)) {
		const ssize_t size = read(*fd, bytes, sizeof(bytes));
		if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
			kes_close(fd);
		if (size > 0)
			kes_session_output_add(command->output, index == 1,
					       kes_str_bytes(bytes, (size_t)size));
		if (size < (ssize_t)sizeof(bytes))
			return;
	}
}

/* @how is null if even SIGKILL has not ended it. */
static void record_end(struct kes_session_command *command, const siginfo_t *how)
{
	Kestrace__CommandEnd end = KESTRACE__COMMAND_END__INIT;
	KES_SET(&end, pid, (uint32_t)command->launch.pid);
	if (how && how->si_code == CLD_EXITED)
		KES_SET(&end, status, (uint32_t)how->si_status);
	else if (how)
		KES_SET(&end, signal, (uint32_t)how->si_status);
	KES_SET(&end, outlasted_session, command->outlasted_session);
	command->has_ended = true;
	command->has_failed = !command->outlasted_session && (end.status || end.signal);
	kes_backlog_add_state(command->backlog, KES_SESSION_KEY_COMMAND_END,
			      KES_PACKET(COMMAND_END, command_end, &end));
}

/* Once they have been told to end: kills them when that is due, and lets go of them when they are gone. */
static void follow_processes(struct kes_session_command *command)
{
	const bool is_overdue = kes_now_ms() >= command->end_due_ms;
	if (is_overdue && !command->is_killed) {
		kes_process_session_signal(command->launch.pid, SIGKILL);
		command->is_killed = true;
		command->end_due_ms = kes_now_ms() + KES_PROCESS_GRACE_MS;
		return;
	}
	if (!is_overdue && (!command->has_ended || kes_process_session_signal(command->launch.pid, 0)))
		return;
	if (!command->has_ended)
		record_end(command, NULL);
	for (size_t i = 0; i < OUTPUTS; i++)
		read_output(command, i);
	kes_guard_forget_leader(&command->guard);
	kes_launch_free(&command->launch);
	command->end_due_ms = KES_NEVER;
}

void kes_session_command_serve(struct kes_session_command *command, const struct pollfd *fds)
{
	for (size_t i = 0; i < OUTPUTS; i++)
		if (fds[i].revents)
			read_output(command, i);
	siginfo_t how;
	if (!command->has_ended && kes_launch_has_ended(&command->launch, &how))
		record_end(command, &how);
	if (command->end_due_ms != KES_NEVER)
		follow_processes(command);
}

void kes_session_command_deliver(struct kes_session_command *command)
{
	kes_session_output_deliver(command->output);
}

bool kes_session_command_has_ended(const struct kes_session_command *command)
{
	return command->has_ended;
}

bool kes_session_command_has_failed(const struct kes_session_command *command)
{
	return command->has_failed;
}

bool kes_session_command_finish(struct kes_session_command *command, bool hurries, bool has_stuck_worker)
{
	if (command->launch.pid)
		return false;
	(has_stuck_worker ? kes_guard_leave : kes_guard_dismiss)(&command->guard);
	return kes_session_output_finish(command->output, hurries);
}
