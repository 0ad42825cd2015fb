#include "ftrace/ftrace_source.h"

#include "base/clock.h"
#include "common/uevent.h"
#include "ftrace/boot/takeover.h"
#include "ftrace/buffers.h"
#include "ftrace/disturbances.h"
#include "ftrace/drain/drain.h"
#include "ftrace/drain/read_load.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/idle/own_events.h"
#include "ftrace/idle/wakers.h"
#include "ftrace/inspect.h"
#include "ftrace/io/call_events.h"
#include "ftrace/io/open_files.h"
#include "ftrace/kernel_image.h"
#include "ftrace/metadata.h"
#include "ftrace/page_addresses.h"
#include "ftrace/perf_probes.h"
#include "ftrace/probes/optimization.h"
#include "ftrace/probes/probes.h"
#include "ftrace/probes/sites.h"
#include "ftrace/prototypes.h"
#include "ftrace/resets/persist.h"
#include "ftrace/syscall_copies.h"
#include "ftrace/task_filter.h"
#include "ftrace/task_names.h"
#include "ftrace/tracers.h"

enum {
	EVENTS_CHECK_MS = 2000,
	FILTERS_PAUSE_MS = 10,
	// A shorter session does not pay for getting ready to be idle.
	IDLE_AFTER_MS = 500,
	// An interrupt that only seemed to be the agent's still reaches a live view within half a second.
	PROBABLY_OWN_WAIT_MS = 300,
};

struct source {
	struct kes_ftrace ftrace;
	struct kes_call_events call_events;
	struct kes_open_files open_files;
	struct kes_ftrace_events events;
	struct kes_placed_probes probes;
	const struct kes_ftrace_buffer *tracer_buffer;  // null without a function tracer
	struct kes_triggers *triggers;                  // null without any
	struct kes_persist *persist;   // null unless the buffer is left unread, to survive a reset
	struct kes_task_names *tasks;  // null with that: they would fill the spool, and not survive
	struct kes_drain *drain;
	struct kes_disturbances *disturbances;
	struct kes_idle_wakers *wakers;
	struct kes_drain_result last_round;
	uint64_t events_check_due_ms, collected_ms, flushed_ms, idle_from_ms;
	uint64_t watermark_ns;
	uint64_t others_until_ns;  // no event of another task is known after this
	bool is_polling;           // it is idle, but reads the buffers at each flush interval
	uint32_t pause_ms;         // between two rounds, while the buffers are not watched
	struct kes_undo_steps top_undo_steps;
	bool awaits_optimization;  // another session has switched it off, and will switch it on
	struct kes_sent_strings strings;
	struct kes_page_array pages;
	int uevents;
	bool is_enabled;
};

static int collect(struct source *source, struct kes_error *err);

static int on_pressure(void *context, struct kes_error *err)
{
	return collect(context, err);
}

/* True if the worker was waiting for the buffers' first event. */
static bool end_idleness(struct source *source)
{
	source->is_polling = false;
	source->ftrace.host->set_idle(source->ftrace.host, false);
	return kes_idle_wakers_watch_filling(source->wakers);
}

static void adjust_pause(struct source *source, const struct kes_drain_result *result)
{
	const struct kes_ftrace *ftrace = &source->ftrace;
	const uint64_t elapsed_ms = kes_now_ms() - source->collected_ms;
	source->collected_ms += elapsed_ms;
	const uint32_t pause_ms = kes_read_load_pause_ms(ftrace->buffers[KES_BUFFER_INSTANCE].size_kb,
							 result->most_bytes, elapsed_ms, source->pause_ms);
	source->pause_ms = KES_MIN(pause_ms, ftrace->setup->flush_interval_ms);
}

/* While the buffers are not watched, a timer must bring the worker back before the fastest overflows. */
static int plan_next_round(const struct source *source, const struct kes_drain_result *result)
{
	const struct kes_host *host = source->ftrace.host;
	const bool can_wait = kes_drain_is_watched(source->drain) ||
			      source->pause_ms >= source->ftrace.setup->flush_interval_ms;
	if (can_wait && !result->has_more)
		return 0;
	return host->set_timer(host, result->has_more ? 0 : source->pause_ms, on_pressure);
}

