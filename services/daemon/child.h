/* Child processes that run a function and talk to their parent in frames. */
#pragma once

#include "transport/link.h"

struct kes_child {
	pid_t pid;
	struct kes_link *link;
};

/** Runs in the child, which has no other descriptor of its parent's but the standard three. */
typedef void (*kes_child_main)(struct kes_link *parent, const void *argument);

/** The child keeps the two @shared_fds too. -1 names none. */
int kes_child_start(struct kes_child *child, kes_child_main run, const void *argument,
		    const int shared_fds[2], struct kes_error *err);

/** Kills the child if it still runs, and reaps it. Fails, saying how, if a signal or an error ended it. */
int kes_child_end(struct kes_child *child, struct kes_error *err);

/** So many bytes of STATE, such as symbols, leave buffers far larger than what follows needs. */
#define KES_STATE_BURST_BYTES (16u << 10)
