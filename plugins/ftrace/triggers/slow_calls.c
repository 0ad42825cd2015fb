#include "ftrace/triggers/slow_calls.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>

#include "common/emit.h"
#include "common/threads.h"
#include "ftrace/events/filter_files.h"
#include "ftrace/perf_probes.h"
#include "ftrace/triggers/event_queue.h"
#include "kernel/marker.h"
#include "kernel/probe_line.h"
#include "kernel/proc_text.h"

enum {
	OPEN_MAX = 1024,
	// At a return, x86's stack pointer is this much higher, because the return address has been popped.
	RETURN_ADDRESS_BYTES = 8,
};

/* The subject of a call's events is its stack pointer. */
enum event_type {
	SLICE_BEGIN,
	SLICE_END,
	CALL_ENTRY,
	CALL_RETURN,
};

struct site {
	struct kes_format *format;
	const struct kes_field *stack_pointer;
	uint32_t trigger, frame_bytes;
	bool is_return;
};

struct open_call {
	struct kes_queued_event begin;
	uint32_t inner;       // of a slice: those that are open within it, and that no trigger names
	uint64_t gone_by_ns;  // when /proc no longer had its thread; or 0
};

struct kes_slow_calls {
	const Kestrace__FtraceConfig *config;
	const struct kes_trace_clock *clock;
	const struct kes_format *marker_format;
	const struct kes_field *marker_text, *pid;
	KES_VEC(struct site) sites;

	pthread_mutex_t lock;  // for the queue
	struct kes_event_queue queue;
	KES_VEC(struct open_call) open;  // the earliest first
	bool stack_pointers_work;        // some 32-bit ARM kernels do not save that at a return
	bool has_lost;
	uint64_t seen;  // a bit for each trigger that has had a call or a slice
};

/* The one with the least limit, of those that name this probe or slice. */
static uint32_t trigger_for(const Kestrace__FtraceConfig *config, const char *name, bool is_probe)
{
	uint32_t found = KES_NO_TRIGGER;
	for (uint32_t i = 0; i < config->n_trigger; i++) {
		const Kestrace__FtraceConfig__Trigger *trigger = config->trigger[i];
		if (trigger->slow && kes_trigger_is_probe(config, trigger->slow) == is_probe &&
		    fnmatch(trigger->slow, name, 0) == 0 &&
		    (found == KES_NO_TRIGGER || trigger->limit_ns < config->trigger[found]->limit_ns))
			found = i;
	}
	return found;
}

static int add_site(struct kes_slow_calls *calls, const struct kes_ftrace *ftrace,
		    const struct kes_placed_probe *placed, uint32_t trigger, struct kes_error *err)
{
	if (kes_perf_probes_has(ftrace->perf_probes, placed->event))
		return kes_fail(err, -ENOTSUP,
				"on RISC-V, it cannot be on a function of the kernel's; time its caller in a "
				"program");
	struct site *site = KES_VEC_AT_GROWN(&calls->sites, calls->sites.count);
	if (!site)
		return kes_fail_memory(err);
	*site = (struct site){ .trigger = trigger,
			       .frame_bytes = placed->site->frame_bytes,
			       .is_return = placed->probe->on_return };
	KES_TRY(kes_events_read_format(&ftrace->buffers[KES_BUFFER_INSTANCE], placed->event, &site->format,
				       err));
	site->stack_pointer = kes_format_field(site->format, kes_str_of(KES_PROBE_STACK_FIELD));
	calls->pid = kes_format_field(site->format, kes_str_of("common_pid"));
	return site->stack_pointer ? 0
				   : kes_fail(err, -EINVAL, "its probe does not record the stack pointer");
}

static int add_sites(struct kes_slow_calls *calls, const struct kes_ftrace *ftrace,
		     const struct kes_placed_probes *probes, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = calls->config;
	for (size_t i = 0; i < config->n_trigger; i++) {
		const char *name = config->trigger[i]->slow;
		if (!name || !kes_trigger_is_probe(config, name) || trigger_for(config, name, true) != i)
			continue;
		const size_t count_before = calls->sites.count;
		for (const struct kes_placed_probe *placed = probes->at; placed < probes->at + probes->count;
		     placed++)
			if (strcmp(placed->probe->name, name) == 0 && !placed->is_ended &&
			    placed->site->role != KESTRACE__PROBE__ROLE__PAIRING &&
			    add_site(calls, ftrace, placed, (uint32_t)i, err) < 0)
				return kes_wrap(err, "the trigger slow:%s", name);
		if (calls->sites.count == count_before)
			return kes_fail(err, -ENOENT, "the trigger slow:%s: that probe could not be placed",
					name);
	}
	return 0;
}

