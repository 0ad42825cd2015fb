#include "heap/uprobes/uprobes.h"

#include "base/scope.h"
#include "common/clock_offset.h"
#include "heap/uprobes/calls.h"
#include "heap/uprobes/placement.h"
#include "heap/uprobes/probe_rings.h"
#include "heap/uprobes/safety.h"
#include "kernel/proc_text.h"

enum {
	SAMPLE_TIME_OFFSET = 16,
	// Less than the hook's, since perf takes this much of a ring for each call, however short its stack
	// is.
	USUAL_STACK_KB = 16,
};

/* The events of an attached process, from which its children have inherited theirs. */
struct family {
	size_t members;
	struct kes_task_events events;
	uint64_t complete_ns;  // since when all its threads have had them
};

struct process {
	uint32_t pid;
	struct family *family;
	struct kes_task_events pins;
	struct kes_placement placement;
	bool has_lost_probe;
	uint64_t since_ns;
	struct kes_allocator_calls calls;  // it has no heap at first
};

struct kes_uprobes {
	struct kes_uprobes_setup setup;
	const struct kes_arch *arch;  // the kernel's; may be null
	struct kes_probed_files files;
	struct kes_probe_rings rings;
	int64_t clock_offset_ns;  // the session's clock less the rings'
	KES_VEC(struct process) processes;
	struct kes_map process_index;

	// The oldest record.
	struct kes_perf_ring *ring;
	struct perf_event_header header;
	uint64_t time_ns;
	uint8_t spare[UINT16_MAX];
};

struct kes_uprobes *kes_uprobes_new(const struct kes_uprobes_setup *setup)
{
	// It is large, and its pages cost nothing until they are used.
	struct kes_uprobes *uprobes = calloc(1, sizeof(*uprobes));
	if (!uprobes)
		return NULL;
	uprobes->setup = *setup;
	const struct kes_arch *arch = uprobes->arch = kes_arch_of_running_kernel();
	uprobes->files = (struct kes_probed_files){ .source = setup->source, .arch = arch, .tracefs.fd = -1 };
	const Kestrace__HeapConfig *config = setup->config;
	uprobes->rings = (struct kes_probe_rings){
		.source = setup->source,
		.arch = arch,
		.stack_bytes = (config->has_stack_size_kb ? config->stack_size_kb : USUAL_STACK_KB) << 10,
		.least_bytes = (uint64_t)config->buffer_size_kb << 10
	};
	return uprobes;
}

static void kes_auto_process(struct process *process)
{
	kes_task_events_close(&process->pins);
	if (process->family && !--process->family->members) {
		kes_task_events_close(&process->family->events);
		free(process->family);
	}
	kes_placement_free(&process->placement);
	kes_allocator_calls_free(&process->calls);
}

void kes_uprobes_free(struct kes_uprobes *uprobes)
{
	for (size_t i = 0; i < uprobes->processes.count; i++)
		kes_auto_process(&uprobes->processes.at[i]);
	KES_VEC_FREE(&uprobes->processes);
	kes_map_free(&uprobes->process_index);
	kes_probe_rings_free(&uprobes->rings);
	kes_probed_files_free(&uprobes->files);
	free(uprobes);
}

static struct process *find(const struct kes_uprobes *uprobes, uint32_t pid)
{
	size_t index;
	return kes_map_get(&uprobes->process_index, pid, &index) ? &uprobes->processes.at[index] : NULL;
}

/* Takes all that @process has. */
static int add(struct kes_uprobes *uprobes, struct process *process, struct kes_error *err)
{
	if (!KES_VEC_RESERVE(&uprobes->processes, uprobes->processes.count + 1) ||
	    !kes_map_put(&uprobes->process_index, process->pid, uprobes->processes.count))
		return kes_fail_memory(err);
	uprobes->processes.at[uprobes->processes.count++] = *process;
	*process = (struct process){ 0 };
	return 0;
}

static void align_clocks(struct kes_uprobes *uprobes)
{
	const struct kes_setup *source = uprobes->setup.source;
	if (uprobes->rings.clock_id != source->clock_id)
		kes_clock_offset_update(source->host, uprobes->rings.clock_id, &uprobes->clock_offset_ns);
}

