/*
 * `kestraced --stdio`: serves a host at the other end of standard input and output. It only relays.
 * Each connection has a process of its own, so a session outlives the line.
 */
#pragma once

#include "daemon/daemon.h"

/** Serves one connection after another, until the input ends or a line of it says "exit". */
int kes_stdio_serve(const struct kes_daemon *daemon, struct kes_error *err);
