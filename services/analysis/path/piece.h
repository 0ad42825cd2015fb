/*
 * A part of a thread's or a CPU's past, as a history stores it. A link is a piece's position in the history's
 * file, or 0 for none. Links lead only to pieces that were written earlier.
 */
#pragma once

#include "analysis/path/scratch_file.h"
#include "timeline/observer.h"

enum kes_piece_kind {
	KES_PIECE_RUN,   // throughout, the CPU was in one interrupt or in none, and the thread had one stack
	KES_PIECE_WAIT,  // for a CPU
	KES_PIECE_SLEEP,
};

enum kes_piece_flag {
	KES_PIECE_PREEMPTED = 1 << 0,  // a wait that follows a run
	// The rest are of sleeps.
	KES_PIECE_HAS_WAKER = 1 << 1,
	KES_PIECE_BY_HARD_INTERRUPT = 1 << 2,
	KES_PIECE_LACKS_START = 1 << 3,  // it is only a wake-up or a fork, and takes no time
	KES_PIECE_ON_LOCK = 1 << 4,
	KES_PIECE_AWAITS_WORK = 1 << 5,          // of one of the kernel's workers
	KES_PIECE_AFTER_BLOCK_REQUEST = 1 << 6,  // the interrupt that ended it had completed one
	KES_PIECE_OF_NEW_TASK = 1 << 7,          // its thread was started while recording
};

struct kes_piece {
	enum kes_piece_kind kind;
	uint32_t flags;
	uint64_t from, to;
	uint32_t pid, cpu;
	int32_t priority;
	uint32_t stack;      // of a sleep; or of a CPU sample that stands for a run
	uint32_t interrupt;  // the number of the one that took the run, or ended the sleep; or 0
	uint32_t faults;     // in a run
	uint64_t arguments;  // the position of the process's; or 0
	uint64_t starters;   // the same, of the programs that started it
	uint32_t initcall;   // the number of the one that the thread was in; or 0
	uint64_t previous;   // the thread's
	/*
	 * From a run, the CPU's run before it. From a wait, that CPU's last run within it. From a sleep, the
	 * last run before the wake-up: the waker's, or that of the CPU which took the interrupt.
	 */
	uint64_t link;

	char state;
	uint32_t waker_pid, waking_stack;
	int32_t waker_priority;
	struct kes_due due;
};

/** Appends it, and returns its link. */
uint64_t kes_piece_write(struct kes_scratch_file *file, const struct kes_piece *piece);

/** After a failure of @file, it is all zeros. */
struct kes_piece kes_piece_read(struct kes_scratch_file *file, uint64_t link);

static inline bool kes_piece_is_woken_by_task(const struct kes_piece *sleep)
{
	return (sleep->flags & KES_PIECE_HAS_WAKER) && !sleep->interrupt;
}
