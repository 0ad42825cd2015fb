#include "analysis/live/snapshot.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/scope.h"

/* The child's error follows its text, and has the code 0 if there was none. */
static int take_error(struct kes_buf *text, int status, struct kes_error *err)
{
	if (WIFSIGNALED(status))
		return kes_fail(err, -ECHILD, "the process that works out the tables was killed: %s",
				strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) || text->size < sizeof(*err))
		return kes_fail(err, -ECHILD, "the process that works out the tables ended with status %d",
				WEXITSTATUS(status));
	text->size -= sizeof(*err);
	memcpy(err, text->data + text->size, sizeof(*err));
	return err->code;
}

int kes_snapshot(int (*write)(void *context, int fd, struct kes_error *err), void *context,
		 struct kes_buf *out, struct kes_error *err)
{
	KES_AUTO(fd) int read_end = -1, write_end = -1;
	KES_TRY(kes_pipe_open(&read_end, &write_end, err));
	const pid_t child = fork();
	if (child < 0)
		return kes_fail_errno(err, "fork, to work out the tables");
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		struct kes_error failure = { 0 };
		failure.code = write(context, write_end, &failure);
		_exit(kes_fd_write_all(write_end, &failure, sizeof(failure)) < 0);
	}
	kes_close(&write_end);
	out->size = 0;
	const int result = kes_fd_read_all(read_end, "the tables", SIZE_MAX, out, err);
	if (result < 0)
		kill(child, SIGKILL);
	int status = 0;
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	KES_TRY(result);
	return take_error(out, status, err);
}
