#include "ftrace/triggers/triggers.h"

#include <poll.h>
#include <stdio.h>

#include "ftrace/buffers.h"
#include "ftrace/events/events.h"
#include "ftrace/events/filter.h"
#include "ftrace/perf_probes.h"
#include "ftrace/task_filter.h"
#include "ftrace/triggers/event_queue.h"
#include "ftrace/triggers/late_watch.h"
#include "ftrace/triggers/slow_calls.h"

enum {
	// While the spool is full. An event stays in its instance, but a marker must be read before it is
	// overwritten.
	EVENT_LOOK_MS = 100,
	MARKER_LOOK_MS = 20,
};

struct watched_event {
	struct kes_format *format;
	const Kestrace__FtraceConfig__Trigger *trigger;  // null if several select it
	const char *name;
};

struct perf_watched_event {
	const char *event, *name;
};

struct kes_triggers {
	const struct kes_ftrace *ftrace;
	_Atomic bool has_fired;
	struct kes_trigger_kinds kinds;
	// Each is null unless a trigger needs it.
	struct kes_format *marker_format;
	struct kes_late_watch *late;
	struct kes_slow_calls *slow;

	struct kes_ftrace_buffer instances[KES_BUFFER_COUNT];  // beside the first and the named one
	KES_VEC(struct watched_event) events;
	KES_VEC(struct perf_watched_event) perf_events;
	KES_VEC(int) pipes;
	struct kes_buf page;
};

struct watch_outcome {
	uint64_t watched;          // a bit for each trigger that has an event
	struct kes_error refusal;  // the last filter that the kernel refused
};

/* No instance would get that event, so the trigger is its first occurrence that perf records. */
static int watch_in_perf(struct kes_triggers *triggers, const Kestrace__FtraceConfig__Trigger *trigger,
			 const char *event, const char *name, struct kes_error *err)
{
	if (trigger->filter)
		return kes_fail(
			err, -ENOTSUP,
			"the trigger %s: on RISC-V, one on a probe in the kernel takes no filter of its "
			"own; give the filter to the probe, with -f",
			trigger->event);
	return KES_VEC_PUSH(&triggers->perf_events, (struct perf_watched_event){ event, name })
		       ? 0
		       : kes_fail_memory(err);
}

/* Watches @event for each trigger that selects it, and whose filter the kernel takes for it. */
static int watch_event(struct kes_triggers *triggers, const struct kes_ftrace_buffer *instance,
		       const char *event, const Kestrace__Probe *probe, struct watch_outcome *outcome,
		       struct kes_error *err)
{
	const struct kes_ftrace *ftrace = triggers->ftrace;
	struct watched_event watched = { .name = probe ? probe->name : event };
	KES_AUTO(filter_union) struct kes_filter_union filters = { 0 };
	for (size_t i = 0; i < ftrace->config->n_trigger; i++) {
		const Kestrace__FtraceConfig__Trigger *trigger = ftrace->config->trigger[i];
		if (!kes_trigger_selects(ftrace->config, trigger, event, probe))
			continue;
		if (kes_perf_probes_has(ftrace->perf_probes, event)) {
			outcome->watched |= UINT64_C(1) << i;
			KES_TRY(watch_in_perf(triggers, trigger, event, watched.name, err));
			continue;
		}
		if (kes_events_filter_in(ftrace, instance, event, kes_str_of(trigger->filter), kes_str_of(""),
					 &outcome->refusal) < 0)
			continue;
		outcome->watched |= UINT64_C(1) << i;
		watched.trigger = filters.count ? NULL : trigger;
		kes_filter_union_add(&filters, trigger->filter);
	}
	if (!filters.count)
		return 0;
	KES_TRY(kes_events_filter_in(ftrace, instance, event, kes_filter_union_text(&filters),
				     kes_str_of(probe ? probe->filter : NULL), err));
	KES_TRY(KES_VEC_PUSH(&triggers->events, watched) ? 0 : kes_fail_memory(err));
	KES_TRY(kes_events_read_format(instance, event,
				       &triggers->events.at[triggers->events.count - 1].format, err));
	return kes_tracefs_write(&instance->folder, kes_event_path(event, "enable").text, "1", err);
}

