#include "sampling/records.h"

#include "base/scope.h"
#include "sampling/announce.h"
#include "sampling/arguments.h"

enum {
	KERNEL_FRAMES_MAX = 256,
	SAMPLE_TIME_OFFSET = 16,  // unless the sample starts with its address
	// The fields of an MMAP2 record that are skipped: the device; and the inode's generation, prot and
	// flags.
	MMAP_DEVICE_BYTES = 8,
	MMAP_TAIL_BYTES = 16,
};

struct record {
	struct kes_perf_ring *ring;
	struct perf_event_header header;
	uint64_t time_ns;
	struct kes_cursor body;
};

static Kestrace__CpuMode mode_of(const struct perf_event_header *header)
{
	switch (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return KESTRACE__CPU_MODE__USER;
	case PERF_RECORD_MISC_HYPERVISOR:
		return KESTRACE__CPU_MODE__HYPERVISOR;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return KESTRACE__CPU_MODE__GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return KESTRACE__CPU_MODE__GUEST_USER;
	default:
		return KESTRACE__CPU_MODE__KERNEL;
	}
}

/* The compiler keeps it in registers, and knows its byte order. */
static KES_ALWAYS_INLINE struct kes_cursor local_copy(const struct kes_cursor *body)
{
	return (struct kes_cursor){ body->at, body->left, KES_HOST_BIG_ENDIAN, body->overrun };
}

static KES_ALWAYS_INLINE size_t take_kernel_frames(struct kes_cursor *body,
						   uint64_t frames[KERNEL_FRAMES_MAX])
{
	size_t depth = 0;
	bool in_kernel = false;
	for (uint64_t left = kes_cursor_u64(body); left && !body->overrun; left--) {
		const uint64_t address = kes_cursor_u64(body);
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			in_kernel = address == (uint64_t)PERF_CONTEXT_KERNEL;
		else if (in_kernel && depth < KERNEL_FRAMES_MAX)
			frames[depth++] = address;
	}
	return depth;
}

void kes_tracker_unwind(struct kes_tracker *tracker, const struct kes_tracked_process *process,
			const struct kes_registers *registers, struct kes_str copy, bool is_cut)
{
	const struct kes_unwind_space space = { &process->mappings, process->stack_top };
	kes_unwind(&tracker->unwinder, &space, registers, copy, is_cut, &tracker->user);
	if (tracker->user.lacking_file)
		kes_file_want_rules(&tracker->processes, tracker->user.lacking_file);
}

/* A task that is exiting, or is in the middle of an exec, has registers but no stack to go with them. */
static void take_user_frames(struct kes_tracker *tracker, struct record *record,
			     const struct kes_perf_sample *sample, const struct kes_tracked_process *process,
			     const struct kes_registers *registers)
{
	struct kes_user_stack *user = &tracker->user;
	struct kes_cursor body = local_copy(&record->body);
	const uint64_t room = tracker->sampler.attributes.sample_stack_user ? kes_cursor_u64(&body) : 0;
	struct kes_str copy = kes_cursor_str(&body, room);
	const uint64_t filled = room ? kes_cursor_u64(&body) : 0;
	record->body = body;
	copy.size = (size_t)KES_MIN(filled, copy.size);
	// This copy holds the environment, and so must not become a rest.
	if (sample->is_at_exec) {
		const struct kes_stack_copy stack = { registers->at[registers->arch->frames.stack_pointer],
						      copy, KES_HOST_BIG_ENDIAN };
		if (sample->wants_arguments)
			kes_arguments_of_stack(&stack, registers->arch->word_size, &tracker->arguments);
		return;
	}
	if (sample->mode == KESTRACE__CPU_MODE__KERNEL &&
	    !kes_code_mappings_find(&process->mappings, registers->pc)) {
		if (copy.size && record->time_ns < tracker->processes.doubt_until_ns)
			user->end = KESTRACE__STACK_END__SKIPPED;
		return;
	}
	if (!room || kes_sample_filter_is_agent(&tracker->filter, sample->pid)) {
		user->frames[user->count++] = registers->pc;
		user->end = KESTRACE__STACK_END__NOT_WANTED;
		return;
	}
	kes_tracker_unwind(tracker, process, registers, copy, copy.size == room);
	// A rest is kilobytes long, and would push out much else. Where stacks are thinned, they are few
	// already.
	if (user->has_rest && tracker->is_held_back && tracker->stack_step <= 1) {
		user->has_rest = false;
		user->end = KESTRACE__STACK_END__SKIPPED;
	}
}

