#include "sampling/sample_filter.h"

#include "base/guard_name.h"

enum {
	BY_PID = 1,
	BY_NAME = 2,
	AGENT = 4,   // or one of its guards
	REUSED = 8,  // the pid is listed, but a later task has it
};

static size_t flags_of(const struct kes_sample_filter *filter, uint32_t pid)
{
	size_t flags = 0;
	kes_map_get(&filter->threads, pid, &flags);
	return flags;
}

static bool is_listed(const struct kes_sample_filter *filter, uint32_t pid)
{
	for (size_t i = 0; i < filter->choice.pid_count; i++)
		if (filter->choice.pids[i] == pid)
			return true;
	return pid && pid == filter->command_pid;
}

bool kes_sample_filter_update(struct kes_sample_filter *filter, const struct kes_task_change *change)
{
	const struct kes_proc_thread *thread = &change->thread;
	size_t flags;
	if (change->kind == KES_TASK_FORKED) {
		flags = (flags_of(filter, change->parent) & ~(size_t)REUSED) |
			(is_listed(filter, thread->pid) ? REUSED : 0);
	} else {
		flags = flags_of(filter, thread->pid) & (BY_PID | REUSED);
		flags |= kes_comm_matches_any(thread->name, filter->choice.comms, filter->choice.comm_count)
				 ? BY_NAME
				 : 0;
		flags |=
			strcmp(thread->name, KES_AGENT_COMM) == 0 || strcmp(thread->name, KES_GUARD_COMM) == 0
				? AGENT
				: 0;
	}
	if (!((flags | flags_of(filter, thread->tgid)) & REUSED) &&
	    (is_listed(filter, thread->pid) || is_listed(filter, thread->tgid)))
		flags |= BY_PID;
	return flags == flags_of(filter, thread->pid) || kes_map_put(&filter->threads, thread->pid, flags);
}

bool kes_sample_filter_catch_up(struct kes_sample_filter *filter, const struct kes_task_scan *scan,
				uint64_t doubt_from_ns)
{
	for (size_t i = 0; i < scan->tasks.count; i++) {
		const struct kes_scanned_task *task = &scan->tasks.at[i];
		const struct kes_proc_thread *thread = &task->thread;
		const struct kes_task_change fork = { .kind = KES_TASK_FORKED,
						      .thread = *thread,
						      .parent = thread->pid == thread->tgid ? task->parent
											    : thread->tgid };
		// A listed task is given up only if it is surely a new one. An orphan's parent says nothing.
		const bool is_new =
			(is_listed(filter, thread->pid) ? task->earliest_start_ns : task->latest_start_ns) >
			(int64_t)doubt_from_ns;
		if ((is_new && fork.parent != 1 && !kes_sample_filter_update(filter, &fork)) ||
		    !kes_sample_filter_update(filter, &(struct kes_task_change){ .thread = *thread }))
			return false;
	}
	return true;
}

bool kes_sample_filter_keeps(const struct kes_sample_filter *filter, uint32_t pid)
{
	return !kes_sample_filter_chooses(filter) || (flags_of(filter, pid) & (BY_PID | BY_NAME));
}

bool kes_sample_filter_is_agent(const struct kes_sample_filter *filter, uint32_t pid)
{
	return flags_of(filter, pid) & AGENT;
}