/* A trigger's events are recorded too, so they are all among @events. */
static int watch_events(struct kes_triggers *triggers, uint32_t buffer, const struct kes_strings *events,
			const struct kes_placed_probes *probes, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = triggers->ftrace->config;
	struct kes_ftrace_buffer *instance = &triggers->instances[buffer];
	KES_TRY(kes_ftrace_make_watch_instance(triggers->ftrace, buffer, instance, err));
	struct watch_outcome outcome = { 0 };
	kes_error_set(&outcome.refusal, -ENOENT, "this session can record no such event or probe");
	for (size_t i = 0; i < events->count; i++) {
		const struct kes_placed_probe *placed = kes_placed_probes_find(probes, events->at[i]);
		KES_TRY(watch_event(triggers, instance, events->at[i], placed ? placed->probe : NULL,
				    &outcome, err));
	}
	for (size_t i = 0; i < config->n_trigger; i++)
		if (config->trigger[i]->event && !(outcome.watched >> i & 1))
			return kes_fail(err, outcome.refusal.code, "the trigger %s: %s",
					config->trigger[i]->event, outcome.refusal.text);
	return 0;
}

static int watch_markers(struct kes_triggers *triggers, struct kes_error *err)
{
	KES_TRY(kes_events_read_format(&triggers->ftrace->buffers[KES_BUFFER_INSTANCE], "ftrace/print",
				       &triggers->marker_format, err));
	if (!kes_format_field(triggers->marker_format, kes_str_of("buf")))
		return kes_fail(err, -ENOTSUP, "this kernel's markers have no field \"buf\"");
	return 0;
}

int kes_triggers_prepare(const struct kes_ftrace *ftrace, const struct kes_strings *events,
			 const struct kes_placed_probes *probes, struct kes_triggers **out,
			 struct kes_error *err)
{
	*out = NULL;
	if (!ftrace->config->n_trigger)
		return 0;
	struct kes_trigger_kinds kinds;
	KES_TRY(kes_trigger_check_all(ftrace->config, &kinds, err));
	KES_AUTO(triggers) struct kes_triggers *triggers = calloc(1, sizeof(*triggers));
	if (!triggers)
		return kes_fail_memory(err);
	triggers->ftrace = ftrace;
	triggers->kinds = kinds;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		triggers->instances[i].folder.fd = -1;
	if (kinds.markers || kinds.slow_slices)
		KES_TRY(watch_markers(triggers, err));
	if (kinds.late)
		KES_TRY(kes_late_watch_new(ftrace, &triggers->late, err));
	if (kinds.slow)
		KES_TRY(kes_slow_calls_new(ftrace, probes, kinds.slow_slices ? triggers->marker_format : NULL,
					   &triggers->slow, err));
	for (uint32_t i = 0; kinds.events && i < KES_BUFFER_COUNT; i++)
		if (kes_ftrace_has_events_in(ftrace, i) && !ftrace->buffers[i].stacks_all)
			KES_TRY(watch_events(triggers, i, events, probes, err));
	*out = KES_TAKE(triggers);
	return 0;
}

bool kes_triggers_want_markers(const struct kes_triggers *triggers)
{
	return triggers && triggers->marker_format;
}

bool kes_triggers_need_polling(const struct kes_triggers *triggers)
{
	return triggers && !triggers->has_fired &&
	       (triggers->late || (triggers->slow && !kes_slow_calls_await_marker(triggers->slow)));
}

/* A CPU that has never been online would always poll as failed. */
static int watch_pipe(const struct kes_host *host, int fd, kes_callback on_ready)
{
	struct pollfd probe = { .fd = fd, .events = POLLIN };
	return poll(&probe, 1, 0) >= 0 && !(probe.revents & POLLERR) ? host->watch(host, fd, on_ready) : 0;
}