/* Reads the buffers and judges the triggers, but leaves the last pages unsent. */
static int read_round(struct source *source, struct kes_error *err)
{
	const struct kes_host *host = source->ftrace.host;
	struct kes_drain_result *result = &source->last_round;
	kes_own_events_begin(source->ftrace.own_events,
			     !host->is_ring(host) && kes_now_ms() >= source->idle_from_ms);
	kes_triggers_check_events(source->triggers);
	KES_TRY(kes_event_stacks_on_filling(source->ftrace.stacks, err));
	KES_TRY(kes_disturbances_check(source->disturbances, err));
	if (source->persist)
		return 0;
	KES_TRY(kes_drain_read(source->drain, result, err));
	kes_triggers_check_pages(source->triggers, result->complete_until_ns);
	kes_disturbances_warn(source->disturbances);
	const uint64_t other_ns = kes_own_events_last_other_ns(source->ftrace.own_events);
	if (other_ns)
		source->others_until_ns = kes_trace_clock_to_session(
			&source->ftrace.clock, KES_MIN(other_ns, result->complete_until_ns));
	adjust_pause(source, result);
	KES_TRY(kes_task_names_send_changes(source->tasks, err));
	return plan_next_round(source, result);
}

static int collect(struct source *source, struct kes_error *err)
{
	const struct kes_host *host = source->ftrace.host;
	end_idleness(source);
	KES_TRY(read_round(source, err));
	if (source->persist) {
		host->watermark(host, 0);
		return 0;
	}
	KES_TRY(kes_drain_send(source->drain, err));
	const uint64_t events_ns =
		kes_trace_clock_watermark(&source->ftrace.clock, source->last_round.complete_until_ns);
	const uint64_t stacks_ns = kes_event_stacks_watermark(source->ftrace.stacks);
	const uint64_t probes_ns = kes_perf_probes_watermark(source->ftrace.perf_probes);
	source->watermark_ns = KES_MIN(events_ns, KES_MIN(stacks_ns, probes_ns));
	host->watermark(host, source->watermark_ns);
	return 0;
}

static bool has_events_to_send(const struct source *source)
{
	const enum kes_event_origin origin = kes_own_events_origin(source->ftrace.own_events);
	return origin == KES_EVENTS_OF_OTHERS || (origin == KES_EVENTS_PROBABLY_OWN &&
						  kes_now_ms() >= source->flushed_ms + PROBABLY_OWN_WAIT_MS);
}

static int on_poll(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->ftrace.host;
	if (!source->is_polling)
		return 0;
	KES_TRY(read_round(source, err));
	if (source->last_round.was_worth_waking || (!host->is_ring(host) && has_events_to_send(source))) {
		end_idleness(source);
		return 0;
	}
	return host->set_timer(host, source->ftrace.setup->flush_interval_ms, on_poll);
}

/* Whether all that it has read is sent, and no more is to be expected soon. */
static bool may_be_idle(const struct source *source)
{
	const struct kes_ftrace *ftrace = &source->ftrace;
	if (kes_now_ms() < source->idle_from_ms || source->last_round.has_threads ||
	    source->last_round.was_worth_waking || source->awaits_optimization ||
	    kes_perf_probes_has_any(ftrace->perf_probes))
		return false;
	return ftrace->host->is_ring(ftrace->host) ||
	       (kes_own_events_origin(ftrace->own_events) != KES_EVENTS_OF_OTHERS &&
		source->watermark_ns >= source->others_until_ns);
}

/*
 * A ring waits until a buffer is half full, and any other session for the first event. But where the worker's
 * own sleep is an event, that would wake it at once, so it polls.
 */
static int become_idle(struct source *source, bool watches_writes)
{
	const struct kes_ftrace *ftrace = &source->ftrace;
	const struct kes_host *host = ftrace->host;
	host->set_idle(host, true);
	const bool can_wait = watches_writes && !kes_triggers_need_polling(source->triggers) &&
			      !(source->tasks && kes_task_names_need_polling(source->tasks));
	if (can_wait && (host->is_ring(host) || source->persist ||
			 (kes_own_events_origin(ftrace->own_events) == KES_EVENTS_NONE &&
			  kes_idle_wakers_watch_first_event(source->wakers))))
		return 0;
	source->is_polling = true;
	return host->set_timer(host, ftrace->setup->flush_interval_ms, on_poll);
}

