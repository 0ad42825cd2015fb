#include "analysis/path/subject_thread.h"

static bool has_pid(const struct kes_filter *filter, uint32_t pid)
{
	for (size_t i = 0; i < filter->pids.count; i++)
		if (filter->pids.at[i] == pid)
			return true;
	return false;
}

static void consider(void *context, const struct kes_thread_past *thread)
{
	struct kes_subject_thread *subject = context;
	const struct kes_timeline *timeline = kes_history_timeline(subject->history);
	const struct kes_facts *facts = kes_timeline_facts(timeline);
	const struct kes_filter *filter = subject->filter;
	const uint64_t from = KES_MAX(thread->from, filter->from), to = KES_MIN(thread->to, filter->to);
	if (from >= to ||
	    (kes_filter_chooses_tasks(filter)
		     ? !kes_filter_has_task(filter, kes_reader_tasks(kes_timeline_reader(timeline)),
					    thread->pid, kes_facts_session_ns(facts, thread->to))
		     : thread->pid != facts->command.pid))
		return;
	const bool is_named_by_pid = has_pid(filter, thread->pid);
	subject->others += subject->best.pid != 0;
	if (is_named_by_pid == subject->is_named_by_pid ? to - from <= subject->best_ns
							: subject->is_named_by_pid)
		return;
	subject->best = *thread;
	subject->best_ns = to - from;
	subject->is_named_by_pid = is_named_by_pid;
}

void kes_subject_thread_watch(struct kes_subject_thread *subject)
{
	kes_history_watch_deaths(subject->history, consider, subject);
}

void kes_subject_thread_finish(struct kes_subject_thread *subject)
{
	const struct kes_thread_past *thread;
	for (size_t i = 0; (thread = kes_history_thread_at(subject->history, i)); i++)
		if (!thread->is_dead)
			consider(subject, thread);
}