int kes_triggers_cpus_changed(struct kes_triggers *triggers, kes_callback on_ready)
{
	for (size_t i = 0; triggers && i < triggers->pipes.count; i++)
		KES_TRY(watch_pipe(triggers->ftrace->host, triggers->pipes.at[i], on_ready));
	return 0;
}

static int switch_on(struct kes_triggers *triggers, const struct kes_tracefs *folder, kes_callback on_ready,
		     struct kes_error *err)
{
	const struct kes_ftrace *ftrace = triggers->ftrace;
	for (size_t i = 0; i < ftrace->cpus.count; i++) {
		KES_AUTO(fd) int fd = kes_tracefs_open_pages(folder, ftrace->cpus.at[i], err);
		KES_TRY(fd);
		if (!KES_VEC_PUSH(&triggers->pipes, fd))
			return kes_fail_memory(err);
		KES_TRY(watch_pipe(ftrace->host, kes_take_fd(&fd), on_ready));
	}
	return kes_tracefs_write(folder, "tracing_on", "1", err);
}

int kes_triggers_enable(struct kes_triggers *triggers, kes_callback on_ready, void (*on_wait)(void *context),
			struct kes_error *err)
{
	if (!triggers)
		return 0;
	const struct kes_ftrace *ftrace = triggers->ftrace;
	ftrace->host->while_waiting(ftrace->host, triggers->marker_format ? MARKER_LOOK_MS : EVENT_LOOK_MS,
				    on_wait);
	if (triggers->late)
		KES_TRY(kes_late_watch_switch(triggers->late, true, err));
	if (!triggers->events.count)
		return 0;
	KES_TRY(kes_task_filter_copy(ftrace, &triggers->instances[KES_BUFFER_INSTANCE].folder, err));
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (triggers->instances[i].folder.fd >= 0)
			KES_TRY(switch_on(triggers, &triggers->instances[i].folder, on_ready, err));
	return 0;
}

static void close_pipes(struct kes_triggers *triggers)
{
	const struct kes_host *host = triggers->ftrace->host;
	for (size_t i = 0; i < triggers->pipes.count; i++) {
		host->watch(host, triggers->pipes.at[i], NULL);
		close(triggers->pipes.at[i]);
	}
	KES_VEC_FREE(&triggers->pipes);
}

void kes_triggers_fire(struct kes_triggers *triggers, uint64_t time_ns, const char *cause)
{
	if (triggers->has_fired)
		return;
	triggers->has_fired = true;
	const struct kes_ftrace *ftrace = triggers->ftrace;
	ftrace->host->trigger(ftrace->host, kes_trace_clock_to_session(&ftrace->clock, time_ns), cause);
	ftrace->host->while_waiting(ftrace->host, 0, NULL);
	struct kes_error ignored;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (triggers->instances[i].folder.fd >= 0)
			kes_tracefs_write(&triggers->instances[i].folder, "tracing_on", "0", &ignored);
	if (triggers->late)
		kes_late_watch_switch(triggers->late, false, &ignored);
	close_pipes(triggers);
}

static const struct watched_event *first_event(struct kes_triggers *triggers, int fd, uint64_t *time)
{
	const struct kes_page_layout *layout = &triggers->instances[KES_BUFFER_INSTANCE].layout;
	uint8_t *room = kes_buf_reserve(&triggers->page, layout->page_size);
	struct kes_page page;
	if (!room || read(fd, room, layout->page_size) != (ssize_t)layout->page_size ||
	    !kes_page_open(layout, room, layout->page_size, &page))
		return NULL;
	for (struct kes_ring_record record; kes_page_next(&page, &record) == KES_PAGE_RECORD;) {
		*time = page.time;
		for (size_t i = 0; i < triggers->events.count; i++)
			if (kes_ring_record_id(&record) == triggers->events.at[i].format->id)
				return &triggers->events.at[i];
	}
	return NULL;
}

