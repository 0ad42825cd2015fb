/*
 * Reads where each followed process's RSS is, and the sizes of the kernel's slab caches, and writes those as
 * counters. It chooses when to read, so that reading takes a small share of a CPU.
 */
#pragma once

#include "heap/memory/process.h"

struct kes_memory_watch;

/** Null when memory is out. The caller owns it. */
struct kes_memory_watch *kes_memory_watch_new(const struct kes_host *host, kes_memory_describe describe,
					      void *context);
void kes_memory_watch_free(struct kes_memory_watch *watch);
KES_DEFINE_AUTO(memory_watch, struct kes_memory_watch, kes_memory_watch_free)

/**
 * Follows the process @pid until it exits. One that is followed already is read again soon, as is right after
 * an exec. A kernel thread, or a process that has gone, is ignored. False when memory is out.
 */
bool kes_memory_watch_follow(struct kes_memory_watch *watch, uint32_t pid);

/**
 * Takes the readings that are due, which are often none. Call it when the source is enabled, and then when
 * kes_memory_watch_delay_ms() has passed. Calls in between do no harm.
 */
int kes_memory_watch_read(struct kes_memory_watch *watch, struct kes_error *err);

/** The time until the next reading is due. kes_memory_watch_follow() can shorten it. */
uint32_t kes_memory_watch_delay_ms(const struct kes_memory_watch *watch);

/** Takes the last readings. Call it before the heaps are closed. */
int kes_memory_watch_stop(struct kes_memory_watch *watch, struct kes_error *err);
