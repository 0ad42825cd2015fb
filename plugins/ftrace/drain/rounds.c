#include "ftrace/drain/rounds.h"

#include "base/clock.h"
#include "ftrace/drain/read_load.h"
#include "ftrace/idle/own_events.h"
#include "ftrace/perf_probes.h"

enum {
	// A shorter session does not pay for getting ready to be idle.
	IDLE_AFTER_MS = 500,
	// An interrupt that only seemed to be the agent's still reaches a live view within half a second.
	PROBABLY_OWN_WAIT_MS = 300,
	QUARTER_MS_MAX = 3600000,
};

bool kes_rounds_end_idleness(struct kes_rounds *rounds)
{
	rounds->is_polling = false;
	rounds->ftrace->host->set_idle(rounds->ftrace->host, false);
	return kes_idle_wakers_watch_filling(rounds->wakers);
}

static void adjust_pause(struct kes_rounds *rounds, const struct kes_drain_result *result)
{
	const struct kes_ftrace *ftrace = rounds->ftrace;
	const uint64_t elapsed_ms = kes_now_ms() - rounds->collected_ms;
	rounds->collected_ms += elapsed_ms;
	const uint64_t quarter_bytes = (uint64_t)ftrace->buffers[KES_BUFFER_INSTANCE].size_kb * 1024 / 4;
	rounds->quarter_ms = (uint32_t)KES_MIN((elapsed_ms + 1) * quarter_bytes / (result->most_bytes + 1),
					       (uint64_t)QUARTER_MS_MAX);
	const uint32_t pause_ms = kes_read_load_pause_ms(ftrace->buffers[KES_BUFFER_INSTANCE].size_kb,
							 result->most_bytes, elapsed_ms, rounds->pause_ms);
	rounds->pause_ms = KES_MIN(pause_ms, ftrace->setup->flush_interval_ms);
}

/* While the buffers are not watched, a timer must bring the worker back before the fastest overflows. */
static int plan_next_round(const struct kes_rounds *rounds, const struct kes_drain_result *result)
{
	const struct kes_host *host = rounds->ftrace->host;
	const bool can_wait = kes_drain_is_watched(rounds->drain) ||
			      rounds->pause_ms >= rounds->ftrace->setup->flush_interval_ms;
	if (can_wait && !result->has_more)
		return 0;
	return host->set_timer(host, result->has_more ? 0 : rounds->pause_ms, kes_rounds_collect);
}

/* Reads the buffers and judges the triggers, but leaves the last pages unsent. */
static int read_round(struct kes_rounds *rounds, struct kes_error *err)
{
	const struct kes_host *host = rounds->ftrace->host;
	struct kes_drain_result *result = &rounds->last_round;
	kes_own_events_begin(rounds->ftrace->own_events,
			     !host->is_ring(host) && kes_now_ms() >= rounds->idle_from_ms);
	kes_triggers_check_events(rounds->triggers);
	KES_TRY(kes_event_stacks_on_filling(rounds->ftrace->stacks, err));
	KES_TRY(kes_disturbances_check(rounds->disturbances, err));
	if (rounds->leaves_unread)
		return 0;
	KES_TRY(kes_drain_read(rounds->drain, result, err));
	kes_triggers_check_pages(rounds->triggers, result->complete_until_ns);
	kes_disturbances_warn(rounds->disturbances);
	const uint64_t other_ns = kes_own_events_last_other_ns(rounds->ftrace->own_events);
	if (other_ns)
		rounds->others_until_ns = kes_trace_clock_to_session(
			&rounds->ftrace->clock, KES_MIN(other_ns, result->complete_until_ns));
	adjust_pause(rounds, result);
	KES_TRY(kes_task_names_send_changes(rounds->tasks, err));
	return plan_next_round(rounds, result);
}

int kes_rounds_collect(void *context, struct kes_error *err)
{
	struct kes_rounds *rounds = context;
	const struct kes_host *host = rounds->ftrace->host;
	kes_rounds_end_idleness(rounds);
	KES_TRY(read_round(rounds, err));
	if (rounds->leaves_unread) {
		host->watermark(host, 0);
		return 0;
	}
	KES_TRY(kes_drain_send(rounds->drain, err));
	const uint64_t events_ns =
		kes_trace_clock_watermark(&rounds->ftrace->clock, rounds->last_round.complete_until_ns);
	const uint64_t stacks_ns = kes_event_stacks_watermark(rounds->ftrace->stacks);
	const uint64_t probes_ns = kes_perf_probes_watermark(rounds->ftrace->perf_probes);
	rounds->watermark_ns = KES_MIN(events_ns, KES_MIN(stacks_ns, probes_ns));
	host->watermark(host, rounds->watermark_ns);
	return 0;
}

static bool has_events_to_send(const struct kes_rounds *rounds)
{
	const enum kes_event_origin origin = kes_own_events_origin(rounds->ftrace->own_events);
	return origin == KES_EVENTS_OF_OTHERS || (origin == KES_EVENTS_PROBABLY_OWN &&
						  kes_now_ms() >= rounds->flushed_ms + PROBABLY_OWN_WAIT_MS);
}

static int on_poll(void *context, struct kes_error *err)
{
	struct kes_rounds *rounds = context;
	const struct kes_host *host = rounds->ftrace->host;
	if (!rounds->is_polling)
		return 0;
	KES_TRY(read_round(rounds, err));
	if (rounds->last_round.was_worth_waking || (!host->is_ring(host) && has_events_to_send(rounds))) {
		kes_rounds_end_idleness(rounds);
		return 0;
	}
	return host->set_timer(host, rounds->ftrace->setup->flush_interval_ms, on_poll);
}