static void check_lateness(struct kes_triggers *triggers, uint64_t lag_ns)
{
	struct kes_trigger_hit hit;
	if (triggers && triggers->late && !triggers->has_fired &&
	    kes_late_watch_check(triggers->late, lag_ns, &hit))
		kes_triggers_fire(triggers, hit.time_ns, hit.cause);
}

static void check_slow_calls(struct kes_triggers *triggers, uint64_t until_ns)
{
	struct kes_trigger_hit hit;
	if (triggers && triggers->slow && !triggers->has_fired &&
	    kes_slow_calls_judge(triggers->slow, until_ns, &hit))
		kes_triggers_fire(triggers, hit.time_ns, hit.cause);
}

void kes_triggers_check_pages(struct kes_triggers *triggers, uint64_t read_until_ns)
{
	check_slow_calls(triggers, read_until_ns - KES_MIN(read_until_ns, KES_JUDGING_LAG_NS));
}

void kes_triggers_stop(struct kes_triggers *triggers)
{
	check_lateness(triggers, 0);
	if (!triggers || !triggers->late)
		return;
	if (!triggers->has_fired)
		kes_late_watch_warn(triggers->late);
	kes_late_watch_switch(triggers->late, false, &(struct kes_error){ 0 });
	kes_late_watch_free(KES_TAKE(triggers->late));
}

void kes_triggers_finish(struct kes_triggers *triggers, uint64_t stopped_ns)
{
	check_slow_calls(triggers, stopped_ns);
	if (triggers && triggers->slow && !triggers->has_fired)
		kes_slow_calls_warn(triggers->slow, triggers->ftrace->host);
}

void kes_triggers_take_page(const struct kes_triggers *triggers, const struct kes_page *page)
{
	if (triggers && triggers->slow && !triggers->has_fired)
		kes_slow_calls_take_page(triggers->slow, *page);
}

void kes_triggers_check_events(struct kes_triggers *triggers)
{
	check_lateness(triggers, KES_JUDGING_LAG_NS);
	const struct watched_event *earliest = NULL;
	uint64_t earliest_time = UINT64_MAX;
	for (size_t i = 0; triggers && i < triggers->pipes.count; i++) {
		uint64_t time = 0;
		const struct watched_event *event = first_event(triggers, triggers->pipes.at[i], &time);
		if (event && time < earliest_time) {
			earliest = event;
			earliest_time = time;
		}
	}
	struct watched_event from_perf = { 0 };
	for (size_t i = 0; triggers && !triggers->has_fired && i < triggers->perf_events.count; i++) {
		const struct perf_watched_event *event = &triggers->perf_events.at[i];
		const uint64_t time = kes_perf_probes_first_hit(triggers->ftrace->perf_probes, event->event);
		if (time < earliest_time) {
			from_perf.name = event->name;
			earliest = &from_perf;
			earliest_time = time;
		}
	}
	if (!earliest)
		return;
	const char *filter = earliest->trigger ? earliest->trigger->filter : NULL;
	char cause[256];
	snprintf(cause, sizeof(cause), "%s%s%s", earliest->name, filter ? " if " : "", filter ? filter : "");
	kes_triggers_fire(triggers, earliest_time, cause);
}

bool kes_triggers_find_marker(const struct kes_triggers *triggers, const struct kes_page *page,
			      struct kes_trigger_hit *hit)
{
	return triggers && triggers->kinds.markers && !triggers->has_fired &&
	       kes_trigger_find_marker(triggers->ftrace->config, triggers->marker_format, *page, hit);
}

void kes_triggers_free(struct kes_triggers *triggers)
{
	close_pipes(triggers);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_close(&triggers->instances[i].folder.fd);
	kes_auto_late_watch(&triggers->late);
	kes_auto_slow_calls(&triggers->slow);
	kes_auto_format(&triggers->marker_format);
	for (size_t i = 0; i < triggers->events.count; i++)
		kes_auto_format(&triggers->events.at[i].format);
	KES_VEC_FREE(&triggers->events);
	KES_VEC_FREE(&triggers->perf_events);
	kes_buf_free(&triggers->page);
	free(triggers);
}
