#include "daemon/listener.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/signals.h"
#include "daemon/connection.h"
#include "daemon/journal.h"

enum {
	// The limit for clients that have yet to show the key, and again for idle ones. One more ends the
	// oldest.
	WAITING_MAX = 32,
	// Those, the sessions, a relay to each, and some that are on their way out.
	CHILDREN_MAX = 256,
};

struct child {
	pid_t pid;
	enum kes_connection_stage stage;
};

struct listener {
	const struct kes_daemon *daemon;
	int socket;
	int signals;
	int progress[2];
	struct child children[CHILDREN_MAX];  // the oldest first
	size_t child_count;
};

/* getgrnam() needs the name service switch, which a static program lacks. */
static int find_group(const char *name, uint64_t *id, struct kes_error *err)
{
	if (kes_str_to_u64(kes_str_of(name), 10, id) && *id < UINT32_MAX)
		return 0;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_file_read("/etc/group", 16 << 20, &text, err));
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		struct kes_str line = kes_str_cut(&rest, '\n');
		const bool matches = kes_str_is(kes_str_cut(&line, ':'), name);
		kes_str_cut(&line, ':');
		if (matches && kes_str_to_u64(kes_str_cut(&line, ':'), 10, id))
			return 0;
	}
	return kes_fail(err, -ENOENT, "/etc/group has no group \"%s\"; give its number", name);
}

static int share_socket(const char *path, const char *group, struct kes_error *err)
{
	uint64_t id = 0;
	KES_TRY(find_group(group, &id, err));
	if (chown(path, (uid_t)-1, (gid_t)id) < 0 || chmod(path, 0660) < 0)
		return kes_fail_errno(err, "give %s to the group %s", path, group);
	return 0;
}

/* Each stage has its own limit, so a client without the key never ends one that has shown it, or a session.
 */
static void make_room(struct listener *listener, enum kes_connection_stage stage)
{
	size_t count = 0;
	for (size_t i = listener->child_count; i-- > 0;) {
		struct child *child = &listener->children[i];
		if (child->stage == stage && ++count > WAITING_MAX) {
			kill(child->pid, SIGTERM);
			child->stage = KES_CONNECTION_BUSY;
		}
	}
}

static void follow_children(struct listener *listener)
{
	struct kes_connection_progress progress;
	while (read(listener->progress[0], &progress, sizeof(progress)) == sizeof(progress))
		for (size_t i = 0; i < listener->child_count; i++)
			if (listener->children[i].pid == progress.pid)
				listener->children[i].stage =
					KES_MAX(listener->children[i].stage, progress.stage);
	make_room(listener, KES_CONNECTION_IDLE);
	make_room(listener, KES_CONNECTION_HANDSHAKING);
}

static void signal_children(const struct listener *listener, int number)
{
	for (size_t i = 0; i < listener->child_count; i++)
		kill(listener->children[i].pid, number);
}

/* Returns what fork() does. */
static pid_t start_child(struct listener *listener, enum kes_connection_stage stage)
{
	const pid_t pid = fork();
	if (pid > 0)
		listener->children[listener->child_count++] = (struct child){ pid, stage };
	if (pid)
		return pid;
	close(listener->socket);
	close(listener->signals);
	close(listener->progress[0]);
	// Until it runs a session, there is nothing to finish, and a signal may just end it.
	kes_signals_release(-1);
	return 0;
}

static void start_crash_watch(struct listener *listener, const struct kes_crash_watch *watch)
{
	const pid_t pid = start_child(listener, KES_CONNECTION_BUSY);
	if (pid < 0) {
		kes_log("--persist: fork: %s", strerror(errno));
	} else if (pid == 0) {
		kes_crash_watch_run(listener->daemon, watch);
		_exit(0);
	}
}

static void accept_one(struct listener *listener)
{
	KES_AUTO(fd) int fd = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0) {
		kes_sleep_ms(10);  // out of descriptors, perhaps: do not spin
		return;
	}
	if (listener->child_count == CHILDREN_MAX) {
		kes_log("refused a client: the limit is %d connections", CHILDREN_MAX);
		return;
	}
	const pid_t pid = start_child(listener, KES_CONNECTION_HANDSHAKING);
	if (pid < 0) {
		kes_log("refused a client: fork: %s", strerror(errno));
	} else if (pid == 0) {
		struct kes_error err;
		if (kes_connection_serve(listener->daemon, fd, listener->progress[1], &err) < 0)
			kes_log("%s", err.text);
		_exit(0);
	}
}

static void reap(struct listener *listener, int flags)
{
	int status;
	for (pid_t pid;
	     (listener->child_count || flags == WNOHANG) && (pid = waitpid(-1, &status, flags)) > 0;) {
		size_t kept = 0;
		for (size_t i = 0; i < listener->child_count; i++)
			if (listener->children[i].pid != pid)
				listener->children[kept++] = listener->children[i];
		listener->child_count = kept;
		if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM)
			kes_journal_recover(listener->daemon->state_dir);
	}
}

static void serve(struct listener *listener)
{
	for (;;) {
		struct pollfd fds[] = { { .fd = listener->signals, .events = POLLIN },
					{ .fd = listener->socket, .events = POLLIN },
					{ .fd = listener->progress[0], .events = POLLIN } };
		poll(fds, KES_COUNT(fds), -1);
		for (int number; (number = kes_signals_next(listener->signals));) {
			if (number == SIGUSR1)
				signal_children(listener, SIGUSR1);
			else if (number == SIGCHLD)
				reap(listener, WNOHANG);
			else
				return;
		}
		if (fds[1].revents)
			accept_one(listener);
		follow_children(listener);
	}
}

int kes_listener_run(const struct kes_daemon *daemon, struct kes_address *address, const char *group,
		     const struct kes_crash_watch *watch, struct kes_error *err)
{
	KES_AUTO(fd) int signals = kes_signals_open(err);
	KES_TRY(signals);
	// The workers of a session that was killed become ours, so we hear of their deaths too.
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	kes_journal_recover(daemon->state_dir);
	KES_AUTO(fd) int progress_in = -1, progress_out = -1;
	KES_TRY(kes_pipe_open(&progress_in, &progress_out, err));
	fcntl(progress_in, F_SETFL, O_NONBLOCK);
	KES_AUTO(fd) int socket = kes_address_listen(address, err);
	KES_TRY(socket);

	const char *path = address->path.sun_path;
	const int result = group ? share_socket(path, group, err) : 0;
	struct listener listener = { .daemon = daemon,
				     .socket = socket,
				     .signals = signals,
				     .progress = { progress_in, progress_out } };
	if (result == 0) {
		if (address->is_tcp)
			kes_log(strchr(address->host, ':') ? "listening on tcp://[%s]:%u"
							   : "listening on tcp://%s:%u",
				address->host, address->port);
		else
			kes_log("listening on unix:%s", path);
		if (watch)
			start_crash_watch(&listener, watch);
		serve(&listener);
	}

	kes_close(&socket);
	if (!address->is_tcp)
		unlink(path);
	signal_children(&listener, SIGTERM);
	reap(&listener, 0);
	return result;
}