/* Whether all that it has read is sent, and no more is to be expected soon. */
static bool may_be_idle(const struct kes_rounds *rounds)
{
	const struct kes_ftrace *ftrace = rounds->ftrace;
	if (kes_now_ms() < rounds->idle_from_ms || rounds->last_round.has_threads ||
	    rounds->last_round.was_worth_waking || kes_perf_probes_has_any(ftrace->perf_probes))
		return false;
	return ftrace->host->is_ring(ftrace->host) ||
	       (kes_own_events_origin(ftrace->own_events) != KES_EVENTS_OF_OTHERS &&
		rounds->watermark_ns >= rounds->others_until_ns);
}

/*
 * A ring waits until a buffer is half full, and any other session for the first event. But where the worker's
 * own sleep is an event, that would wake it at once, so it polls.
 */
static int become_idle(struct kes_rounds *rounds)
{
	const struct kes_ftrace *ftrace = rounds->ftrace;
	const struct kes_host *host = ftrace->host;
	host->set_idle(host, true);
	const bool can_wait = rounds->watches_writes && !kes_triggers_need_polling(rounds->triggers) &&
			      !(rounds->tasks && kes_task_names_need_polling(rounds->tasks));
	if (can_wait && rounds->leaves_unread)
		return 0;
	// Some kernels miss a wake-up now and then, so it also comes back before a steady rate could
	// overflow.
	if (can_wait && host->is_ring(host))
		return host->set_timer(host, KES_MAX(rounds->quarter_ms, ftrace->setup->flush_interval_ms),
				       kes_rounds_collect);
	if (can_wait && kes_own_events_origin(ftrace->own_events) == KES_EVENTS_NONE &&
	    kes_idle_wakers_watch_first_event(rounds->wakers))
		return 0;
	rounds->is_polling = true;
	return host->set_timer(host, ftrace->setup->flush_interval_ms, on_poll);
}

static int on_write(void *context, struct kes_error *err __attribute__((unused)))
{
	struct kes_rounds *rounds = context;
	kes_idle_wakers_take_writes(rounds->wakers);
	kes_rounds_end_idleness(rounds);
	return 0;
}

/* Older kernels poll as readable for a single event. Such a wake-up ends the watch until the next flush. */
static int on_readable(void *context, struct kes_error *err)
{
	struct kes_rounds *rounds = context;
	// If several streams woke the worker together, the first call has drained them all.
	if (!kes_drain_is_readable(rounds->drain) || kes_rounds_end_idleness(rounds))
		return 0;
	KES_TRY(kes_rounds_collect(rounds, err));
	if (rounds->last_round.was_worth_waking)
		return 0;
	KES_TRY(kes_drain_watch(rounds->drain, NULL));
	return plan_next_round(rounds, &rounds->last_round);
}

static int on_thread_message(void *context, struct kes_error *err)
{
	struct kes_rounds *rounds = context;
	kes_triggers_check_events(rounds->triggers);
	return kes_drain_forward_messages(rounds->drain, err);
}

static void on_wait(void *context)
{
	struct kes_rounds *rounds = context;
	kes_triggers_check_events(rounds->triggers);
	if (kes_triggers_want_markers(rounds->triggers))
		kes_drain_look_ahead(rounds->drain);
}

int kes_rounds_prepare(struct kes_rounds *rounds, struct kes_error *err)
{
	rounds->pause_ms = rounds->ftrace->setup->flush_interval_ms;
	if (!(rounds->wakers = kes_idle_wakers_new(rounds->ftrace, on_write)) ||
	    !(rounds->drain = kes_drain_new(rounds->ftrace, rounds->triggers, on_thread_message)))
		return kes_fail_memory(err);
	return 0;
}

int kes_rounds_start(struct kes_rounds *rounds, struct kes_error *err)
{
	KES_TRY(kes_triggers_enable(rounds->triggers, kes_rounds_collect, on_wait, err));
	rounds->collected_ms = kes_now_ms();
	rounds->idle_from_ms = rounds->collected_ms + IDLE_AFTER_MS;
	return kes_drain_watch(rounds->drain, rounds->leaves_unread ? NULL : on_readable);
}

int kes_rounds_begin_flush(struct kes_rounds *rounds, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = rounds->ftrace;
	const bool wakes_for_markers =
		ftrace->host->is_ring(ftrace->host) && kes_triggers_want_markers(rounds->triggers);
	rounds->flushed_ms = kes_now_ms();
	rounds->watches_writes = rounds->flushed_ms >= rounds->idle_from_ms &&
				 kes_idle_wakers_watch_writes(rounds->wakers, wakes_for_markers);
	KES_TRY(kes_event_stacks_flush(ftrace->stacks, err));
	KES_TRY(kes_perf_probes_flush(ftrace->perf_probes, err));
	return kes_rounds_collect(rounds, err);
}

int kes_rounds_end_flush(struct kes_rounds *rounds, bool needs_next)
{
	if (!rounds->leaves_unread && !kes_drain_is_watched(rounds->drain))
		KES_TRY(kes_drain_watch(rounds->drain, on_readable));
	return !needs_next && may_be_idle(rounds) ? become_idle(rounds) : 0;
}

int kes_rounds_cpus_changed(struct kes_rounds *rounds, struct kes_error *err)
{
	kes_rounds_end_idleness(rounds);
	kes_drain_cpus_changed(rounds->drain);
	KES_TRY(kes_triggers_cpus_changed(rounds->triggers, kes_rounds_collect));
	return kes_task_names_cpus_changed(rounds->tasks, err);
}
