/* Turns the user's signals into requests. Each Ctrl-C goes one step further: it triggers, stops, gives up. */
#pragma once

#include "client/client.h"

struct kes_interrupts {
	int fd;            // from kes_signals_open_requests()
	uint64_t last_ms;  // when the last one counted; or 0
	bool was_terminated;
};

/** Acts on the signals that have arrived. True if any but SIGUSR1 was among them. */
bool kes_interrupts_handle(struct kes_interrupts *interrupts, struct kes_client *client);
