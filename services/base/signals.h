/* Signals as a descriptor, for programs that wait in poll(). */
#pragma once

#include "base/error.h"

/**
 * Ignores SIGPIPE and SIGXFSZ, so that writes fail instead, and blocks SIGINT, SIGTERM, SIGUSR1, SIGHUP
 * (unless it is ignored) and SIGCHLD. Returns a descriptor from which those are read.
 */
int kes_signals_open(struct kes_error *err);

/** The same without SIGCHLD, so that it is readable only when someone wants something. */
int kes_signals_open_requests(struct kes_error *err);

/** Drops the signals that have arrived, and lets later ones act as usual. @fd may be -1. */
void kes_signals_release(int fd);

/** The next signal that has arrived, or 0. */
int kes_signals_next(int fd);

/** For a child that is about to run another program: no signal is blocked or ignored. */
void kes_signals_reset(void);
