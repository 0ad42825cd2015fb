/*
 * Runs a client's callbacks on a thread of their own. They decode, print, open debug files and download them,
 * and any of that may wait for long. Meanwhile the link goes on, and the capture is written.
 */
#pragma once

#include <stdatomic.h>

#include "client/client.h"

/** Start from all zeros. */
struct kes_display {
	/** For the callbacks, in place of the client's: its status at the time that they speak of. */
	struct kes_client_status status;
	/** The callbacks may not call the client. They set this in place of kes_client_stop(). */
	atomic_bool wants_stop;
	/** If @on_idle sets this, it is called again as soon as standard output takes bytes. */
	bool has_output;
	/** From kes_signals_open_requests(). They are released if the last callbacks take long. */
	int signals;
};

/**
 * As kes_client_follow(), and returns once the callbacks have caught up. @on_interrupt alone is still called
 * on this thread, and may call the client. Afterwards the status is the client's last.
 */
int kes_display_follow(struct kes_display *display, struct kes_client *client,
		       const struct kes_client_callbacks *callbacks, struct kes_error *err);
