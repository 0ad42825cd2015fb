#include "heap/heap_source.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "heap/access.h"
#include "heap/first_touches.h"
#include "heap/memory/description.h"
#include "heap/rings.h"
#include "kernel/proc_text.h"

enum {
	KEY_TASKS = 1,
	KEY_PROCESSES,
	KEY_TOUCHED_PROCESSES,
	// For each CPU. These rings get only forks, names and mappings.
	PROCESS_RING_KB = 256,
	TOUCH_STACK_KB = 16,
	BUFFERED_TOUCHES = 100,
	// So often is a new process looked at, for so long, until it is known whether it has the hook.
	DECIDING_STEP_MS = 10,
	DECIDING_MS = 300,
};

struct source {
	struct kes_tracker tracker;  // first, so that it leads to the rest
	const Kestrace__HeapConfig *config;
	struct kes_ring_files files;
	struct kes_followed followed;
	struct kes_heap_accesses accesses;
	struct kes_first_touches touches;
	struct kes_memory_description description;
	bool awaits_command;  // its exec
};

static int on_process(struct kes_tracker *tracker, const struct kes_process_event *event,
		      struct kes_error *err)
{
	struct source *source = (struct source *)tracker;
	source->awaits_command &=
		event->thread.tgid != tracker->filter.command_pid || event->kind == KES_PROCESS_HAS_THREAD;
	return kes_followed_take_event(&source->followed, event, err);
}

static int take_other_records(struct kes_tracker *tracker, uint64_t until_ns, struct kes_error *err)
{
	return kes_rings_read(&((struct source *)tracker)->followed, until_ns, err);
}

/* The tracker doubts its processes by itself when a ring was full, and these have no samples to lose. */
static int on_gap(struct kes_tracker *tracker __attribute__((unused)), uint32_t cpu __attribute__((unused)),
		  uint64_t time_ns __attribute__((unused)), uint64_t lost __attribute__((unused)),
		  struct kes_error *err __attribute__((unused)))
{
	return 0;
}

/* The faults come second, since it is the processes' state that says whose are kept. */
static int on_filling(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_page_faults *faults = kes_first_touches_faults(&source->touches);
	eventfd_t ignored;
	eventfd_read(source->files.wakeups, &ignored);
	KES_TRY(kes_tracker_on_filling(&source->tracker, err));
	kes_rings_pause(&source->followed);
	return faults ? kes_page_faults_on_filling(faults, err) : 0;
}

static int on_touched_cpu_change(void *context, struct kes_error *err)
{
	struct kes_page_faults *faults = kes_first_touches_faults(&((struct source *)context)->touches);
	return faults ? kes_tracker_on_cpu_change(faults, err) : 0;
}

static int describe(void *context, uint32_t pid, struct kes_memory_process *out, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_followed_process *process = kes_followed_find(&source->followed, pid);
	return !process || !process->heap || kes_memory_describe_process(&source->description, process, out)
		       ? 0
		       : kes_fail_memory(err);
}

static bool is_deciding(const struct source *source)
{
	const struct kes_followed *followed = &source->followed;
	bool has_undecided = source->awaits_command;
	for (size_t i = 0; !has_undecided && i < followed->all.count; i++)
		has_undecided = followed->all.at[i].access == KES_ACCESS_UNDECIDED;
	return has_undecided && kes_now_ms() < followed->changed_ms + DECIDING_MS;
}

/* A process is found to have ended first, so that all of its records are read before it is forgotten. */
static int look_at_processes(struct source *source, struct kes_error *err)
{
	KES_TRY(on_filling(source, err));
	KES_TRY(kes_followed_find_ended(&source->followed, err));
	KES_TRY(on_filling(source, err));
	kes_rings_tidy(&source->followed);
	return kes_access_decide(&source->accesses, err);
}

static int on_timer(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->tracker.host;
	KES_TRY(look_at_processes(source, err));
	KES_TRY(kes_memory_watch_read(source->followed.memory, err));
	// The counters and the heaps' figures reach the host as one stream, which must be in order.
	kes_ledger_pass_time(source->followed.ledger, host->now_ns(host));
	KES_TRY(kes_followed_reap(&source->followed, err));
	if (source->config->first_touches)
		KES_TRY(kes_first_touches_update(&source->touches, source->awaits_command, err));
	const uint32_t delay_ms = kes_memory_watch_delay_ms(source->followed.memory);
	return kes_emit_result(
		host->set_timer(
			host, is_deciding(source) ? KES_MIN(delay_ms, (uint32_t)DECIDING_STEP_MS) : delay_ms,
			on_timer),
		err);
}

/* Behind a full spool the changes only add up, so nothing is lost by waiting. */
static int flush(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_tracker *tracker = &source->tracker;
	KES_TRY(on_timer(source, err));
	KES_TRY(kes_tracker_flush(tracker, err));
	struct kes_page_faults *faults = kes_first_touches_faults(&source->touches);
	if (faults)
		KES_TRY(kes_page_faults_flush(faults, err));
	if (!tracker->is_held_back)
		KES_TRY(kes_ledger_send(source->followed.ledger, tracker->read_until_ns, err));
	tracker->host->watermark(tracker->host, kes_tracker_watermark(tracker));
	return 0;
}

static int send_state(void *context, struct kes_error *err)
{
	struct source *source = context;
	if (!source->tracker.started_ns)
		return 0;
	KES_TRY(flush(source, err));
	struct kes_page_faults *faults = kes_first_touches_faults(&source->touches);
	if (faults)
		KES_TRY(kes_tracker_renew_state(&faults->tracker, err));
	return kes_tracker_renew_state(&source->tracker, err);
}

