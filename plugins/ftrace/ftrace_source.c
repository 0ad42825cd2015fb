#include "ftrace/ftrace_source.h"

#include "base/clock.h"
#include "common/uevent.h"
#include "ftrace/boot/takeover.h"
#include "ftrace/buffers.h"
#include "ftrace/disturbances.h"
#include "ftrace/drain/rounds.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/idle/own_events.h"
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
};

struct source {
	struct kes_rounds rounds;  // must be first
	struct kes_ftrace ftrace;
	struct kes_call_events call_events;
	struct kes_open_files open_files;
	struct kes_ftrace_events events;
	struct kes_placed_probes probes;
	const struct kes_ftrace_buffer *tracer_buffer;  // null without a function tracer
	struct kes_persist *persist;  // null unless the buffer is left unread, to survive a reset
	uint64_t events_check_due_ms;
	struct kes_undo_steps top_undo_steps;
	bool awaits_optimization;  // another session has switched it off, and will switch it on
	struct kes_sent_strings strings;
	struct kes_page_array pages;
	int uevents;
	bool is_enabled;
};

/* Their events must follow soon, or a ring would drop the stacks long before them. */
static int on_stacks_filling(void *context, struct kes_error *err)
{
	struct source *source = context;
	kes_rounds_end_idleness(&source->rounds);
	return kes_event_stacks_on_filling(source->ftrace.stacks, err);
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
	return kes_disturbances_check_events(source->rounds.disturbances, &source->probes, err);
}

static int flush(void *context, struct kes_error *err)
{
	struct source *source = context;
	KES_TRY(kes_rounds_begin_flush(&source->rounds, err));
	if (source->ftrace.config->io && kes_now_ms() >= source->open_files.due_ms)
		KES_TRY(kes_open_files_send_used(&source->open_files, err));
	if (kes_now_ms() >= source->events_check_due_ms)
		KES_TRY(check_events(source, err));
	if (source->awaits_optimization)
		source->awaits_optimization = !kes_optimization_switch_off(source->ftrace.host);
	KES_TRY(update_filters(source, err));
	return kes_rounds_end_flush(&source->rounds, source->awaits_optimization);
}

static int on_uevent(void *context, struct kes_error *err)
{
	struct source *source = context;
	const uint32_t about = kes_uevent_drain(source->uevents);
	if ((about & KES_UEVENT_CPU) && source->rounds.tasks)
		KES_TRY(kes_rounds_cpus_changed(&source->rounds, err));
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
	KES_TRY(kes_triggers_prepare(ftrace, &events->enabled, &source->probes, &source->rounds.triggers,
				     err));
	if (source->persist)
		return kes_persist_arm(source->persist, events, err);
	if (ftrace->config->since_boot)
		return 0;
	if (events->wants_markers || kes_triggers_want_markers(source->rounds.triggers))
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
				   .rounds.ftrace = &source->ftrace,
				   .uevents = kes_uevent_open() };
	*context = source;
	struct kes_ftrace *ftrace = &source->ftrace;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		ftrace->buffers[i].folder.fd = -1;
	if (!(ftrace->abilities = kes_abilities_new(kes_ftrace_top(ftrace), kes_ftrace_instance(ftrace))) ||
	    !(ftrace->own_events = kes_own_events_new(ftrace)) ||
	    !(ftrace->stacks = kes_event_stacks_new(
		      ftrace,
		      (struct kes_event_stacks_callbacks){ on_stacks_filling, on_stacks_cpu_change })) ||
	    !(ftrace->perf_probes = kes_perf_probes_new(
		      ftrace,
		      (struct kes_event_stacks_callbacks){ on_probes_filling, on_probes_cpu_change })))
		return kes_fail_memory(err);
	source->open_files = (struct kes_open_files){ .host = setup->host, .stacks = ftrace->stacks };

	KES_TRY(set_up_kernel(source, err));
	source->rounds.leaves_unread = source->persist != NULL;
	KES_TRY(kes_rounds_prepare(&source->rounds, err));
	if (source->uevents >= 0)
		KES_TRY(setup->host->watch(setup->host, source->uevents, on_uevent));
	return source->persist ? 0
			       : kes_task_names_open(ftrace, kes_rounds_collect, &source->rounds.tasks, err);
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
	return source->rounds.tasks ? kes_task_names_send_all(source->rounds.tasks, err) : 0;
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
	KES_TRY(kes_drain_old_markers(source->rounds.drain, err));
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
	KES_TRY(kes_drain_open_streams(source->rounds.drain, err));
	KES_TRY(kes_disturbances_open(ftrace, source->rounds.drain, &source->events.enabled,
				      source->tracer_buffer, &source->rounds.disturbances, err));
	KES_TRY(kes_rounds_start(&source->rounds, err));
	if (ftrace->config->io)
		KES_TRY(kes_open_files_send_all(&source->open_files, err));
	if (source->persist)
		kes_persist_commit(source->persist);
	return ftrace->config->since_boot ? kes_takeover_commit(ftrace, err) : 0;
}

static int stop(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_ftrace *ftrace = &source->ftrace;
	kes_rounds_end_idleness(&source->rounds);
	KES_TRY(kes_disturbances_check(source->rounds.disturbances, err));
	KES_TRY(check_events(source, err));
	kes_triggers_check_events(source->rounds.triggers);
	// While events still show which descriptors change.
	KES_TRY(kes_event_stacks_on_filling(ftrace->stacks, err));
	if (ftrace->config->io)
		KES_TRY(kes_open_files_send_used(&source->open_files, err));
	kes_triggers_stop(source->rounds.triggers);
	const uint64_t stopped_ns = kes_trace_clock_now(&ftrace->clock);
	KES_TRY(switch_tracing(ftrace, "0", err));
	KES_TRY(kes_perf_probes_stop(ftrace->perf_probes, err));
	kes_triggers_check_events(source->rounds.triggers);
	KES_TRY(kes_event_stacks_stop(ftrace->stacks, err));
	kes_probes_warn_of_misses(ftrace, &source->probes);
	if (source->rounds.tasks) {
		KES_TRY(kes_task_names_send_changes(source->rounds.tasks, err));
		kes_task_names_warn_unmatched(source->rounds.tasks);
	}
	KES_TRY(kes_metadata_send_strings(ftrace, &source->strings, err));
	KES_TRY(kes_drain_finish(source->rounds.drain, err));
	kes_triggers_finish(source->rounds.triggers, stopped_ns);
	kes_disturbances_warn(source->rounds.disturbances);
	return 0;
}

static void release(void *context)
{
	struct source *source = context;
	kes_auto_event_stacks(&source->ftrace.stacks);
	kes_auto_perf_probes(&source->ftrace.perf_probes);
	kes_call_events_free(&source->call_events);
	kes_auto_disturbances(&source->rounds.disturbances);
	kes_auto_drain(&source->rounds.drain);
	kes_auto_idle_wakers(&source->rounds.wakers);
	kes_auto_own_events(&source->ftrace.own_events);
	kes_auto_agent_filters(&source->ftrace.agent_filters);
	KES_VEC_FREE(&source->top_undo_steps);
	kes_auto_persist(&source->persist);
	kes_auto_triggers(&source->rounds.triggers);
	kes_auto_task_names(&source->rounds.tasks);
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
