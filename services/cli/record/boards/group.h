/*
 * Runs a process for each board, so that nothing which happens to one can hold up or end another. It starts
 * their sessions together, and passes on signals, triggers and what they print.
 */
#pragma once

#include "cli/record/boards/board.h"

/** How long the boards that are connected wait for the rest, unless a password is being typed. */
#define KES_GROUP_WAIT_MS 15000u

struct kes_group_member {
	const char *name;
	// Once the group has run: how its process ended. One of the two is 0.
	int32_t status, signal;
	bool was_interrupted;  // before it had started
};

struct kes_group_plan {
	struct kes_group_member *members;
	size_t count;
	int terminal_lock;  // as in kes_target_options
	void *context;
	/** Runs in the board's process. Returns its exit status. */
	int (*record)(void *context, size_t index, const struct kes_board *board);
};

/** Returns once every process has ended. */
int kes_group_run(const struct kes_group_plan *plan, struct kes_error *err);