static int open_tracker(struct kes_tracker *tracker, const struct kes_setup *setup, struct kes_error *err)
{
	static const struct kes_tracker_calls calls = { .on_gap = on_gap,
							.on_filling = on_filling,
							.on_cpu_change = kes_tracker_on_cpu_change,
							.on_process = on_process,
							.take_other_records = take_other_records };
	const struct kes_tracker_setup tracking = { .source = setup,
						    .calls = &calls,
						    .owner = KES_TRACKER_OF_HEAP,
						    .tasks = KES_TASK_CHOICE_OF(
							    (const Kestrace__HeapConfig *)setup->config),
						    .processes_key = KEY_PROCESSES,
						    .names_key = KEY_TASKS,
						    .packet = KESTRACE__PACKET__KIND_HEAP_SITES };
	KES_TRY(kes_tracker_init(tracker, &tracking, err));
	tracker->batch.label = &tracker->processes.label;
	KES_TRY(kes_sampler_configure(&tracker->sampler,
				      (struct kes_sampler_sizes){ .buffer_size_kb = PROCESS_RING_KB }, err));
	tracker->sampler.attributes.clockid = setup->clock_id;
	return kes_sampler_open(&tracker->sampler, err);
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct source *source = *context = calloc(1, sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	const Kestrace__HeapConfig *config = source->config = (const Kestrace__HeapConfig *)setup->config;
	struct kes_followed *followed = &source->followed;
	source->files.wakeups = -1;
	source->accesses = (struct kes_heap_accesses){ .followed = followed,
						       .takes_first_touches = config->first_touches,
						       .command_fd = -1 };
	KES_TRY(open_tracker(&source->tracker, setup, err));
	KES_TRY(kes_ring_files_open(&source->files,
				    (struct kes_ring_sizes){ config->interval_bytes, config->stack_size_kb,
							     config->buffer_size_kb },
				    setup->clock_id, err));
	*followed = (struct kes_followed){ .tracker = &source->tracker,
					   .ledger = kes_ledger_new(&source->tracker),
					   .files = &source->files,
					   .memory = kes_memory_watch_new(setup->host, describe, source) };
	if (!followed->ledger || !followed->memory)
		return kes_fail_memory(err);
	const struct kes_uprobes_setup probing = { setup, followed->ledger, config, on_filling };
	if (config->interval_bytes == 1 && !(followed->uprobes = kes_uprobes_new(&probing)))
		return kes_fail_memory(err);
	source->touches = (struct kes_first_touches){
		.followed = followed,
		.setup = { .tracking = { .source = setup, .processes_key = KEY_TOUCHED_PROCESSES },
			   .sizes = { KES_MIN(config->stack_size_kb, (uint32_t)TOUCH_STACK_KB), 0,
				      BUFFERED_TOUCHES, NULL },
			   .on_filling = on_filling,
			   .on_cpu_change = on_touched_cpu_change }
	};
	if (!kes_arch_native())
		kes_emit_warning(setup->host, "allocations have only their top frame: %s",
				 kes_sampler_why_no_registers());
	kes_tracker_raise_priority();
	source->awaits_command = setup->command_pid != 0;
	return source->awaits_command ? kes_access_prepare_command(&source->accesses, err) : 0;
}

static int enable(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->tracker.host;
	KES_TRY(kes_emit_result(host->watch(host, source->files.wakeups, on_filling), err));
	KES_TRY(kes_tracker_start(&source->tracker, err));
	source->followed.changed_ms = kes_now_ms();
	return on_timer(source, err);
}

static int stop(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_tracker *tracker = &source->tracker;
	source->accesses.is_stopping = true;
	KES_TRY(look_at_processes(source, err));
	KES_TRY(kes_memory_watch_stop(source->followed.memory, err));
	kes_ledger_pass_time(source->followed.ledger, tracker->host->now_ns(tracker->host));
	KES_TRY(kes_first_touches_stop(&source->touches, err));
	KES_TRY(kes_tracker_stop(tracker, err));
	return kes_followed_close_all(&source->followed, tracker->read_until_ns, err);
}

static void release(void *context)
{
	struct source *source = context;
	kes_first_touches_free(&source->touches);
	kes_followed_free(&source->followed);
	kes_auto_memory_watch(&source->followed.memory);
	if (source->followed.ledger)
		kes_ledger_free(source->followed.ledger);
	kes_accesses_free(&source->accesses);
	kes_ring_files_close(&source->files);
	kes_tracker_free(&source->tracker);
	KES_VEC_FREE(&source->description.ranges);
	free(source);
}

static void take_frame_rules(void *context, const uint8_t *rules, size_t size)
{
	struct source *source = context;
	struct kes_page_faults *faults = kes_first_touches_faults(&source->touches);
	kes_tracker_take_frame_rules(&source->tracker, rules, size);
	if (faults)
		kes_tracker_take_frame_rules(faults, rules, size);
	if (source->followed.uprobes && kes_uprobes_take_answer(source->followed.uprobes, rules, size))
		source->tracker.host->set_timer(source->tracker.host, 0, on_timer);
}

const struct kes_source kes_heap_source = {
	.size = sizeof(kes_heap_source),
	.flags = KES_SOURCE_HAS_DATA | KES_SOURCE_FOLLOWS_COMMAND,
	.name = "heap",
	.description = "allocations with their stacks, the parts of processes' memory, and slab caches",
	.config_type = &kestrace__heap_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.enable = enable,
	.flush = flush,
	.stop = stop,
	.release = release,
	.take_frame_rules = take_frame_rules,
};
