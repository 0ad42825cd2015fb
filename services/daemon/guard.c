#include "daemon/guard.h"

#include <fcntl.h>
#include <signal.h>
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
#define JOB_VARIABLE "KES_GUARD_JOB"
#define JOURNAL_JOB "journal "
#define PROCESSES_JOB "processes "
/* The program is kept open, for its file may be replaced or removed meanwhile. */
#define SCRIPT                                                                                               \
	"echo -n " KES_GUARD_COMM " 2>/dev/null >/proc/self/comm; echo; read -r line; exec /proc/self/fd/3"

enum {
	PROGRAM_FD = 3,
	JOURNAL_TRIES = 2,
	JOURNAL_RETRY_MS = 200,
};

/* A dying worker may still hold its journal a moment after the guard's socket has closed. */
static void recover(const char *path)
{
	KES_AUTO(free) char *folder = strdup(path);
	char *slash = folder ? strrchr(folder, '/') : NULL;
	if (!slash)
		return;
	*slash = '\0';
	for (int tries = 0; tries < JOURNAL_TRIES && access(path, F_OK) == 0; tries++) {
		kes_sleep_ms(tries * JOURNAL_RETRY_MS);
		kes_journal_recover(folder);
	}
}

static void do_job(const char *job)
{
	struct kes_str rest = kes_str_of(job);
	uint64_t leader;
	if (kes_str_eat(&rest, JOURNAL_JOB))
		recover(rest.at);
	else if (kes_str_eat(&rest, PROCESSES_JOB) && kes_str_to_u64(rest, 10, &leader) && leader > 1 &&
		 leader <= INT32_MAX)
		kes_process_session_end((pid_t)leader);
}

bool kes_guard_clean_up(void)
{
	const char *job = getenv(JOB_VARIABLE);
	if (job)
		do_job(job);
	return job != NULL;
}

static void run_guard(const char *job, int fd)
{
	setsid();
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	dup2(fd, STDIN_FILENO);
	dup2(fd, STDOUT_FILENO);
	kes_close_all_but(-1);
	if (open("/proc/self/exe", O_PATH) == PROGRAM_FD && setenv(JOB_VARIABLE, job, 1) == 0) {
		execl("/bin/sh", "sh", "-c", SCRIPT, (char *)NULL);
		execlp("sh", "sh", "-c", SCRIPT, (char *)NULL);
	}
	// A device with no shell has a guard with this program's file, though not with its name.
	prctl(PR_SET_NAME, KES_GUARD_COMM);
	char byte = '\n';
	if (write(STDOUT_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) <= 0)
		do_job(job);
	_exit(0);
}

static void start(struct kes_guard *guard, struct kes_buf *job)
{
	int pair[2];
	const char *text = kes_buf_text(job);
	if (job->failed || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return;
	KES_AUTO(fd) int ours = pair[0], theirs = pair[1];
	const pid_t pid = fork();
	if (pid == 0)
		run_guard(text, theirs);
	if (pid < 0)
		return;
	kes_close(&theirs);
	*guard = (struct kes_guard){ pid, kes_take_fd(&ours) };
	// Wait until it is ready, so that its start is in no recording.
	char byte;
	if (read(guard->fd, &byte, 1) != 1)
		kes_guard_dismiss(guard);
}

void kes_guard_journal(struct kes_guard *guard, const char *path)
{
	KES_AUTO(buf) struct kes_buf job = { 0 };
	kes_buf_printf(&job, JOURNAL_JOB "%s", path);
	start(guard, &job);
}

void kes_guard_process_session(struct kes_guard *guard, pid_t leader)
{
	KES_AUTO(buf) struct kes_buf job = { 0 };
	kes_buf_printf(&job, PROCESSES_JOB "%d", leader);
	start(guard, &job);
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
