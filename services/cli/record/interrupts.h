/* Turns the user's signals into requests. Each Ctrl-C goes one step further: it triggers, stops, gives up. */
#pragma once

#include "cli/record/boards/board.h"

struct kes_interrupts {
	int fd;                         // from kes_signals_open_requests()
	uint64_t last_ms;               // when the last one counted; or 0
	const struct kes_board *board;  // if not null, its orders stand in for the signals
	bool was_terminated;
};

/** It is readable when there is something to handle. */
static inline int kes_interrupts_fd(const struct kes_interrupts *interrupts)
{
	return interrupts->board ? interrupts->board->channel : interrupts->fd;
}

/** Acts on the signals that have arrived. True if any but SIGUSR1 was among them. */
bool kes_interrupts_handle(struct kes_interrupts *interrupts, struct kes_client *client);
