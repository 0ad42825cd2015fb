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
void kes_triggers_check_markers(struct kes_ftrace *ftrace, struct kes_page page);

void kes_triggers_free(struct kes_ftrace *ftrace);
