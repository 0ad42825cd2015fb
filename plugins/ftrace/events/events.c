#include "ftrace/events/events.h"

#include "ftrace/buffers.h"
#include "ftrace/event_stacks.h"
#include "ftrace/events/agent_filters.h"
#include "ftrace/perf_probes.h"
#include "kernel/event_names.h"

/* All that is asked of one event. */
struct event_plan {
	const char *event, *stack_event;
	struct kes_filter_union recorded;
	struct kes_filter_union stacked,
		user_stacked;  // the occurrences that get the kernel's and the user's frames
};

static void kes_auto_event_plan(struct event_plan *plan)
{
	kes_auto_filter_union(&plan->recorded);
	kes_auto_filter_union(&plan->stacked);
	kes_auto_filter_union(&plan->user_stacked);
}

static void add_to_plan(struct event_plan *plan, const struct kes_event_request *request)
{
	kes_filter_union_add(&plan->recorded, request->filter);
	if (request->kernel_stack)
		kes_filter_union_add(&plan->stacked, request->filter);
	if (request->user_stack)
		kes_filter_union_add(&plan->user_stacked, request->filter);
}

/* An older kernel cannot filter by task name, and so cannot hide kestraced. @parts then says so. */
static int set_best_filter(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			   struct kes_filter_parts *parts, struct kes_error *err)
{
	parts->hides_agent = kes_filter_hides_agent(ftrace->config, parts->event);
	parts->ssh_servers = kes_agent_filters_servers(ftrace->agent_filters);
	if (parts->hides_agent && kes_filter_file_set(ftrace, instance, parts, err) == 0)
		return kes_agent_filters_note(ftrace->agent_filters, instance, parts, false, err);
	parts->hides_agent = false;
	return kes_filter_file_set(ftrace, instance, parts, err);
}

int kes_events_filter_in(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			 const char *event, struct kes_str filter, struct kes_str second,
			 struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf both = { 0 };
	kes_filter_and(&both, kes_str_trim(filter));
	kes_filter_and(&both, kes_str_trim(second));
	KES_TRY(kes_filter_file_clear(ftrace, instance, event, err));
	struct kes_filter_parts parts = { .event = event, .own = kes_buf_str(&both) };
	return set_best_filter(ftrace, instance, &parts, err);
}

/* In a buffer that existed, no rmdir takes an event's settings away. */
static int note_undo(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		     const struct event_plan *plan, bool is_enabled_already, struct kes_error *err)
{
	static const char *const files[] = { "filter", "enable" };
	for (size_t i = 0; i < KES_COUNT(files) && !is_enabled_already; i++)
		KES_TRY(kes_ftrace_note_undo(ftrace, buffer, KES_UNDO_WRITE,
					     kes_event_path(plan->event, files[i]).text, "0", err));
	return plan->stacked.count
		       ? kes_ftrace_note_undo(ftrace, buffer, KES_UNDO_APPEND,
					      kes_event_path(plan->event, "trigger").text, "!stacktrace", err)
		       : 0;
}

/* An event of the boot's stays whole and in the boot's buffer. It can only gain the kernel's frames: to be
 * matched with it, perf's samples must have been started first. */
static int add_to_boots_event(const struct kes_ftrace *ftrace, const struct event_plan *plan,
			      struct kes_error *err)
{
	const struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	if (!plan->recorded.takes_all && !plan->stacked.count)
		kes_emit_warning(ftrace->host,
				 "%s is recorded since the boot, and goes on without its filter",
				 plan->event);
	if (plan->user_stacked.count)
		kes_emit_warning(ftrace->host,
				 "%s is recorded since the boot, so its stacks have only the kernel's frames",
				 plan->event);
	if (!plan->stacked.count)
		return 0;
	KES_TRY(note_undo(ftrace, top, plan, true, err));
	const struct kes_filter_parts parts = { .event = plan->event,
						.own = kes_filter_union_text(&plan->stacked) };
	return kes_filter_file_add_stacks(ftrace, top, &parts, err);
}

/*
 * Any filter makes the kernel copy and test each event. kestraced makes few system calls, so it is cheaper to
 * record those, if the host can tell them by exact names.
 */