static int on_write(void *context, struct kes_error *err __attribute__((unused)))
{
	struct source *source = context;
	kes_idle_wakers_take_writes(source->wakers);
	end_idleness(source);
	return 0;
}

/* Older kernels poll as readable for a single event. Such a wake-up ends the watch until the next flush. */
static int on_readable(void *context, struct kes_error *err)
{
	struct source *source = context;
	// If several streams woke the worker together, the first call has drained them all.
	if (!kes_drain_is_readable(source->drain) || end_idleness(source))
		return 0;
	KES_TRY(collect(source, err));
	if (source->last_round.was_worth_waking)
		return 0;
	KES_TRY(kes_drain_watch(source->drain, NULL));
	return plan_next_round(source, &source->last_round);
}

static int on_thread_message(void *context, struct kes_error *err)
{
	struct source *source = context;
	kes_triggers_check_events(source->triggers);
	return kes_drain_forward_messages(source->drain, err);
}

static void on_wait(void *context)
{
	struct source *source = context;
	kes_triggers_check_events(source->triggers);
	if (kes_triggers_want_markers(source->triggers))
		kes_drain_look_ahead(source->drain);
}

static int on_stacks_filling(void *context, struct kes_error *err)
{
	return kes_event_stacks_on_filling(((struct source *)context)->ftrace.stacks, err);
}

static int on_stacks_cpu_change(void *context, struct kes_error *err)
{
	return kes_event_stacks_on_cpu_change(((struct source *)context)->ftrace.stacks, err);
}

static int on_probes_filling(void *context, struct kes_error *err)
{
	return kes_perf_probes_on_filling(((struct source *)context)->ftrace.perf_probes, err);
}

static int on_probes_cpu_change(void *context, struct kes_error *err)
{
	return kes_perf_probes_on_cpu_change(((struct source *)context)->ftrace.perf_probes, err);
}

static void take_frame_rules(void *context, const uint8_t *rules, size_t size)
{
	kes_event_stacks_take_frame_rules(((struct source *)context)->ftrace.stacks, rules, size);
}

static int update_filters(void *context, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = &((struct source *)context)->ftrace;
	const int has_more = kes_agent_filters_update(ftrace->agent_filters, err);
	return has_more > 0 ? ftrace->host->set_timer(ftrace->host, FILTERS_PAUSE_MS, update_filters)
			    : has_more;
}

static int check_events(struct source *source, struct kes_error *err)
{
	source->events_check_due_ms = kes_now_ms() + EVENTS_CHECK_MS;
	KES_TRY(kes_persist_follow_modules(source->persist, err));
	return kes_disturbances_check_events(source->disturbances, &source->probes, err);
}

static int flush(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->ftrace.host;
	source->flushed_ms = kes_now_ms();
	const bool watches_writes =
		source->flushed_ms >= source->idle_from_ms &&
		kes_idle_wakers_watch_writes(
			source->wakers, host->is_ring(host) && kes_triggers_want_markers(source->triggers));
	KES_TRY(kes_event_stacks_flush(source->ftrace.stacks, err));
	KES_TRY(kes_perf_probes_flush(source->ftrace.perf_probes, err));
	KES_TRY(on_pressure(source, err));
	if (source->ftrace.config->io && kes_now_ms() >= source->open_files.due_ms)
		KES_TRY(kes_open_files_send_used(&source->open_files, err));
	if (kes_now_ms() >= source->events_check_due_ms)
		KES_TRY(check_events(source, err));
	if (source->awaits_optimization)
		source->awaits_optimization = !kes_optimization_switch_off(source->ftrace.host);
	KES_TRY(update_filters(source, err));
	if (!source->persist && !kes_drain_is_watched(source->drain))
		KES_TRY(kes_drain_watch(source->drain, on_readable));
	return may_be_idle(source) ? become_idle(source, watches_writes) : 0;
}

