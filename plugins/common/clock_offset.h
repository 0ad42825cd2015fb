/* A tracepoint refuses the boot clock, so its records have another, which stands still while the board
 * sleeps. */
#pragma once

#include <time.h>

#include "base/error.h"

/**
 * Keeps *@offset_ns at the session's clock less @own. It changes only if a reading rules it out, so it stays
 * exactly 0 on a board that has never slept.
 */
void kes_clock_offset_update(const struct kes_host *host, clockid_t own, int64_t *offset_ns);