int kes_slow_calls_new(const struct kes_ftrace *ftrace, const struct kes_placed_probes *probes,
		       const struct kes_format *marker_format, struct kes_slow_calls **out,
		       struct kes_error *err)
{
	KES_AUTO(slow_calls) struct kes_slow_calls *calls = malloc(sizeof(*calls));
	if (!calls)
		return kes_fail_memory(err);
	*calls = (struct kes_slow_calls){ .config = ftrace->config,
					  .clock = &ftrace->clock,
					  .marker_format = marker_format,
					  .lock = PTHREAD_MUTEX_INITIALIZER };
	if (marker_format) {
		calls->marker_text = kes_format_field(marker_format, kes_str_of("buf"));
		calls->pid = kes_format_field(marker_format, kes_str_of("common_pid"));
	}
	KES_TRY(add_sites(calls, ftrace, probes, err));
	*out = KES_TAKE(calls);
	return 0;
}

void kes_slow_calls_free(struct kes_slow_calls *calls)
{
	for (size_t i = 0; i < calls->sites.count; i++)
		kes_auto_format(&calls->sites.at[i].format);
	KES_VEC_FREE(&calls->sites);
	kes_event_queue_free(&calls->queue);
	KES_VEC_FREE(&calls->open);
	free(calls);
}

/* False if @record is none that is paired. */
static bool decode(const struct kes_slow_calls *calls, const struct kes_ring_record *record,
		   struct kes_queued_event *out)
{
	const uint64_t id = kes_ring_record_id(record);
	if (calls->marker_format && id == calls->marker_format->id) {
		const struct kes_marker marker = kes_marker_parse(kes_field_text(calls->marker_text, record));
		char name[256];
		kes_str_copy(name, sizeof(name), marker.name);
		out->type = marker.type == 'B' ? SLICE_BEGIN : SLICE_END;
		out->trigger = (uint16_t)(marker.type == 'B' ? trigger_for(calls->config, name, false)
							     : KES_NO_TRIGGER);
		return kes_marker_is_one_of(&marker, "BE");
	}
	for (const struct site *site = calls->sites.at; site < calls->sites.at + calls->sites.count; site++) {
		if (site->format->id != id)
			continue;
		out->type = site->is_return ? CALL_RETURN : CALL_ENTRY;
		out->trigger = (uint16_t)site->trigger;
		out->subject = kes_field_value(site->stack_pointer, record) + site->frame_bytes;
		return true;
	}
	return false;
}

void kes_slow_calls_take_page(struct kes_slow_calls *calls, struct kes_page page)
{
	pthread_mutex_lock(&calls->lock);
	if (page.follows_loss)
		kes_event_queue_note_loss(&calls->queue, page.time);
	for (struct kes_ring_record record; kes_page_next(&page, &record) == KES_PAGE_RECORD;) {
		struct kes_queued_event event = { .time_ns = page.time };
		if (!decode(calls, &record, &event))
			continue;
		event.pid = (uint32_t)kes_field_value(calls->pid, &record);
		kes_event_queue_add(&calls->queue, event);
	}
	pthread_mutex_unlock(&calls->lock);
}

static bool is_slow(const struct kes_slow_calls *calls, const struct kes_queued_event *begin,
		    uint64_t time_ns, const char *verb, struct kes_trigger_hit *hit)
{
	const Kestrace__FtraceConfig__Trigger *trigger = calls->config->trigger[begin->trigger];
	if (time_ns <= begin->time_ns + trigger->limit_ns)
		return false;
	hit->time_ns = begin->time_ns + trigger->limit_ns;
	snprintf(hit->cause, sizeof(hit->cause), "slow:%.128s: in thread %u it %s %.3f ms", trigger->slow,
		 begin->pid, verb, (double)(time_ns - begin->time_ns) / 1e6);
	return true;
}

/* The innermost of the event's thread and kind. For a call with @by_stack, it has the same stack pointer too.
 */
