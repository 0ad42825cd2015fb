/*
 * A guard is a child process that cleans up at once if its parent dies, even if every kestraced is killed
 * together. It waits as a shell, which nothing that looks for this program's name or file will find, and then
 * runs this program again.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** All zeros is one that has not been started. A guard that cannot be started is done without. */
struct kes_guard {
	pid_t pid;
	int fd;  // it acts when this is closed, in every child that has kept it too
};

/**
 * It will carry out the undo journals in @state_dir that nobody holds, and end the processes of the POSIX
 * session that @leader leads, unless that is 0.
 */
void kes_guard_start(struct kes_guard *guard, const char *state_dir, pid_t leader);

/** Those processes have ended, so their number may pass to others. */
void kes_guard_forget_leader(const struct kes_guard *guard);

/** Ends it, with nothing done. */
void kes_guard_dismiss(struct kes_guard *guard);

/** Lets it wait on for the children that have kept its descriptor. */
void kes_guard_leave(struct kes_guard *guard);

/** For main(). True if a guard started this process, whose work is then done. */
bool kes_guard_clean_up(void);
