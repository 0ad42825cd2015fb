/*
 * Judges the triggers `slow`: it pairs the entries and returns of latency probes, and the B| and E| markers,
 * in the pages that are being drained anyway.
 */
#pragma once

#include "ftrace/context.h"
#include "ftrace/probes/placed.h"
#include "ftrace/triggers/trigger_rules.h"

struct kes_slow_calls;

/** @marker_format is that of ftrace/print, if a trigger names a slice. On success the caller owns *@out. */
int kes_slow_calls_new(const struct kes_ftrace *ftrace, const struct kes_placed_probes *probes,
		       const struct kes_format *marker_format, struct kes_slow_calls **out,
		       struct kes_error *err);
void kes_slow_calls_free(struct kes_slow_calls *calls);
KES_DEFINE_AUTO(slow_calls, struct kes_slow_calls, kes_slow_calls_free)

/** Any thread may call it. */
void kes_slow_calls_take_page(struct kes_slow_calls *calls, struct kes_page page);

/** Every page up to @until_ns has been taken. True if one was too slow by then, or is still under way too
 * long. */
bool kes_slow_calls_judge(struct kes_slow_calls *calls, uint64_t until_ns, struct kes_trigger_hit *hit);

/** Whether only a new marker could make a trigger fire. */
bool kes_slow_calls_await_marker(struct kes_slow_calls *calls);

/** Says what may have kept the triggers from firing: lost events, or a name that nothing had. */
void kes_slow_calls_warn(const struct kes_slow_calls *calls, const struct kes_host *host);
