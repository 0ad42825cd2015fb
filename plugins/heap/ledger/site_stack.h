/* A site's stack, in the form in which the ledger keeps it: equal stacks have equal words. */
#pragma once

#include "heap/ledger/types.h"

typedef KES_VEC(uint64_t) kes_site_words;

/** Unwinds @call in @process, which is null if its mappings are not known. False when memory is out. */
bool kes_site_stack_take(struct kes_tracker *tracker, struct kes_tracked_process *process,
			 const struct kes_heap_call *call, kes_site_words *out);

/** Adds the stack to the tracker's batch. @sample has all but its stack. */
int kes_site_stack_send(struct kes_tracker *tracker, const uint64_t *words, size_t count,
			struct kes_perf_sample sample, struct kes_error *err);
