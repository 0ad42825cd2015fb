/* Decides how each followed process's allocations can be had: switches its hook on, or tells the user why
 * not. */
#pragma once

#include "heap/followed.h"

/** Start from { .followed, .command_fd = -1, .takes_first_touches }. */
struct kes_heap_accesses {
	struct kes_followed *followed;
	bool takes_first_touches;
	int command_fd;             // of the command's ring
	struct kes_strings warned;  // the names of processes
	bool is_stopping;
};

/** Makes a ring for the session's command, and has that preload the hook. */
int kes_access_prepare_command(struct kes_heap_accesses *accesses, struct kes_error *err);

/** Decides for the processes that are far enough by now. The tracker must have just read its records. */
int kes_access_decide(struct kes_heap_accesses *accesses, struct kes_error *err);

/** Whether the process is known to have no hook mapped, or may turn out so. */
bool kes_access_may_be_none(const struct kes_followed *followed, const struct kes_followed_process *process);

void kes_accesses_free(struct kes_heap_accesses *accesses);
