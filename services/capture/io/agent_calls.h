/*
 * The recorder's own system calls, where the device has left them in the pages. A kernel filter would cost
 * every task's calls more than a hundred instructions each, so the reader leaves them out instead.
 */
#pragma once

#include "capture/record.h"
#include "capture/tasks.h"
#include "ftrace.pb-c.h"

/** From @from_ns on, the ssh servers that carry the session are so many of the pids. */
struct kes_agent_span {
	uint64_t from_ns;
	size_t first_server, server_count;
};

/** All zeros leaves nothing out. */
struct kes_agent_calls {
	KES_VEC(struct kes_agent_span) spans;  // by time
	KES_VEC(uint32_t) servers;
};

/** A packet that is no later than the last one is a copy, and is dropped. */
int kes_agent_calls_add(struct kes_agent_calls *calls, const Kestrace__FtraceAgent *agent, uint64_t from_ns,
			struct kes_error *err);

/** Whether @record is one of them. */
bool kes_agent_calls_has(const struct kes_agent_calls *calls, struct kes_tasks *tasks,
			 const struct kes_record *record);

void kes_agent_calls_free(struct kes_agent_calls *calls);
