#include "cli/record/boards/group.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/signals.h"
#include "cli/record/boards/named_lines.h"

enum {
	STREAMS = 2,  // standard output and standard error
	FDS_EACH = 1 + STREAMS,
	TELL_AFTER_MS = 2000,
};

struct process {
	struct kes_group_member *member;
	pid_t pid;  // 0 once it has ended
	int channel;
	struct kes_line_source streams[STREAMS];
	uint32_t runs;      // that it has been told to start
	uint64_t ready_ms;  // since when it has waited to start another; or 0
	bool is_awaited;    // the user has been told so
};

struct group {
	const struct kes_group_plan *plan;
	struct process *processes;
	size_t count, living;
	int signals;
	struct kes_output outputs[STREAMS];
	struct pollfd *fds;
};

static void kes_auto_group(struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		struct process *process = &group->processes[i];
		kes_close(&process->channel);
		for (size_t j = 0; j < STREAMS; j++)
			kes_line_source_end(&process->streams[j], &group->outputs[j]);
	}
	for (size_t i = 0; i < STREAMS; i++)
		kes_auto_output(&group->outputs[i]);
	kes_close(&group->signals);
	free(group->processes);
	free(group->fds);
}

/* Its signals stay blocked, as the parent's are. */
static void run_child(struct group *group, pid_t parent, int channel, const int streams[STREAMS])
{
	const struct kes_group_plan *plan = group->plan;
	const size_t index = group->count - 1;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	kes_auto_group(group);
	dup2(streams[0], STDOUT_FILENO);
	dup2(streams[1], STDERR_FILENO);
	_exit(plan->record(plan->context, index,
			   &(struct kes_board){ .name = plan->members[index].name, .channel = channel }));
}

static int start_process(struct group *group, struct kes_error *err)
{
	struct kes_group_member *member = &group->plan->members[group->count];
	struct process *process = &group->processes[group->count++];
	*process = (struct process){ .member = member,
				     .channel = -1,
				     .streams = { { .fd = -1, .name = member->name },
						  { .fd = -1, .name = member->name } } };
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return kes_fail_errno(err, "socketpair");
	process->channel = pair[0];
	KES_AUTO(fd) int channel = pair[1], output = -1, errors = -1;
	KES_TRY(kes_pipe_open(&process->streams[0].fd, &output, err));
	KES_TRY(kes_pipe_open(&process->streams[1].fd, &errors, err));
	for (size_t i = 0; i < STREAMS; i++)
		fcntl(process->streams[i].fd, F_SETFL, O_NONBLOCK);
	const pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return kes_fail_errno(err, "fork");
	if (pid == 0)
		run_child(group, parent, channel, (const int[]){ output, errors });
	process->pid = pid;
	group->living++;
	return 0;
}

static void order(const struct process *process, int order)
{
	if (process->pid)
		send(process->channel, &(uint8_t){ (uint8_t)order }, 1, MSG_NOSIGNAL);
}

/* One that is still connecting listens for nothing, and has nothing to lose. */
static void pass_signal(struct group *group, int number)
{
	for (size_t i = 0; i < group->count; i++) {
		struct process *process = &group->processes[i];
		if (process->runs) {
			order(process, number);
		} else if (process->pid && number != SIGUSR1) {
			process->member->was_interrupted = true;
			process->ready_ms = 0;
			kill(process->pid, SIGKILL);
		}
	}
}

static void reap(struct group *group, struct process *process)
{
	int status = 0;
	waitpid(process->pid, &status, 0);
	process->member->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
	process->member->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	process->pid = 0;
	process->ready_ms = 0;
	group->living--;
	kes_close(&process->channel);
	for (size_t i = 0; i < STREAMS; i++) {
		while (kes_line_source_read(&process->streams[i], &group->outputs[i]))
			;
		kes_line_source_end(&process->streams[i], &group->outputs[i]);
	}
}

/* The channel closes when the process ends. */
static void take_report(struct group *group, struct process *process)
{
	uint8_t report = 0;
	const ssize_t got = read(process->channel, &report, 1);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		reap(group, process);
	if (report == KES_REPORT_READY && !process->member->was_interrupted)
		process->ready_ms = kes_now_ms();
	for (size_t i = 0; report == KES_REPORT_TRIGGERED && i < group->count; i++)
		if (&group->processes[i] != process && group->processes[i].runs == process->runs)
			order(&group->processes[i], KES_ORDER_TRIGGER);
}

