#include "analysis/path/thread_pasts.h"

static void keep(void *context, const struct kes_thread_past *thread)
{
	struct kes_thread_pasts *pasts = context;
	pasts->failed |= !KES_VEC_PUSH(&pasts->dead, *thread);
}

void kes_thread_pasts_watch(struct kes_thread_pasts *pasts, struct kes_history *history)
{
	pasts->history = history;
	kes_history_watch_deaths(history, keep, pasts);
}

static bool is_wanted(const struct kes_thread_past *thread, uint32_t pid, uint64_t from, uint64_t to)
{
	return thread && thread->pid == pid && thread->from < to && thread->to > from;
}

const struct kes_thread_past *kes_thread_pasts_find(const struct kes_thread_pasts *pasts, uint32_t pid,
						    uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < pasts->dead.count; i++)
		if (is_wanted(&pasts->dead.at[i], pid, from, to))
			return &pasts->dead.at[i];
	const struct kes_thread_past *living = kes_history_thread(pasts->history, pid);
	return is_wanted(living, pid, from, to) ? living : NULL;
}
