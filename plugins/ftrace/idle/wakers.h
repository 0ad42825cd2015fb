/*
 * What wakes the worker of an idle session, in place of a timer. inotify reports writes to the markers and to
 * the settings that disturbances.h checks, and buffer_percent makes the kernel report a buffer's first event.
 */
#pragma once

#include "ftrace/context.h"

struct kes_idle_wakers;

/** It changes nothing yet. Null when memory is out. The host calls @on_write after a watched write. */
struct kes_idle_wakers *kes_idle_wakers_new(const struct kes_ftrace *ftrace, kes_callback on_write);
void kes_idle_wakers_free(struct kes_idle_wakers *wakers);
KES_DEFINE_AUTO(idle_wakers, struct kes_idle_wakers, kes_idle_wakers_free)

/**
 * Watches for the next write. Call it before reading the buffers, so that no write falls in between. False if
 * that cannot be done, or if writes are frequent: each watched one costs its writer time.
 */
bool kes_idle_wakers_watch_writes(struct kes_idle_wakers *wakers, bool with_markers);

/** For @on_write. */
void kes_idle_wakers_take_writes(struct kes_idle_wakers *wakers);

/** Makes the buffers readable from their first event on. False if they cannot be. */
bool kes_idle_wakers_watch_first_event(struct kes_idle_wakers *wakers);

/** Undoes that. False if there was nothing to undo. */
bool kes_idle_wakers_watch_filling(struct kes_idle_wakers *wakers);
