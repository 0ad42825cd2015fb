#include "logs/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "common/clock_offset.h"
#include "common/emit.h"
#include "logs/formats.h"

enum {
	START_WAIT_MS = 10000,
	PIECE_BYTES = 64 << 10,
};

struct kes_journal_reader {
	const struct kes_host *host;
	bool skips_kernel;
	pid_t pid;
	int fd;
	struct kes_journal_parser parser;
	struct kes_line_splitter splitter;
	// The session's clock less the monotonic one: now, and before a suspend last changed that.
	int64_t offset_ns, earlier_offset_ns;
	uint64_t read_ns, last_read_before_change_ns, first_read_after_change_ns;  // on the monotonic clock
};

bool kes_journald_runs(void)
{
	// The socket's file outlasts it.
	const struct sockaddr_un address = { .sun_family = AF_UNIX,
					     .sun_path = "/run/systemd/journal/socket" };
	KES_AUTO(fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

static const char *find_journalctl(void)
{
	static const char *const paths[] = { "/usr/bin/journalctl", "/bin/journalctl",
					     "/usr/local/bin/journalctl" };
	for (size_t i = 0; i < KES_COUNT(paths); i++)
		if (access(paths[i], X_OK) == 0)
			return paths[i];
	return NULL;
}

static _Noreturn void become_journalctl(const char *path, pid_t parent, int output)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
	    dup2(output, STDOUT_FILENO) >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
	    dup2(null, STDERR_FILENO) >= 0)
		execl(path, "journalctl", "--follow", "--lines=1", "--boot", "--all", "--quiet", "--no-pager",
		      "--output=export", (char *)NULL);
	_exit(127);
}

/* Its first output is the last entry that was there before. */
static int start(struct kes_journal_reader *journal, const char *path, struct kes_error *err)
{
	KES_AUTO(fd) int output = -1;
	KES_TRY(kes_pipe_open(&journal->fd, &output, err));
	const pid_t parent = getpid();
	if ((journal->pid = fork()) < 0)
		return kes_fail_errno(err, "fork");
	if (!journal->pid)
		become_journalctl(path, parent, output);
	kes_close(&output);
	fcntl(journal->fd, F_SETFL, O_NONBLOCK);
	struct pollfd wanted = { .fd = journal->fd, .events = POLLIN };
	if (poll(&wanted, 1, START_WAIT_MS) == 0)
		kes_emit_warning(journal->host,
				 "journalctl shows no entry yet, so the journal's lines may be missing; "
				 "journald keeps none with Storage=none");
	return wanted.revents & POLLHUP
		       ? kes_fail(err, -EIO, "journalctl ended at once; try `journalctl -f` on the device")
		       : 0;
}

/* A process is named after the path that it was started by. With the daemon's name, its events are left out
 * too. */
static int start_as_agent(struct kes_journal_reader *journal, const char *program, struct kes_error *err)
{
	char run[] = "/run/kestrace-XXXXXX", tmp[] = "/tmp/kestrace-XXXXXX", link[PATH_MAX];
	const char *folder = mkdtemp(run) ? run : mkdtemp(tmp);
	if (!folder)
		return kes_fail_errno(err, "make a folder in /run or /tmp");
	snprintf(link, sizeof(link), "%s/" KES_AGENT_COMM, folder);
	const int result =
		symlink(program, link) < 0 ? kes_fail_errno(err, "make %s", link) : start(journal, link, err);
	unlink(link);
	rmdir(folder);
	return result;
}

int kes_journal_reader_open(const struct kes_host *host, bool skips_kernel, struct kes_journal_reader **out,
			    struct kes_error *err)
{
	const char *program = find_journalctl();
	if (!program)
		return kes_fail(err, -ENOENT, "there is no journalctl in /usr/bin or /bin");
	struct kes_journal_reader *journal = malloc(sizeof(*journal));
	if (!journal)
		return kes_fail_memory(err);
	*journal = (struct kes_journal_reader){ .host = host, .skips_kernel = skips_kernel, .fd = -1 };
	const int result = start_as_agent(journal, program, err);
	if (result < 0)
		kes_journal_reader_free(journal);
	else
		*out = journal;
	return result;
}

void kes_journal_reader_free(struct kes_journal_reader *journal)
{
	if (journal->pid > 0) {
		kill(journal->pid, SIGKILL);
		waitpid(journal->pid, NULL, 0);
	}
	kes_close(&journal->fd);
	kes_journal_parser_free(&journal->parser);
	kes_buf_free(&journal->splitter.begun);
	free(journal);
}

int kes_journal_reader_fd(const struct kes_journal_reader *journal)
{
	return journal->fd;
}

static void update_offset(struct kes_journal_reader *journal)
{
	const int64_t before_ns = journal->offset_ns;
	kes_clock_offset_update(journal->host, CLOCK_MONOTONIC, &journal->offset_ns);
	const uint64_t now_ns = kes_clock_ns(CLOCK_MONOTONIC);
	if (journal->read_ns && llabs(journal->offset_ns - before_ns) > (int64_t)KES_NS_PER_MS) {
		journal->earlier_offset_ns = before_ns;
		journal->last_read_before_change_ns = journal->read_ns;
		journal->first_read_after_change_ns = now_ns;
	}
	journal->read_ns = now_ns;
}

static void give(struct kes_journal_reader *journal, struct kes_line line, const struct kes_line_sink *sink)
{
	struct kes_str rest = line.message;
	while (kes_line_splitter_next(&journal->splitter, &rest, &line.message))
		sink->take(sink->context, &line);
	if (kes_line_splitter_take_rest(&journal->splitter, &line.message))
		sink->take(sink->context, &line);
}

bool kes_journal_reader_read(struct kes_journal_reader *journal, uint64_t from_ns, uint64_t to_ns,
			     const struct kes_line_sink *sink)
{
	char bytes[PIECE_BYTES];
	const ssize_t size = read(journal->fd, bytes, sizeof(bytes));
	const bool runs = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
	update_offset(journal);
	struct kes_str rest = { bytes, size > 0 ? (size_t)size : 0 };
	for (struct kes_journal_entry entry; kes_journal_parser_next(&journal->parser, &rest, &entry);) {
		const bool is_earlier = entry.monotonic_ns <= journal->last_read_before_change_ns;
		entry.line.time_ns = entry.monotonic_ns +
				     (uint64_t)(is_earlier ? journal->earlier_offset_ns : journal->offset_ns);
		entry.line.is_time_approximate |=
			!is_earlier && entry.monotonic_ns < journal->first_read_after_change_ns;
		if (entry.monotonic_ns && entry.line.time_ns >= from_ns && entry.line.time_ns <= to_ns &&
		    !(entry.is_kernels && journal->skips_kernel))
			give(journal, entry.line, sink);
	}
	return runs;
}
