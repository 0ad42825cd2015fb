#include "capture/io/agent_calls.h"

static int compare_pids(const void *a, const void *b)
{
	return KES_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

int kes_agent_calls_add(struct kes_agent_calls *calls, const Kestrace__FtraceAgent *agent, uint64_t from_ns,
			struct kes_error *err)
{
	if (calls->spans.count && from_ns <= calls->spans.at[calls->spans.count - 1].from_ns)
		return 0;
	const struct kes_agent_span span = { from_ns, calls->servers.count, agent->n_servers };
	for (size_t i = 0; i < agent->n_servers; i++)
		if (!KES_VEC_PUSH(&calls->servers, agent->servers[i]))
			return kes_fail_memory(err);
	if (span.server_count)
		qsort(calls->servers.at + span.first_server, span.server_count, sizeof(uint32_t),
		      compare_pids);
	return KES_VEC_PUSH(&calls->spans, span) ? 0 : kes_fail_memory(err);
}

/* The first span also holds for all that came before it. */
static const struct kes_agent_span *span_at(const struct kes_agent_calls *calls, uint64_t time_ns)
{
	const size_t begun = KES_VEC_COUNT_LEADING(&calls->spans, i, calls->spans.at[i].from_ns <= time_ns);
	return &calls->spans.at[begun ? begun - 1 : 0];
}

bool kes_agent_calls_has(const struct kes_agent_calls *calls, struct kes_tasks *tasks,
			 const struct kes_record *record)
{
	if (!calls->spans.count || record->type != KES_RECORD_EVENT || !record->kind->is_of_syscall)
		return false;
	const struct kes_agent_span *span = span_at(calls, record->session_ns);
	if (span->server_count && bsearch(&record->pid, calls->servers.at + span->first_server,
					  span->server_count, sizeof(uint32_t), compare_pids))
		return true;
	return strcmp(kes_tasks_find(tasks, record->pid, record->session_ns)->name, KES_AGENT_COMM) == 0;
}

void kes_agent_calls_free(struct kes_agent_calls *calls)
{
	KES_VEC_FREE(&calls->spans);
	KES_VEC_FREE(&calls->servers);
}
