/*
 * Watches for the config's triggers. Their events are enabled in a small instance of their own, whose first
 * event wakes the worker. Markers are looked for in the pages that are being drained anyway, or
 * while the spool is full, in pages that are read ahead. late_watch.h and slow_calls.h judge those that have
 * a limit.
 *
 * A session without triggers has a null pointer, which all but kes_triggers_fire() and _free() accept.
 */
#pragma once

#include "ftrace/context.h"
#include "ftrace/probes/placed.h"
#include "ftrace/triggers/trigger_rules.h"

struct kes_triggers;

/** Call it once the session's @events are enabled. On success the caller owns *@out, which may be null. */
int kes_triggers_prepare(const struct kes_ftrace *ftrace, const struct kes_strings *events,
			 const struct kes_placed_probes *probes, struct kes_triggers **out,
			 struct kes_error *err);
void kes_triggers_free(struct kes_triggers *triggers);
KES_DEFINE_AUTO(triggers, struct kes_triggers, kes_triggers_free)

bool kes_triggers_want_markers(const struct kes_triggers *triggers);

/** Whether one could fire though no watched event happens and no marker is written. */
bool kes_triggers_need_polling(const struct kes_triggers *triggers);

/** Watches the CPUs that have come online for the first time. */
int kes_triggers_cpus_changed(struct kes_triggers *triggers, kes_callback on_ready);

/** The host calls @on_ready when a watched event has happened, and until one fires, @on_wait while the spool
 * is full. */
int kes_triggers_enable(struct kes_triggers *triggers, kes_callback on_ready, void (*on_wait)(void *context),
			struct kes_error *err);

/**
 * Fires for the earliest watched event. Call it before writing DATA, or a
 * session's ring may drop that event.
 */
void kes_triggers_check_events(struct kes_triggers *triggers);

/** Takes each page that is drained, for the triggers `slow`. Any thread may call it. */
void kes_triggers_take_page(const struct kes_triggers *triggers, const struct kes_page *page);

/** Judges those, once every buffer has been drained up to @read_until_ns. */
void kes_triggers_check_pages(struct kes_triggers *triggers, uint64_t read_until_ns);

/* At the end, these judge the newest events too: the first while they are still recorded, and the second
 * after the last page. */
void kes_triggers_stop(struct kes_triggers *triggers);
void kes_triggers_finish(struct kes_triggers *triggers, uint64_t stopped_ns);

/** Finds a marker in @page that is a trigger, unless one has fired already. Any thread may call it. */
bool kes_triggers_find_marker(const struct kes_triggers *triggers, const struct kes_page *page,
			      struct kes_trigger_hit *hit);

/** Tells the host, unless a trigger has fired before. @time_ns is on the trace clock. */
void kes_triggers_fire(struct kes_triggers *triggers, uint64_t time_ns, const char *cause);
