#include "daemon/child.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptors.h"

enum {
	// What waits here is outside the spool's bound, so keep it small.
	CHANNEL_BYTES = 32 << 10,
	DYING_MS = 10000,
};

int kes_child_start(struct kes_child *child, kes_child_main run, const void *argument,
		    const int shared_fds[2], struct kes_error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return kes_fail_errno(err, "socketpair");
	KES_AUTO(fd) int theirs = pair[1];
	setsockopt(theirs, SOL_SOCKET, SO_SNDBUF, &(int){ CHANNEL_BYTES }, sizeof(int));
	KES_AUTO(link) struct kes_link *link = NULL;
	KES_TRY(kes_link_open(pair[0], KES_FRAME_BODY_MAX, &link, err));

	const pid_t pid = fork();
	if (pid < 0)
		return kes_fail_errno(err, "fork");
	if (pid == 0) {
		kes_close_all_but_three(theirs, shared_fds[0], shared_fds[1]);
		// Standard output may be carrying a capture.
		dup2(STDERR_FILENO, STDOUT_FILENO);
		struct kes_link *parent;
		if (kes_link_open(theirs, KES_FRAME_BODY_MAX, &parent, err) < 0)
			_exit(1);
		run(parent, argument);
		_exit(0);
	}
	*child = (struct kes_child){ pid, KES_TAKE(link) };
	return 0;
}

int kes_child_end(struct kes_child *child, struct kes_error *err)
{
	// A child that is already on its way out keeps its own status.
	kill(child->pid, SIGKILL);
	int status = 0;
	// One that is stuck in a driver cannot die, and must not hold up its parent.
	const uint64_t deadline_ms = kes_now_ms() + DYING_MS;
	while (waitpid(child->pid, &status, WNOHANG) == 0 && kes_now_ms() < deadline_ms)
		kes_sleep_ms(1);
	kes_link_free(child->link);
	*child = (struct kes_child){ 0 };

	if (WIFSIGNALED(status))
		return kes_fail(err, -EIO, "its process died of signal %d (%s)", WTERMSIG(status),
				strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status)
		       ? kes_fail(err, -EIO, "its process exited with status %d", WEXITSTATUS(status))
		       : 0;
}
