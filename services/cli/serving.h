/* Serves a viewer's page and opens the browser, for files and for a session alike. */
#pragma once

#include "base/options.h"
#include "viewer/server.h"

/** The ids of these flags are from this one on. */
#define KES_SERVING_FLAGS_FROM 2000

extern const struct kes_flag kes_serving_flags[];

/** All zeros is the default. */
struct kes_serving_options {
	uint16_t port;
	bool skips_browser;
};

int kes_serving_flags_take(struct kes_serving_options *options, const struct kes_argument *argument,
			   struct kes_error *err);

/** Prints the server's address on standard output, and opens that. */
int kes_serving_announce(const struct kes_server *server, const struct kes_serving_options *options,
			 struct kes_error *err);

/** Starts the server, and announces it. */
int kes_serving_start(struct kes_viewer *viewer, const struct kes_serving_options *options,
		      struct kes_server **out, struct kes_error *err);

/** Waits for Ctrl-C, or another signal to end. @signals comes from kes_signals_open_requests(). */
void kes_serving_wait(int signals);