static struct open_call *find_open(const struct kes_slow_calls *calls, const struct kes_queued_event *event,
				   bool by_stack)
{
	const bool is_call = event->type >= CALL_ENTRY;
	const uint64_t popped = event->type == CALL_RETURN ? RETURN_ADDRESS_BYTES : 0;
	for (size_t i = calls->open.count; i-- > 0;) {
		const struct kes_queued_event *begin = &calls->open.at[i].begin;
		if (begin->pid == event->pid &&
		    (is_call ? begin->trigger == event->trigger : begin->type == SLICE_BEGIN) &&
		    (!by_stack || event->subject - begin->subject <= popped))
			return &calls->open.at[i];
	}
	return NULL;
}

static bool take(struct kes_slow_calls *calls, const struct kes_queued_event *event,
		 struct kes_trigger_hit *hit)
{
	struct open_call *open = find_open(calls, event, event->type >= CALL_ENTRY);
	calls->seen |= event->trigger != KES_NO_TRIGGER ? UINT64_C(1) << event->trigger : 0;
	calls->stack_pointers_work |= open && event->type == CALL_RETURN;
	if (!open && event->type == CALL_RETURN && !calls->stack_pointers_work)
		open = find_open(calls, event, false);
	if (event->type <= SLICE_END && event->trigger == KES_NO_TRIGGER && open &&
	    (event->type == SLICE_BEGIN || open->inner)) {
		open->inner = event->type == SLICE_BEGIN ? open->inner + 1 : open->inner - 1;
		return false;
	}
	const bool is_end = event->type == SLICE_END || event->type == CALL_RETURN;
	const bool was_slow = is_end && open && is_slow(calls, &open->begin, event->time_ns, "took", hit);
	// A call that an entry at the same place follows has ended unseen.
	if (open && event->type != SLICE_BEGIN)
		KES_VEC_REMOVE(&calls->open, (size_t)(open - calls->open.at));
	if (!is_end && event->trigger != KES_NO_TRIGGER)
		calls->has_lost |= calls->open.count == OPEN_MAX ||
				   !KES_VEC_PUSH(&calls->open, (struct open_call){ .begin = *event });
	return was_slow;
}

static bool is_gone(uint32_t pid)
{
	struct kes_process_stat stat;
	return kes_in_root_pid_namespace() && (!kes_process_stat_read(pid, &stat) || stat.state == 'Z');
}

/*
 * What a thread has left open by ending is not slow. But /proc is ahead of the events, and the call's end may
 * be among those still to be judged, so the call is kept until they are.
 */
static bool is_any_still_slow(struct kes_slow_calls *calls, uint64_t time_ns, struct kes_trigger_hit *hit)
{
	for (size_t i = 0; i < calls->open.count;) {
		struct open_call *call = &calls->open.at[i];
		if (!call->gone_by_ns && is_slow(calls, &call->begin, time_ns, "had not ended after", hit)) {
			if (!is_gone(call->begin.pid))
				return true;
			call->gone_by_ns = kes_trace_clock_now(calls->clock);
		}
		if (call->gone_by_ns && call->gone_by_ns <= time_ns)
			KES_VEC_REMOVE(&calls->open, i);
		else
			i++;
	}
	return false;
}

bool kes_slow_calls_judge(struct kes_slow_calls *calls, uint64_t until_ns, struct kes_trigger_hit *hit)
{
	bool found = false;
	pthread_mutex_lock(&calls->lock);
	if (kes_event_queue_take_loss(&calls->queue)) {
		calls->has_lost = true;
		calls->open.count = 0;
	}
	for (const struct kes_queued_event *event;
	     !found && (event = kes_event_queue_next(&calls->queue, until_ns));)
		found = take(calls, event, hit);
	pthread_mutex_unlock(&calls->lock);
	return found || is_any_still_slow(calls, until_ns, hit);
}

bool kes_slow_calls_await_marker(struct kes_slow_calls *calls)
{
	pthread_mutex_lock(&calls->lock);
	const bool is_judged = calls->queue.taken == calls->queue.events.count;
	pthread_mutex_unlock(&calls->lock);
	return is_judged && !calls->open.count && !calls->sites.count;
}

void kes_slow_calls_warn(const struct kes_slow_calls *calls, const struct kes_host *host)
{
	if (calls->has_lost)
		kes_emit_warning(host, KES_TRIGGER_LOSS_WARNING, "slow");
	for (size_t i = 0; i < calls->config->n_trigger; i++)
		if (calls->config->trigger[i]->slow && !(calls->seen >> i & 1))
			kes_emit_warning(host,
					 "the trigger slow:%s timed nothing. It takes the name of a "
					 "--latency probe, or of a "
					 "slice of B| and E| markers",
					 calls->config->trigger[i]->slow);
}