static int on_uevent(void *context, struct kes_error *err)
{
	struct source *source = context;
	const uint32_t about = kes_uevent_drain(source->uevents);
	if ((about & KES_UEVENT_CPU) && source->tasks) {
		end_idleness(source);
		kes_drain_cpus_changed(source->drain);
		KES_TRY(kes_triggers_cpus_changed(source->triggers, on_pressure));
		KES_TRY(kes_task_names_cpus_changed(source->tasks, err));
	}
	if (!(about & KES_UEVENT_MODULE))
		return 0;
	kes_probes_follow_modules(&source->ftrace, &source->probes);
	KES_TRY(check_events(source, err));
	return kes_metadata_send_strings(&source->ftrace, &source->strings, err);
}

static int record_markers(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const int result = kes_ftrace_claim_top(ftrace, err);
	if (result != -EBUSY)
		return result;
	kes_emit_warning(ftrace->host,
			 "markers and trace_printk go to the top-level buffer, which is in use: %s. Only "
			 "what is written to %s/trace_marker is recorded",
			 err->text, kes_ftrace_instance(ftrace)->path);
	return 0;
}

static int set_up_kernel(struct source *source, struct kes_error *err)
{
	struct kes_ftrace *ftrace = &source->ftrace;
	struct kes_ftrace_events *events = &source->events;
	KES_TRY(kes_task_filter_check(ftrace, err));
	KES_TRY(kes_tracefs_open(&ftrace->buffers[KES_BUFFER_TOP].folder, err));
	if (ftrace->config->since_boot)
		KES_TRY(kes_takeover_claim(ftrace, err));
	if (kes_ftrace_chooses_pids(ftrace) || ftrace->config->n_comms)
		KES_TRY(kes_abilities_require(ftrace->abilities, KES_ABILITY_EVENT_PID_FILTER, err));
	KES_TRY(kes_call_events_plan(&source->call_events, ftrace->config, ftrace->abilities, ftrace->host,
				     err));
	ftrace->config = &source->call_events.config;
	KES_TRY(kes_agent_filters_new(ftrace, &ftrace->agent_filters, err));
	source->awaits_optimization =
		kes_optimization_cuts_stacks(ftrace->config) && !kes_optimization_switch_off(ftrace->host);
	KES_TRY(kes_probes_define(ftrace, &source->probes, err));
	if (ftrace->config->persist)
		KES_TRY(kes_persist_open(ftrace, &source->persist, err));
	KES_TRY(kes_ftrace_make_instance(ftrace, err));
	if (ftrace->config->since_boot)
		KES_TRY(kes_takeover_check(ftrace, events, err));
	KES_TRY(kes_page_addresses_find(ftrace, &source->pages, err));
	KES_TRY(kes_probes_enable(ftrace, &source->probes, events, err));
	KES_TRY(kes_events_enable_requested(ftrace, source->call_events.requests.at,
					    source->call_events.requests.count, events, err));
	KES_TRY(kes_syscall_copies_limit(ftrace, &events->enabled, err));
	KES_TRY(kes_event_stacks_check(ftrace->stacks, err));
	if (!kes_takeover_keeps_tracer(ftrace))
		KES_TRY(kes_tracer_prepare(ftrace, &source->tracer_buffer, err));
	KES_TRY(kes_triggers_prepare(ftrace, &events->enabled, &source->probes, &source->triggers, err));
	if (source->persist)
		return kes_persist_arm(source->persist, events, err);
	if (ftrace->config->since_boot)
		return 0;
	if (events->wants_markers || kes_triggers_want_markers(source->triggers))
		return record_markers(ftrace, err);
	if (!events->enabled.count && !source->tracer_buffer)
		return kes_fail(err, -EINVAL, "there is nothing to record: %s",
				events->last_skipped.code ? events->last_skipped.text
							  : "it names no event and no tracer");
	return 0;
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	if (!KES_HOST_HAS(setup->host, is_ring))
		return kes_fail(err, -ENOTSUP,
				"this kestraced is older than its plugin ftrace; install both together");
	struct source *source = malloc(sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	*source = (struct source){ .ftrace = { .host = setup->host,
					       .setup = setup,
					       .config = (const Kestrace__FtraceConfig *)setup->config },
				   .pause_ms = setup->flush_interval_ms,
				   .uevents = kes_uevent_open() };
	*context = source;
	struct kes_ftrace *ftrace = &source->ftrace;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		ftrace->buffers[i].folder.fd = -1;
	if (!(ftrace->abilities = kes_abilities_new(kes_ftrace_top(ftrace), kes_ftrace_instance(ftrace))) ||
	    !(ftrace->own_events = kes_own_events_new(ftrace)) ||
	    !(source->wakers = kes_idle_wakers_new(ftrace, on_write)) ||
	    !(ftrace->stacks = kes_event_stacks_new(
		      ftrace,
		      (struct kes_event_stacks_callbacks){ on_stacks_filling, on_stacks_cpu_change })) ||
	    !(ftrace->perf_probes = kes_perf_probes_new(
		      ftrace,
		      (struct kes_event_stacks_callbacks){ on_probes_filling, on_probes_cpu_change })))
		return kes_fail_memory(err);
	source->open_files = (struct kes_open_files){ .host = setup->host, .stacks = ftrace->stacks };

	KES_TRY(set_up_kernel(source, err));
	if (!(source->drain = kes_drain_new(ftrace, source->triggers, on_thread_message)))
		return kes_fail_memory(err);
	if (source->uevents >= 0)
		KES_TRY(setup->host->watch(setup->host, source->uevents, on_uevent));
	return source->persist ? 0 : kes_task_names_open(ftrace, on_pressure, &source->tasks, err);
}

static int send_state(void *context, struct kes_error *err)
{
	struct source *source = context;
	// Later calls ask for a new generation of the STATE that grows.
	if (source->is_enabled) {
		KES_TRY(kes_event_stacks_renew_state(source->ftrace.stacks, err));
		if (source->ftrace.config->io)
			KES_TRY(kes_open_files_send_all(&source->open_files, err));
	} else {
		KES_TRY(kes_metadata_send_layout(&source->ftrace, &source->events.enabled, &source->probes,
						 &source->pages, err));
		if (source->events.has_agents_calls)
			KES_TRY(kes_agent_filters_tell_host(&source->ftrace, err));
		KES_TRY(kes_prototypes_send(&source->ftrace, err));
		KES_TRY(kes_kernel_image_send(source->ftrace.host, err));
		KES_TRY(kes_metadata_send_strings(&source->ftrace, &source->strings, err));
		if (source->persist)
			KES_TRY(kes_persist_write_notes(source->persist, &source->events.enabled,
							&source->probes, &source->pages, err));
	}
	return source->tasks ? kes_task_names_send_all(source->tasks, err) : 0;
}

/* A boot's buffer that someone has switched off stays so, since no page could show where the pause was. */
static int switch_tracing(const struct kes_ftrace *ftrace, const char *on, struct kes_error *err)
{
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (ftrace->buffers[i].is_ours &&
		    !(i == KES_BUFFER_TOP && ftrace->config->since_boot && on[0] == '1'))
			KES_TRY(kes_tracefs_write(&ftrace->buffers[i].folder, "tracing_on", on, err));
	return 0;
}

/* This comes last, so that a session which fails to start leaves the old markers where they are. */
static int take_top(struct source *source, struct kes_error *err)
{
	if (!source->ftrace.buffers[KES_BUFFER_TOP].is_ours || source->ftrace.buffers[KES_BUFFER_TOP].existed)
		return 0;
	if (kes_tracefs_lists_any(kes_ftrace_top(&source->ftrace), "set_event"))
		return kes_fail(err, -EBUSY, "another tracer has just taken the top-level buffer; try again");
	KES_TRY(kes_drain_old_markers(source->drain, err));
	return kes_ftrace_set_up_top(&source->ftrace, &source->top_undo_steps, err);
}

static int enable(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_ftrace *ftrace = &source->ftrace;
	source->is_enabled = true;
	// The session's own processes are to be left out, and only now do they all exist.
	KES_TRY(kes_task_filter_apply(ftrace, source->tracer_buffer, err));
	KES_TRY(take_top(source, err));
	if (source->tracer_buffer)
		KES_TRY(kes_tracer_start(ftrace, source->tracer_buffer, err));
	KES_TRY(kes_event_stacks_start(ftrace->stacks, err));
	// The perf event that is started last gets each hit first, so a stack comes just after its event.
	KES_TRY(kes_perf_probes_start(ftrace->perf_probes, err));
	KES_TRY(switch_tracing(ftrace, "1", err));
	KES_TRY(kes_drain_open_streams(source->drain, err));
	KES_TRY(kes_disturbances_open(ftrace, source->drain, &source->events.enabled, source->tracer_buffer,
				      &source->disturbances, err));
	KES_TRY(kes_triggers_enable(source->triggers, on_pressure, on_wait, err));
	if (ftrace->config->io)
		KES_TRY(kes_open_files_send_all(&source->open_files, err));
	source->collected_ms = kes_now_ms();
	source->idle_from_ms = source->collected_ms + IDLE_AFTER_MS;
	KES_TRY(kes_drain_watch(source->drain, source->persist ? NULL : on_readable));
	if (source->persist)
		kes_persist_commit(source->persist);
	return ftrace->config->since_boot ? kes_takeover_commit(ftrace, err) : 0;
}

static int stop(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_ftrace *ftrace = &source->ftrace;
	end_idleness(source);
	KES_TRY(kes_disturbances_check(source->disturbances, err));
	KES_TRY(check_events(source, err));
	kes_triggers_check_events(source->triggers);
	// While events still show which descriptors change.
	KES_TRY(kes_event_stacks_on_filling(ftrace->stacks, err));
	if (ftrace->config->io)
		KES_TRY(kes_open_files_send_used(&source->open_files, err));
	kes_triggers_stop(source->triggers);
	const uint64_t stopped_ns = kes_trace_clock_now(&ftrace->clock);
	KES_TRY(switch_tracing(ftrace, "0", err));
	KES_TRY(kes_perf_probes_stop(ftrace->perf_probes, err));
	kes_triggers_check_events(source->triggers);
	KES_TRY(kes_event_stacks_stop(ftrace->stacks, err));
	kes_probes_warn_of_misses(ftrace, &source->probes);
	if (source->tasks) {
		KES_TRY(kes_task_names_send_changes(source->tasks, err));
		kes_task_names_warn_unmatched(source->tasks);
	}
	KES_TRY(kes_metadata_send_strings(ftrace, &source->strings, err));
	KES_TRY(kes_drain_finish(source->drain, err));
	kes_triggers_finish(source->triggers, stopped_ns);
	kes_disturbances_warn(source->disturbances);
	return 0;
}

static void release(void *context)
{
	struct source *source = context;
	kes_auto_event_stacks(&source->ftrace.stacks);
	kes_auto_perf_probes(&source->ftrace.perf_probes);
	kes_call_events_free(&source->call_events);
	kes_auto_disturbances(&source->disturbances);
	kes_auto_drain(&source->drain);
	kes_auto_idle_wakers(&source->wakers);
	kes_auto_own_events(&source->ftrace.own_events);
	kes_auto_agent_filters(&source->ftrace.agent_filters);
	KES_VEC_FREE(&source->top_undo_steps);
	kes_auto_persist(&source->persist);
	kes_auto_triggers(&source->triggers);
	kes_auto_task_names(&source->tasks);
	kes_auto_abilities(&source->ftrace.abilities);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_close(&source->ftrace.buffers[i].folder.fd);
	kes_close(&source->uevents);
	KES_VEC_FREE(&source->ftrace.cpus);
	kes_strings_free(&source->ftrace.boot.events);
	kes_placed_probes_free(&source->probes);
	kes_strings_free(&source->events.enabled);
	kes_buf_free(&source->strings.text);
	free(source);
}

const struct kes_source kes_ftrace_source = {
	.size = sizeof(struct kes_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "ftrace",
	.description = "kernel events, function calls and markers",
	.config_type = &kestrace__ftrace_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.enable = enable,
	.flush = flush,
	.stop = stop,
	.release = release,
	.list = kes_ftrace_list,
	.check = kes_ftrace_check,
	.take_frame_rules = take_frame_rules,
};