static bool may_leave_agent_to_host(const struct kes_ftrace *ftrace, const struct event_plan *plan)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	return kes_event_group_is_of_syscalls((struct kes_str){ plan->event, strcspn(plan->event, "/") }) &&
	       kes_filter_hides_agent(config, plan->event) && !kes_filter_union_text(&plan->recorded).size &&
	       !plan->stacked.count && !config->n_comms && !config->persist && !config->since_boot &&
	       kes_abilities_have(ftrace->abilities, KES_ABILITY_PERF_TASK_EVENTS);
}

/* Sets *@shows_agent if kestraced's own occurrences should have been left out, but cannot be. */
static int enable_in(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
		     const struct event_plan *plan, bool *shows_agent, struct kes_error *err)
{
	struct kes_filter_parts parts = { .event = plan->event,
					  .own = kes_filter_union_text(&plan->recorded) };
	const bool is_shared_out = plan->stacked.count && ftrace->buffers[KES_BUFFER_STACKS].is_ours;
	KES_AUTO(buf) struct kes_buf unstacked = { 0 };
	if (instance->stacks_all) {
		if (!is_shared_out)
			return 0;
		parts.own = kes_filter_union_text(&plan->stacked);
	} else if (is_shared_out) {
		if (!kes_filter_union_less(&plan->recorded, &plan->stacked, &unstacked))
			return 0;
		KES_TRY(kes_buf_check(&unstacked, err));
		parts.own = kes_buf_str(&unstacked);
	}
	if (instance->existed)
		KES_TRY(note_undo(ftrace, instance, plan, false, err));
	if (!may_leave_agent_to_host(ftrace, plan)) {
		KES_TRY(set_best_filter(ftrace, instance, &parts, err));
		*shows_agent |= !parts.hides_agent && kes_filter_hides_agent(ftrace->config, plan->event);
	}
	if (plan->stacked.count && !is_shared_out) {
		parts.own = kes_filter_union_text(&plan->stacked);
		KES_TRY(kes_filter_file_add_stacks(ftrace, instance, &parts, err));
		KES_TRY(kes_agent_filters_note(ftrace->agent_filters, instance, &parts, true, err));
	}
	return kes_tracefs_write(&instance->folder, kes_event_path(plan->event, "enable").text, "1", err);
}

static int enable(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
		  const struct event_plan *plan, bool *shows_agent, struct kes_error *err)
{
	if (kes_strings_has(&ftrace->boot.events, plan->event))
		return add_to_boots_event(ftrace, plan, err);
	if (plan->user_stacked.count) {
		// A filter that the kernel refuses is the user's to mend, and no reason to warn of stacks.
		const struct kes_filter_parts parts = { .event = plan->event,
							.own = kes_filter_union_text(&plan->recorded) };
		KES_TRY(kes_filter_file_set(ftrace, &ftrace->buffers[KES_BUFFER_INSTANCE], &parts, err));
		kes_event_stacks_add(ftrace->stacks, plan->event, plan->stack_event,
				     kes_filter_union_text(&plan->user_stacked));
	}
	const int is_perfs =
		kes_perf_probes_add(ftrace->perf_probes, plan->event, kes_filter_union_text(&plan->recorded),
				    plan->stacked.count, err);
	KES_TRY(is_perfs);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT && !is_perfs; i++)
		if (kes_ftrace_has_events_in(ftrace, i))
			KES_TRY(enable_in(ftrace, &ftrace->buffers[i], plan, shows_agent, err));
	events->has_agents_calls |= may_leave_agent_to_host(ftrace, plan);
	kes_filter_file_warn_if_shared(ftrace, plan->event);
	return kes_strings_add(&events->enabled, plan->event) ? 0 : kes_fail_memory(err);
}

void kes_events_disable_one(const struct kes_ftrace *ftrace, const char *event)
{
	kes_perf_probes_disable(ftrace->perf_probes, event);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		if (!kes_ftrace_has_events_in(ftrace, i))
			continue;
		kes_tracefs_write(&ftrace->buffers[i].folder, kes_event_path(event, "enable").text, "0",
				  &(struct kes_error){ 0 });
		kes_filter_file_remove_stacks(&ftrace->buffers[i], event);
	}
}

int kes_events_enable_one(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
			  const struct kes_event_request *request, struct kes_error *err)
{
	KES_AUTO(event_plan)
	struct event_plan plan = { .event = request->pattern, .stack_event = request->stack_event };
	add_to_plan(&plan, request);
	bool shows_agent = false;
	return enable(ftrace, events, &plan, &shows_agent, err);
}