static int add_with_stacks(struct kes_tracker *tracker, struct record *record, struct kes_perf_sample *sample,
			   uint32_t tgid, uint64_t address, struct kes_error *err)
{
	static const struct kes_tracked_process unknown;
	struct kes_user_stack *user = &tracker->user;
	kes_user_stack_reset(user, KESTRACE__STACK_END__WHOLE);
	tracker->arguments.size = 0;
	struct kes_registers registers;
	const bool has_registers =
		kes_registers_take(tracker->sampler.kernel_arch, &record->body, &registers);
	struct kes_tracked_process *process =
		kes_processes_find_at(&tracker->processes, tgid, record->time_ns);
	if (process && sample->pid) {
		KES_TRY(kes_process_announce(&tracker->processes, process,
					     has_registers ? registers.arch->word_size : sizeof(long), err));
		sample->space = process->space;
		process->was_sampled = true;
	}
	if (has_registers && registers.arch != tracker->sampler.kernel_arch)
		sample->flags |= KESTRACE__SAMPLE_FLAG__COMPAT_TASK;
	if (sample->mode > KESTRACE__CPU_MODE__KERNEL) {
		sample->kernel_depth = 0;
	} else if (has_registers && sample->pid) {
		take_user_frames(tracker, record, sample, process ? process : &unknown, &registers);
	} else if (sample->mode == KESTRACE__CPU_MODE__USER) {
		user->frames[user->count++] = address;
		user->end = KESTRACE__STACK_END__NOT_WANTED;
	}
	if (process && user->end == KESTRACE__STACK_END__NOT_WANTED) {
		const struct kes_code_mapping *mapping =
			kes_code_mappings_find(&process->mappings, user->frames[0]);
		user->has_fileless_code = mapping && !mapping->file;
	}
	if (sample->wants_arguments && !tracker->arguments.size)
		kes_arguments_of_process(tgid, sample->program, &tracker->arguments);
	sample->arguments = kes_buf_str(&tracker->arguments);
	if (process)
		process->runs_jit_code |= user->has_fileless_code;
	return record->body.overrun
		       ? 0
		       : kes_sample_batch_add(&tracker->batch, sample, tracker->stack_step > 1, err);
}

/* Its fields are in the order of perf_event.h. */
static int on_sample(struct kes_tracker *tracker, struct record *record, struct kes_error *err)
{
	uint64_t kernel_frames[KERNEL_FRAMES_MAX];
	struct kes_cursor head = local_copy(&record->body), *body = &head;
	const uint64_t fields = tracker->sampler.attributes.sample_type;
	const uint64_t address = fields & PERF_SAMPLE_IP ? kes_cursor_u64(body) : 0;
	const uint32_t tgid = kes_cursor_u32(body);
	struct kes_perf_sample sample = { .time_ns = record->time_ns,
					  .cpu = record->ring->cpu,
					  .pid = kes_cursor_u32(body),
					  .mode = mode_of(&record->header),
					  .kernel_frames = kernel_frames,
					  .user = &tracker->user };
	struct kes_sample_extras extras = { .process = tgid, .address = address };
	kes_cursor_take(body, fields & PERF_SAMPLE_PERIOD ? 16 : 8);
	if (fields & PERF_SAMPLE_READ) {
		extras.count = kes_cursor_u64(body);
		extras.id = kes_cursor_u64(body);
	}
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample.kernel_depth = take_kernel_frames(body, kernel_frames);
		if (sample.mode == KESTRACE__CPU_MODE__KERNEL && !sample.kernel_depth)
			kernel_frames[sample.kernel_depth++] = address;
	}
	if (fields & PERF_SAMPLE_RAW)
		extras.raw = kes_cursor_str(body, kes_cursor_u32(body));
	record->body = head;
	bool is_kept = kes_sample_filter_keeps(&tracker->filter, sample.pid);
	KES_TRY(tracker->calls->on_sample(tracker, &extras, &sample, &is_kept, err));
	const int repeated =
		is_kept && tracker->stack_step > 1
			? kes_sample_batch_repeat(&tracker->batch, &sample, tracker->stack_step, err)
			: 0;
	return is_kept && !repeated ? add_with_stacks(tracker, record, &sample, tgid, address, err)
				    : KES_MIN(repeated, 0);
}

