/*
 * A heap that was joined late has older blocks, whose frees are not seen. So a full cache that replaces them
 * rises just as a leak does. Only the sum is known: the older heap falls by what all lines have replaced.
 */
#pragma once

#include "timeline/observer.h"

/**
 * The bytes a second that the older heap has lost since @from_ns, within @heap's span; 0 if that is within
 * the error of its readings. @live_variance is that of the heap's live bytes.
 */
double kes_replacement_rate(const struct kes_heap_usage *heap, uint64_t from_ns, double live_variance);

/** The part of a line's @rise that is growth even if all of @replaced was that line's; 0 if none is. */
double kes_proven_growth(double rise, double replaced);

/**
 * How well a line's @rise accounts for the process's own growth, when all its lines rise by @all_rises. It is
 * highest where the two are equal, and 0 if the process has not grown.
 */
double kes_rise_fit(double rise, double all_rises, double replaced);
