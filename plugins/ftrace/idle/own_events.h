/*
 * Tells whether pages hold more than the traces of the agent's own runs. Each look at the buffers makes a
 * switch, a wake-up and an interrupt, and sending those would make more, so a session would never be idle.
 *
 * An event is the agent's if one of its tasks was running, or if it wakes one or switches to one. What an
 * idle CPU does just before or after such an event is probably the agent's too. When in doubt, an event is
 * another's.
 */
#pragma once

#include "ftrace/context.h"

/** In rising order: pages are of the highest kind among their events. */
enum kes_event_origin {
	KES_EVENTS_NONE,
	KES_EVENTS_OWN,
	KES_EVENTS_PROBABLY_OWN,
	KES_EVENTS_OF_OTHERS,
};

struct kes_own_events;

/** Null when memory is out. @ftrace must outlive it. */
struct kes_own_events *kes_own_events_new(const struct kes_ftrace *ftrace);
void kes_own_events_free(struct kes_own_events *own);
KES_DEFINE_AUTO(own_events, struct kes_own_events, kes_own_events_free)

/**
 * Starts a round of reading. Unless it @judges, every page counts as another's, and none is decoded. The same
 * goes for a round that has many pages, and for the one after it, so a busy session pays nothing.
 */
void kes_own_events_begin(struct kes_own_events *own, bool judges);

/** @own may be null. */
void kes_own_events_take_page(struct kes_own_events *own, const struct kes_page *page);

/** Of the pages since the round began. */
enum kes_event_origin kes_own_events_origin(const struct kes_own_events *own);

/** The time of the last of their events that is another's, on the trace clock; UINT64_MAX if it is not known.
 */
uint64_t kes_own_events_last_other_ns(const struct kes_own_events *own);