static int on_mapping(struct kes_tracker *tracker, struct kes_cursor *body, struct kes_error *err)
{
	const uint32_t tgid = kes_cursor_u32(body);
	kes_cursor_u32(body);
	struct kes_code_mapping mapping = { .start = kes_cursor_u64(body) };
	mapping.end = mapping.start + kes_cursor_u64(body);
	mapping.offset = kes_cursor_u64(body);
	kes_cursor_take(body, MMAP_DEVICE_BYTES);
	mapping.inode = kes_cursor_u64(body);
	kes_cursor_take(body, MMAP_TAIL_BYTES);
	const struct kes_str path = kes_cursor_cstr(body);
	return body->overrun || mapping.start >= mapping.end ||
			       kes_processes_map(&tracker->processes, tgid, mapping, path)
		       ? 0
		       : kes_fail_memory(err);
}

static int tell_of_process(struct kes_tracker *tracker, struct kes_process_event event, struct kes_error *err)
{
	return tracker->calls->on_process ? tracker->calls->on_process(tracker, &event, err) : 0;
}

static int take_task_change(struct kes_tracker *tracker, struct kes_task_change change,
			    enum kes_process_event_kind kind, struct kes_error *err)
{
	if (!kes_sample_filter_update(&tracker->filter, &change))
		return kes_fail_memory(err);
	KES_TRY(tell_of_process(
		tracker,
		(struct kes_process_event){ kind, change.time_ns, change.thread, change.parent_tgid }, err));
	return tracker->tasks.host ? kes_task_batch_add(&tracker->tasks, change, err) : 0;
}

int kes_tracker_take_task_change(struct kes_tracker *tracker, struct kes_task_change change,
				 struct kes_error *err)
{
	return take_task_change(tracker, change, KES_PROCESS_HAS_THREAD, err);
}

static int on_task(struct kes_tracker *tracker, struct record *record, struct kes_error *err)
{
	struct kes_task_change change;
	// The record's trailer has pids too, but a name ends at its zero byte, before them.
	if (!kes_task_change_decode(record->header.type, record->body, &change))
		return 0;
	change.time_ns = record->time_ns;
	const uint32_t tgid = change.thread.tgid;
	const bool is_exec =
		change.kind == KES_TASK_NAMED && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC);
	const bool is_fork = change.kind == KES_TASK_FORKED && tgid != change.parent_tgid;
	struct kes_tracked_process *process =
		is_exec || is_fork ? kes_processes_find(&tracker->processes, tgid) : NULL;
	if (process && process->runs_jit_code)
		KES_TRY(kes_process_send_jit(&tracker->processes, process, err));
	if (is_exec)
		kes_processes_exec(&tracker->processes, tgid);
	if (is_fork && !kes_processes_fork(&tracker->processes, tgid, change.parent_tgid))
		return kes_fail_memory(err);
	return take_task_change(tracker, change,
				is_exec   ? KES_PROCESS_EXECUTED
				: is_fork ? KES_PROCESS_FORKED
					  : KES_PROCESS_HAS_THREAD,
				err);
}

