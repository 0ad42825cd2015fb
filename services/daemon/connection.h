/*
 * One host's connection, in a process of its own. It answers questions until the host starts a
 * session, which then runs in this process, or returns to one, which this process then relays.
 */
#pragma once

#include "daemon/daemon.h"

/** Takes @fd. */
int kes_connection_serve(const struct kes_daemon *daemon, int fd, struct kes_error *err);