static bool is_password_typed(const struct group *group)
{
	struct flock lock = { .l_type = F_WRLCK };
	return fcntl(group->plan->terminal_lock, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void tell(struct group *group, const struct process *process, const char *text)
{
	kes_buf_printf(&group->outputs[1].text, "kestrace: %s: %s\n", process->member->name, text);
}

/* Whether @ready must go on waiting. It does not wait for one that is a run behind, or once another has gone.
 */
static bool must_wait(struct group *group, const struct process *ready)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->processes[i].runs > ready->runs)
			return false;
	const uint64_t waited_ms = kes_now_ms() - ready->ready_ms;
	bool is_any_missing = false;
	for (size_t i = 0; i < group->count; i++) {
		struct process *other = &group->processes[i];
		if (!other->pid || other->ready_ms || other->runs < ready->runs)
			continue;
		is_any_missing = true;
		if (waited_ms >= KES_GROUP_WAIT_MS)
			tell(group, other, "not ready yet, so the others start without it");
		else if (waited_ms >= TELL_AFTER_MS && !other->is_awaited && !other->runs)
			tell(group, other, "still connecting; the others wait");
		other->is_awaited |= waited_ms >= TELL_AFTER_MS;
	}
	return is_any_missing && waited_ms < KES_GROUP_WAIT_MS;
}

/* True if any is left waiting. */
static bool start_ready(struct group *group)
{
	const bool is_typing = is_password_typed(group);
	bool is_any_waiting = false;
	for (size_t i = 0; i < group->count; i++) {
		struct process *process = &group->processes[i];
		if (!process->ready_ms)
			continue;
		if (is_typing)
			process->ready_ms = kes_now_ms();
		if (must_wait(group, process)) {
			is_any_waiting = true;
			continue;
		}
		process->ready_ms = 0;
		process->runs++;
		order(process, KES_ORDER_START);
	}
	return is_any_waiting;
}

/* If nobody reads a stream any more, each process finds that out as it would alone. */
static void offer_outputs(struct group *group)
{
	struct kes_error ignored;
	for (size_t i = 0; i < STREAMS; i++) {
		if (kes_output_offer(&group->outputs[i], &ignored) == 0)
			continue;
		for (size_t j = 0; j < group->count; j++)
			kes_line_source_end(&group->processes[j].streams[i], &group->outputs[i]);
		kes_buf_free(&group->outputs[i].text);
	}
}

static void wait_and_serve(struct group *group, int timeout_ms)
{
	struct pollfd *next = group->fds;
	for (size_t i = 0; i < group->count; i++) {
		*next++ = (struct pollfd){ .fd = group->processes[i].channel, .events = POLLIN };
		for (size_t j = 0; j < STREAMS; j++)
			*next++ = kes_line_source_pollfd(&group->processes[i].streams[j], &group->outputs[j]);
	}
	for (size_t i = 0; i < STREAMS; i++)
		*next++ = (struct pollfd){ .fd = group->outputs[i].text.size ? group->outputs[i].fd : -1,
					   .events = POLLOUT };
	*next++ = (struct pollfd){ .fd = group->signals, .events = POLLIN };
	poll(group->fds, (nfds_t)(next - group->fds), timeout_ms);

	for (int number; (number = kes_signals_next(group->signals));)
		pass_signal(group, number);
	for (size_t i = 0; i < group->count; i++) {
		const struct pollfd *fds = &group->fds[i * FDS_EACH];
		for (size_t j = 0; j < STREAMS; j++)
			if (fds[1 + j].revents)
				kes_line_source_read(&group->processes[i].streams[j], &group->outputs[j]);
		if (fds[0].revents)
			take_report(group, &group->processes[i]);
	}
}

int kes_group_run(const struct kes_group_plan *plan, struct kes_error *err)
{
	KES_AUTO(group)
	struct group group = { .plan = plan,
			       .processes = calloc(plan->count, sizeof(struct process)),
			       .signals = -1,
			       .outputs = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } },
			       .fds = calloc(plan->count * FDS_EACH + STREAMS + 1, sizeof(struct pollfd)) };
	if (!group.processes || !group.fds)
		return kes_fail_memory(err);
	KES_TRY(group.signals = kes_signals_open_requests(err));
	// Each board takes a few descriptors.
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	// After a failure none has started, and each ends with this process.
	while (group.count < plan->count)
		KES_TRY(start_process(&group, err));
	while (group.living) {
		const bool is_any_waiting = start_ready(&group);
		offer_outputs(&group);
		wait_and_serve(&group, is_any_waiting ? KES_CLIENT_TICK_MS : -1);
	}
	// The captures are safe now, so Ctrl-C may end a wait for a slow reader.
	kes_signals_release(group.signals);
	for (size_t i = 0; i < STREAMS; i++)
		kes_output_flush(&group.outputs[i], &(struct kes_error){ 0 });
	return 0;
}