static int on_exit_record(struct kes_tracker *tracker, struct record *record, struct kes_error *err)
{
	const uint32_t pid = kes_cursor_u32(&record->body);
	kes_cursor_u32(&record->body);
	if (kes_cursor_u32(&record->body) != pid)
		return 0;
	struct kes_tracked_process *process = kes_processes_find(&tracker->processes, pid);
	if (process)
		process->has_exited = true;
	return tell_of_process(
		tracker,
		(struct kes_process_event){ KES_PROCESS_MAY_END, record->time_ns, { pid, pid, "" }, 0 }, err);
}

static int on_record(struct kes_tracker *tracker, struct record *record, struct kes_error *err)
{
	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		return on_sample(tracker, record, err);
	case PERF_RECORD_MMAP2:
		return on_mapping(tracker, &record->body, err);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		return on_task(tracker, record, err);
	case PERF_RECORD_EXIT:
		return on_exit_record(tracker, record, err);
	case PERF_RECORD_LOST:
		kes_cursor_u64(&record->body);
		return tracker->calls->on_gap(tracker, record->ring->cpu, record->time_ns,
					      kes_cursor_u64(&record->body), err);
	case PERF_RECORD_THROTTLE:
		return tracker->calls->on_gap(tracker, record->ring->cpu, record->time_ns, 0, err);
	default:
		return 0;
	}
}

static bool find_oldest(struct kes_sampler *sampler, uint64_t until_ns, struct record *oldest)
{
	const size_t time_offset =
		SAMPLE_TIME_OFFSET + (sampler->attributes.sample_type & PERF_SAMPLE_IP ? 8 : 0);
	*oldest = (struct record){ .time_ns = until_ns };
	for (size_t i = 0; i < sampler->rings.count; i++) {
		struct record record = { .ring = &sampler->rings.at[i] };
		if (!kes_perf_ring_peek(record.ring, &record.header))
			continue;
		if (record.header.type == PERF_RECORD_SAMPLE)
			record.time_ns = kes_perf_ring_word(record.ring, time_offset);
		else
			record.time_ns = kes_perf_ring_trailing_time(record.ring, &record.header);
		if (record.time_ns < oldest->time_ns)
			*oldest = record;
	}
	return oldest->ring != NULL;
}

void kes_tracker_doubt(struct kes_tracker *tracker, uint64_t from_ns)
{
	tracker->doubt_from_ns = tracker->doubt_from_ns ? KES_MIN(tracker->doubt_from_ns, from_ns) : from_ns;
	tracker->processes.doubts++;
	tracker->processes.doubt_until_ns = UINT64_MAX;
}

int kes_tracker_read_records(struct kes_tracker *tracker, uint64_t until_ns, struct kes_error *err)
{
	for (size_t i = 0; i < tracker->sampler.rings.count; i++) {
		const struct kes_perf_ring *ring = &tracker->sampler.rings.at[i];
		tracker->fell_behind |= kes_perf_ring_used(ring) > ring->size / 4 * 3;
	}
	for (struct record record; find_oldest(&tracker->sampler, until_ns, &record);) {
		tracker->last_record_ns = record.time_ns += (uint64_t)tracker->clock_offset_ns;
		record.body = kes_perf_ring_body(record.ring, &record.header, tracker->spare,
						 sizeof(tracker->spare));
		if (tracker->calls->take_other_records)
			KES_TRY(tracker->calls->take_other_records(tracker, record.time_ns, err));
		KES_TRY(on_record(tracker, &record, err));
		if (kes_perf_ring_consume(record.ring, &record.header))
			kes_tracker_doubt(tracker, record.time_ns);
	}
	return tracker->calls->take_other_records ? tracker->calls->take_other_records(tracker, until_ns, err)
						  : 0;
}
