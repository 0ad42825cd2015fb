/*
 * The user's command. Its process exists before any source prepares, so that they can be told its
 * pid, and it runs nothing of its own until they all record.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

/** The most that each of its outputs holds. */
#define KES_LAUNCH_PIPE_BYTES (1 << 20)

/** Start from KES_LAUNCH_INIT. */
struct kes_launch {
	pid_t pid;  // also of its POSIX session
	int gate;   // the held child reads its variables here, and then an empty one; -1 once it has been
		    // released
	int outputs[2];  // its standard output and error, non-blocking; -1 once they have ended
};

#define KES_LAUNCH_INIT ((struct kes_launch){ .gate = -1, .outputs = { -1, -1 } })

/** Forks, and holds the child. Fails if there is no such program, or it may not be run. */
int kes_launch_hold(struct kes_launch *launch, char *const *words, size_t count, struct kes_error *err);

/** Until it is released. @assignment is NAME=VALUE. */
void kes_launch_set_variable(const struct kes_launch *launch, const char *assignment);

void kes_launch_release(struct kes_launch *launch);

/**
 * Whether the command has ended; *@how is then filled in as by waitid(). It is not reaped yet, so that no
 * other process can take the number of its session.
 */
bool kes_launch_has_ended(const struct kes_launch *launch, siginfo_t *how);

/** Kills all that still runs in its session. */
void kes_launch_free(struct kes_launch *launch);
