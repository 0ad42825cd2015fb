/*
 * Follows each process's heap by site, and tells of it once: when it ends, or when the window does. Memory
 * follows the sites of the heaps that are alive, not the time.
 */
#pragma once

#include "timeline/coverage.h"
#include "timeline/observer.h"
#include "timeline/stacks.h"

struct kes_heaps;

struct kes_heaps_setup {
	const struct kes_coverage *coverage;
	const struct kes_observers *observers;
	struct kes_stacks *stacks;
	/** Gives the stack of an allocation. It is asked once for each site of a heap. */
	uint32_t (*stack_of)(void *context, const struct kes_record *record);
	void *context;
};

/** Null when memory is out. */
struct kes_heaps *kes_heaps_new(const struct kes_heaps_setup *setup);
void kes_heaps_free(struct kes_heaps *heaps);

/*
 * These take a heap's records from before the window, within it and after it. The window starts at @from.
 * False when memory is out.
 */
bool kes_heaps_take_earlier(struct kes_heaps *heaps, const struct kes_record *record);
bool kes_heaps_take(struct kes_heaps *heaps, const struct kes_record *record, uint64_t from);
bool kes_heaps_take_later(struct kes_heaps *heaps, const struct kes_record *record);

/** Takes any counter up to the window's end, for the readings of a process's older heap. */
bool kes_heaps_take_counter(struct kes_heaps *heaps, const struct kes_record *record, uint64_t from);

/** Tells of those that have not ended. False when memory is out. */
bool kes_heaps_finish(struct kes_heaps *heaps, uint64_t from, uint64_t to);
