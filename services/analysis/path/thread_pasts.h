/* Remembers the threads that a history forgets when they die, so that any one's path can be found later. */
#pragma once

#include "analysis/path/history.h"

/** Start from zeros. */
struct kes_thread_pasts {
	const struct kes_history *history;
	KES_VEC(struct kes_thread_past) dead;  // in the order of their deaths
	bool failed;                           // memory ran out
};

/** Call it before the timeline is read. */
void kes_thread_pasts_watch(struct kes_thread_pasts *pasts, struct kes_history *history);

/** The thread that had @pid at some time between @from and @to; or null. */
const struct kes_thread_past *kes_thread_pasts_find(const struct kes_thread_pasts *pasts, uint32_t pid,
						    uint64_t from, uint64_t to);
