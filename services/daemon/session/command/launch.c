#include "daemon/session/command/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/signals.h"
#include "daemon/daemon.h"
#include "daemon/process_session.h"

/* Not the agent's name, or the sources would leave its events out. */
#define HELD_COMM "kestrace-run"
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	STATUS_CANNOT_RUN = 127  // as a shell has it
};

static bool is_program(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Searching before the fork lets a typing error fail the start, and keeps failed execs out of the capture. */
static int find_program(const char *name, struct kes_buf *path, struct kes_error *err)
{
	if (strchr(name, '/')) {
		kes_buf_add_text(path, name);
		return is_program(name) ? kes_buf_check(path, err)
					: kes_fail_errno(err, "cannot run %s on the device", name);
	}
	const char *folders = getenv("PATH") ? getenv("PATH") : DEFAULT_PATH;
	for (struct kes_str rest = kes_str_of(folders); rest.size;) {
		const struct kes_str folder = kes_str_cut(&rest, ':');
		path->size = 0;
		kes_buf_printf(path, "%.*s%s/%s", KES_STR_ARG(folder), folder.size ? "" : ".", name);
		if (is_program(kes_buf_text(path)))
			return kes_buf_check(path, err);
	}
	return kes_fail(err, -ENOENT, "the device has no program \"%.200s\" in %.160s; %s", name, folders,
			strpbrk(name, " |;<>&") ? "for shell text, write -- sh -c 'TEXT'" : "give its path");
}

/* Each ends with a zero byte. False if the session has gone. */
static bool take_variables(int gate)
{
	for (;;) {
		struct kes_buf assignment = { 0 };  // it becomes a part of the environment
		char byte = 1;
		while (byte && read(gate, &byte, 1) == 1)
			kes_buf_add_char(&assignment, byte);
		if (byte || assignment.failed || !assignment.data)
			return false;
		if (assignment.size == 1)
			return true;
		putenv((char *)assignment.data);
	}
}

static void run_child(const char *path, char *const *argv, int gate, const int outputs[2])
{
	prctl(PR_SET_NAME, HELD_COMM);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setsid();
	dup2(outputs[0], STDOUT_FILENO);
	dup2(outputs[1], STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	kes_close_all_but(gate);
	kes_signals_reset();

	if (write(gate, "", 1) != 1 || !take_variables(gate))
		_exit(STATUS_CANNOT_RUN);
	execvp(path, argv);
	kes_log("cannot run %s: %s", path,
		errno == ENOENT ? "its interpreter or its dynamic loader is missing" : strerror(errno));
	_exit(STATUS_CANNOT_RUN);
}

static int open_output(int *ours, int *theirs, struct kes_error *err)
{
	KES_TRY(kes_pipe_open(ours, theirs, err));
	fcntl(*ours, F_SETFL, O_NONBLOCK);
	// The command should not have to wait while the session is kept off its CPU.
	fcntl(*ours, F_SETPIPE_SZ, KES_LAUNCH_PIPE_BYTES);
	return 0;
}

int kes_launch_hold(struct kes_launch *launch, char *const *words, size_t count, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	KES_TRY(find_program(words[0], &path, err));
	KES_AUTO(free) char **argv = calloc(count + 1, sizeof(*argv));
	if (!argv)
		return kes_fail_memory(err);
	memcpy(argv, words, count * sizeof(*argv));

	KES_AUTO(fd) int output = -1, errors = -1;
	KES_TRY(open_output(&launch->outputs[0], &output, err));
	KES_TRY(open_output(&launch->outputs[1], &errors, err));
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return kes_fail_errno(err, "socketpair");
	KES_AUTO(fd) int theirs = pair[1];
	launch->gate = pair[0];

	const pid_t pid = fork();
	if (pid < 0)
		return kes_fail_errno(err, "fork the command");
	if (pid == 0)
		run_child(kes_buf_text(&path), argv, theirs, (const int[]){ output, errors });
	launch->pid = pid;
	kes_close(&theirs);
	char byte;
	if (read(launch->gate, &byte, 1) != 1)
		return kes_fail(err, -ECHILD, "the command's process died");
	return 0;
}

void kes_launch_set_variable(const struct kes_launch *launch, const char *assignment)
{
	kes_fd_write_all(launch->gate, assignment, strlen(assignment) + 1);
}

void kes_launch_release(struct kes_launch *launch)
{
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	kes_close(&launch->gate);
}

bool kes_launch_has_ended(const struct kes_launch *launch, siginfo_t *how)
{
	how->si_pid = 0;
	return launch->pid && waitid(P_PID, (id_t)launch->pid, how, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       how->si_pid;
}

void kes_launch_free(struct kes_launch *launch)
{
	if (launch->pid) {
		kes_process_session_signal(launch->pid, SIGKILL);
		waitpid(launch->pid, NULL, WNOHANG);
	}
	kes_close(&launch->gate);
	kes_close(&launch->outputs[0]);
	kes_close(&launch->outputs[1]);
	launch->pid = 0;
}