int kes_uprobes_attach(struct kes_uprobes *uprobes, uint32_t pid, struct kes_error *err)
{
	KES_TRY(kes_uprobes_check_kernel(uprobes->arch, err));
	// Once its first thread has ended, /proc shows a process's memory only under the others.
	const uint32_t thread = kes_process_living_thread(pid);
	if (!thread)
		return kes_fail(err, -ESRCH, "it has ended");
	KES_TRY(kes_uprobes_check_process(uprobes->arch, thread, err));
	KES_TRY(kes_probed_files_open(&uprobes->files, err));
	KES_AUTO(process) struct process process = { .pid = pid };
	KES_TRY(kes_placement_find(&process.placement, &uprobes->files, thread, err));
	KES_TRY(kes_probe_rings_open(&uprobes->rings, uprobes->setup.on_filling, err));
	align_clocks(uprobes);
	if (!(process.family = calloc(1, sizeof(*process.family))))
		return kes_fail_memory(err);
	process.family->members = 1;
	for (size_t i = 0; i < process.placement.files.count; i++)
		KES_TRY(kes_probe_rings_record(&uprobes->rings, pid, process.placement.files.at[i],
					       &process.family->events, err));
	const struct kes_allocator_site *missing = kes_placement_missing_probe(&process.placement, thread);
	if (missing)
		return kes_fail(
			err, -ENOTSUP,
			"the kernel has placed no probe in its %s; it may be unable to step that instruction",
			missing->function);
	const struct kes_host *host = uprobes->setup.source->host;
	process.family->complete_ns = host->now_ns(host);
	return add(uprobes, &process, err);
}

int kes_uprobes_attach_child(struct kes_uprobes *uprobes, uint32_t parent, uint32_t child, uint64_t time_ns,
			     struct kes_error *err)
{
	const struct process *from = find(uprobes, parent);
	if (!from || time_ns < from->family->complete_ns)
		return kes_fail(err, -EAGAIN, "it was started before its parent had probes");
	KES_AUTO(process) struct process process = { .pid = child, .family = from->family };
	process.family->members++;
	if (!kes_placement_copy(&process.placement, &from->placement))
		return kes_fail_memory(err);
	process.has_lost_probe = kes_placement_missing_probe(&process.placement, child) != NULL;
	for (size_t i = 0; i < process.placement.files.count; i++)
		KES_TRY(kes_probe_rings_pin(&uprobes->rings, child, process.placement.files.at[i],
					    &process.pins, err));
	return add(uprobes, &process, err);
}

void kes_uprobes_count_into(struct kes_uprobes *uprobes, uint32_t pid, struct kes_heap *heap)
{
	struct process *process = find(uprobes, pid);
	process->calls = (struct kes_allocator_calls){ .ledger = uprobes->setup.ledger, .heap = heap };
	process->since_ns = kes_heap_totals(heap).origin.since_ns;
	if (process->has_lost_probe)
		kes_heap_note_loss(heap, 1, 0);
}

void kes_uprobes_detach(struct kes_uprobes *uprobes, uint32_t pid)
{
	struct process *process = find(uprobes, pid);
	if (!process)
		return;
	kes_auto_process(process);
	KES_MAP_REMOVE_ITEM(&uprobes->process_index, &uprobes->processes, pid, process);
}

bool kes_uprobes_take_answer(struct kes_uprobes *uprobes, const uint8_t *packed, size_t size)
{
	return kes_probed_files_take_answer(&uprobes->files, kes_str_bytes(packed, size));
}

const char *kes_uprobes_cost(void)
{
	return "a malloc and free pair costs it three traps and a copy of its stack, which on arm64 is about "
	       "14,000 instructions";
}

uint64_t kes_uprobes_oldest_ns(struct kes_uprobes *uprobes)
{
	uint64_t oldest_ns = UINT64_MAX;
	for (size_t i = 0; i < uprobes->rings.all.count; i++) {
		struct kes_perf_ring *ring = &uprobes->rings.all.at[i];
		struct perf_event_header header;
		if (!kes_perf_ring_peek(ring, &header))
			continue;
		const uint64_t time_ns = header.type == PERF_RECORD_SAMPLE
						 ? kes_perf_ring_word(ring, SAMPLE_TIME_OFFSET)
						 : kes_perf_ring_trailing_time(ring, &header);
		if (time_ns < oldest_ns) {
			oldest_ns = time_ns;
			uprobes->ring = ring;
			uprobes->header = header;
		}
	}
	if (oldest_ns != UINT64_MAX)
		return uprobes->time_ns = oldest_ns + (uint64_t)uprobes->clock_offset_ns;
	// After a suspend, the records that were waiting are from before it, so the offset changes only now.
	if (uprobes->processes.count)
		align_clocks(uprobes);
	return UINT64_MAX;
}