/*
 * Whether the kernel takes @request's filter for @event. A filter for a group may
 * fit only some of its events.
 */
static bool try_filter(const struct kes_ftrace *ftrace, struct kes_event_request *request, const char *event)
{
	KES_AUTO(filter_union) struct kes_filter_union alone = { 0 };
	kes_filter_union_add(&alone, request->filter);
	const struct kes_filter_parts parts = { .event = event, .own = kes_filter_union_text(&alone) };
	struct kes_error err;
	if (kes_filter_file_set(ftrace, &ftrace->buffers[KES_BUFFER_INSTANCE], &parts, &err) == 0)
		return true;
	if (!request->refusal.code)
		request->refusal = err;
	return false;
}

/* Enables @event for the requests that select it, and notes the outcome in each. */
static void enable_for(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events, const char *event,
		       struct kes_matching_requests *requests, bool *shows_agent)
{
	KES_AUTO(event_plan) struct event_plan plan = { .event = event };
	const bool is_shared = requests->count > 1;
	for (size_t i = requests->count; i-- > 0;) {
		struct kes_event_request *request = requests->at[i];
		if (is_shared && request->filter && !try_filter(ftrace, request, event))
			requests->at[i] = requests->at[--requests->count];
		else
			add_to_plan(&plan, request);
	}
	struct kes_error err;
	// Trying the filters one by one may have left one in place.
	if (is_shared && plan.recorded.takes_all && plan.recorded.text.size)
		kes_filter_file_clear(ftrace, &ftrace->buffers[KES_BUFFER_INSTANCE], event, &err);
	const bool is_enabled = requests->count && enable(ftrace, events, &plan, shows_agent, &err) == 0;
	for (size_t i = 0; i < requests->count; i++) {
		requests->at[i]->enabled += is_enabled;
		if (!is_enabled && !requests->at[i]->refusal.code)
			requests->at[i]->refusal = err;
	}
}

static bool wants_user_stacks(const struct kes_event_requests *requests, const char *event)
{
	for (size_t i = 0; i < requests->list.count; i++)
		if (requests->list.at[i].user_stack && kes_event_matches(requests->list.at[i].pattern, event))
			return true;
	return false;
}

int kes_events_enable_requested(const struct kes_ftrace *ftrace, const struct kes_event_request *further,
				size_t count, struct kes_ftrace_events *events, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	if (!config->n_events && !config->n_event && !config->n_trigger && !count)
		return 0;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(strings) struct kes_strings available = { 0 };
	KES_AUTO(event_requests)
	struct kes_event_requests requests = { .further = further, .further_count = count };
	KES_TRY(kes_tracefs_read(kes_ftrace_top(ftrace), "available_events", &text, err));
	KES_TRY(kes_event_names_parse(kes_buf_str(&text), &available, err));
	requests.ipis_are_irqs = !kes_strings_has(&available, "ipi/ipi_entry") ||
				 kes_abilities_have(ftrace->abilities, KES_ABILITY_IPIS_ARE_IRQS);
	KES_TRY(kes_event_requests_read(&requests, config, &available, ftrace->host, err));
	events->wants_markers = requests.wants_markers;
	events->last_skipped = requests.last_skipped;

	struct kes_matching_requests matching = { 0 };
	bool shows_agent = false;
	// Those with user stacks go first, for perf must come before ftrace, and system calls share
	// tracepoints.
	for (size_t turn = 0; turn < 2 * available.count; turn++) {
		const size_t i = turn % available.count;
		// Two modules can define events of the same name.
		if ((i > 0 && strcmp(available.at[i], available.at[i - 1]) == 0) ||
		    wants_user_stacks(&requests, available.at[i]) != (turn == i))
			continue;
		kes_event_requests_match(&requests, available.at[i], &matching);
		enable_for(ftrace, events, available.at[i], &matching, &shows_agent);
	}
	KES_VEC_FREE(&matching);
	KES_TRY(kes_event_requests_report(&requests, ftrace->host, err));
	if (shows_agent)
		kes_emit_warning(
			ftrace->host,
			"this kernel cannot filter by task name, so kestraced's own events are recorded too");
	return 0;
}
