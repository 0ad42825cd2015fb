/*
 * Looks at the clocks each time that the session wakes. It notes in the capture when the device was
 * suspended, and when the clock that the user chose was stepped.
 */
#pragma once

#include <poll.h>

#include "daemon/session/backlog.h"

struct kes_clock_watch;

/** Null when memory is out. The arguments must outlive it. */
struct kes_clock_watch *kes_clock_watch_new(const struct kes_session_info *info, struct kes_backlog *backlog);
void kes_clock_watch_free(struct kes_clock_watch *watch);

#define KES_CLOCK_WATCH_FDS 2

/**
 * Fills @fds, of which one is ready after a resume or a step, and returns when to look again at the latest.
 * While the session @is_idle that is seldom, and the other is ready when the kernel announces a suspend.
 */
uint64_t kes_clock_watch_poll(struct kes_clock_watch *watch, bool is_idle, struct pollfd *fds);
void kes_clock_watch_serve(struct kes_clock_watch *watch, const struct pollfd *fds);

/**
 * Adds what it finds to the backlog, if the session @records. Returns by how many milliseconds this look is
 * late, as it is when the tasks were frozen; or 0 if it is about on time.
 */
uint64_t kes_clock_watch_look(struct kes_clock_watch *watch, bool records);

/** The time of the last look. Judge deadlines by it: a later time may include a freeze that no look has seen
 * yet. */
uint64_t kes_clock_watch_looked_ms(const struct kes_clock_watch *watch);