static int take_return(const struct kes_uprobes *uprobes, struct process *process,
		       struct kes_allocator_hit hit, enum kes_site_role role, struct kes_cursor *body,
		       struct kes_error *err)
{
	struct kes_registers registers;
	if (!kes_registers_take(uprobes->arch, body, &registers))
		return 0;
	const uint64_t room = kes_cursor_u64(body);
	struct kes_str stack = kes_cursor_str(body, room);
	const uint64_t filled = room ? kes_cursor_u64(body) : 0;
	stack.size = (size_t)KES_MIN(filled, stack.size);
	if (role == KES_SITE_RETURN) {
		// The thread is at its return address, but the frame's line and rule are those of the call.
		registers.pc -= 1;
		hit.stack_pointer -= uprobes->arch->frames.link_register ? 0 : uprobes->arch->word_size;
	}
	const struct kes_heap_call state = { .time_ns = uprobes->time_ns,
					     .registers = &registers,
					     .stack = stack,
					     .is_cut = stack.size == room };
	return kes_allocator_calls_return(&process->calls, &hit, role, state, err);
}

static int take_sample(struct kes_uprobes *uprobes, struct kes_cursor body, struct kes_error *err)
{
	struct process *process = find(uprobes, kes_cursor_u32(&body));
	if (!process || !process->calls.heap || uprobes->time_ns < process->since_ns)
		return 0;
	struct kes_allocator_hit hit = { .thread = kes_cursor_u32(&body) };
	kes_cursor_u64(&body);
	const struct kes_str raw = kes_cursor_str(&body, kes_cursor_u32(&body));
	struct kes_cursor values = { (const uint8_t *)raw.at, raw.size, KES_HOST_BIG_ENDIAN, false };
	const struct kes_allocator_event *event =
		kes_probed_files_event(&uprobes->files, kes_cursor_u16(&values));
	if (!event)
		return 0;
	kes_cursor_take(&values, event->values_offset - sizeof(uint16_t));
	hit.function = kes_cursor_u64(&values);
	hit.stack_pointer = kes_cursor_u64(&values);
	for (size_t i = 0; i < KES_COUNT(hit.values); i++)
		hit.values[i] = kes_cursor_u64(&values);
	if (values.overrun)
		return 0;
	if (event->role != KES_SITE_ENTRY)
		return take_return(uprobes, process, hit, event->role, &body, err);
	// Only a second copy of the allocator's file, mapped since, has an entry that is not known.
	const struct kes_allocator_site *site = kes_placement_entry_at(&process->placement, hit.function);
	if (!site)
		kes_heap_note_loss(process->calls.heap, 1, 0);
	return site ? kes_allocator_calls_enter(&process->calls, &hit, site->call, err) : 0;
}

/* The kernel does not say whose records it has dropped. */
static void note_loss(const struct kes_uprobes *uprobes, uint64_t count)
{
	for (size_t i = 0; i < uprobes->processes.count; i++) {
		struct process *process = &uprobes->processes.at[i];
		if (process->calls.heap && uprobes->time_ns >= process->since_ns)
			kes_allocator_calls_lose(&process->calls, count);
	}
}

int kes_uprobes_take(struct kes_uprobes *uprobes, struct kes_error *err)
{
	struct kes_cursor body =
		kes_perf_ring_body(uprobes->ring, &uprobes->header, uprobes->spare, sizeof(uprobes->spare));
	if (uprobes->header.type == PERF_RECORD_SAMPLE) {
		KES_TRY(take_sample(uprobes, body, err));
	} else if (uprobes->header.type == PERF_RECORD_LOST) {
		kes_cursor_u64(&body);
		note_loss(uprobes, kes_cursor_u64(&body));
	}
	// The kernel reports a loss only before that CPU's next record, which may never come.
	if (kes_perf_ring_consume(uprobes->ring, &uprobes->header))
		note_loss(uprobes, 1);
	return 0;
}
