/*
 * The config's triggers. Events are watched in a small instance of their own, whose first event wakes us;
 * markers are looked for in the pages that are drained anyway. All of these do nothing without triggers.
 */
#pragma once

#include "ftrace/ftrace.h"

/** Whether a trigger's event is the name of one of the config's probes. */
bool kes_trigger_is_probe(const Kestrace__FtraceConfig *config, const char *event);

/** Once the session's own instance is set up. */
int kes_triggers_prepare(struct kes_ftrace *ftrace, struct kes_error *err);
int kes_triggers_enable(struct kes_ftrace *ftrace, kes_callback on_ready, struct kes_error *err);

/** Before each drain, so that a ring does not drop the event that it waits for. */
void kes_triggers_check_events(struct kes_ftrace *ftrace);

/** Any thread may: the first marker that is a trigger goes to @sink. */
int kes_triggers_check_markers(const struct kes_page_sink *sink, struct kes_page page, struct kes_error *err);

/** Tells the host, unless one has fired before. @time is on the buffers' clock. */
void kes_triggers_fire(struct kes_ftrace *ftrace, uint64_t time, const char *cause);

void kes_triggers_free(struct kes_ftrace *ftrace);
