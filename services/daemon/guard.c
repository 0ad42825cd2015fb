#include "daemon/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/guard_name.h"
#include "base/scope.h"
#include "daemon/journal.h"
#include "daemon/process_session.h"

/* The job is in the environment, so that no pattern for this program's command line matches the shell's. */
#define FOLDER_VARIABLE "KES_GUARD_FOLDER"
#define LEADER_VARIABLE "KES_GUARD_LEADER"
/* The program is kept open, for its file may be replaced or removed meanwhile. A line says that the leader is
 * gone. */
#define SCRIPT                                                                                               \
	"echo -n " KES_GUARD_COMM                                                                            \
	" 2>/dev/null >/proc/self/comm; echo; while read -r line; do unset " LEADER_VARIABLE                 \
	"; done; exec /proc/self/fd/3"

enum {
	PROGRAM_FD = 3,
	JOURNAL_RETRY_MS = 200,
};

bool kes_guard_clean_up(void)
{
	const char *folder = getenv(FOLDER_VARIABLE);
	if (!folder)
		return false;
	kes_journal_recover(folder);
	uint64_t leader;
	if (kes_str_to_u64(kes_str_of(getenv(LEADER_VARIABLE)), 10, &leader) && leader > 1 &&
	    leader <= INT32_MAX)
		kes_process_session_end((pid_t)leader);
	// A dying worker may still hold its journal a moment after the guard's socket has closed.
	kes_sleep_ms(JOURNAL_RETRY_MS);
	kes_journal_recover(folder);
	return true;
}

static void run_guard(const char *state_dir, pid_t leader, int fd)
{
	setsid();
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	dup2(fd, STDIN_FILENO);
	dup2(fd, STDOUT_FILENO);
	kes_close_all_but(-1);
	char number[16];
	snprintf(number, sizeof(number), "%d", leader);
	if (setenv(FOLDER_VARIABLE, state_dir, 1) < 0 || setenv(LEADER_VARIABLE, number, 1) < 0)
		_exit(1);
	if (open("/proc/self/exe", O_PATH) == PROGRAM_FD) {
		execl("/bin/sh", "sh", "-c", SCRIPT, (char *)NULL);
		execlp("sh", "sh", "-c", SCRIPT, (char *)NULL);
	}
	// A device with no shell has a guard with this program's file, though not with its name.
	prctl(PR_SET_NAME, KES_GUARD_COMM);
	char byte = '\n';
	if (write(STDOUT_FILENO, &byte, 1) != 1)
		_exit(1);
	while (read(STDIN_FILENO, &byte, 1) == 1)
		unsetenv(LEADER_VARIABLE);
	kes_guard_clean_up();
	_exit(0);
}

void kes_guard_start(struct kes_guard *guard, const char *state_dir, pid_t leader)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return;
	KES_AUTO(fd) int ours = pair[0], theirs = pair[1];
	const pid_t pid = fork();
	if (pid == 0)
		run_guard(state_dir, leader, theirs);
	if (pid < 0)
		return;
	kes_close(&theirs);
	*guard = (struct kes_guard){ pid, kes_take_fd(&ours) };
	// Wait until it is ready, so that its start is in no recording.
	char byte;
	if (read(guard->fd, &byte, 1) != 1)
		kes_guard_dismiss(guard);
}

void kes_guard_forget_leader(const struct kes_guard *guard)
{
	if (guard->pid)
		send(guard->fd, "\n", 1, MSG_NOSIGNAL);
}

void kes_guard_dismiss(struct kes_guard *guard)
{
	if (!guard->pid)
		return;
	kill(guard->pid, SIGKILL);
	waitpid(guard->pid, NULL, 0);
	close(guard->fd);
	*guard = (struct kes_guard){ 0 };
}

void kes_guard_leave(struct kes_guard *guard)
{
	if (guard->pid)
		close(guard->fd);
	*guard = (struct kes_guard){ 0 };
}
