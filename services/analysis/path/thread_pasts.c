#include "analysis/path/thread_pasts.h"

static void on_span(void *context, const struct kes_span *span)
{
	struct kes_thread_pasts *pasts = context;
	const struct kes_thread_past *thread =
		span->is_last ? kes_history_thread(pasts->history, span->pid) : NULL;
	pasts->failed |= thread && !KES_VEC_PUSH(&pasts->dead, *thread);
}

int kes_thread_pasts_observe(struct kes_thread_pasts *pasts, struct kes_timeline *timeline,
			     struct kes_error *err)
{
	return kes_timeline_observe(timeline, &(struct kes_observer){ .on_span = on_span }, pasts, err);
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
