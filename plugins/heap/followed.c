#include "heap/followed.h"

#include "base/clock.h"
#include "base/scope.h"
#include "kernel/proc_text.h"

struct kes_followed_process *kes_followed_find(const struct kes_followed *followed, uint32_t pid)
{
	size_t index;
	return kes_map_get(&followed->index, pid, &index) ? &followed->all.at[index] : NULL;
}

int kes_followed_close_heap(struct kes_followed *followed, struct kes_followed_process *process,
			    enum kes_heap_end end, uint64_t time_ns, struct kes_error *err)
{
	if (!process->heap)
		return 0;
	if (process->ring)
		kes_ring_reader_note_orphans(process->ring, kes_heap_totals(process->heap).held_blocks);
	const int result =
		kes_ledger_close_heap(followed->ledger, KES_TAKE(process->heap), end, time_ns, err);
	kes_mapped_ranges_free(&process->mappings);
	if (process->access == KES_ACCESS_UPROBES)
		kes_uprobes_detach(followed->uprobes, process->pid);
	return result;
}

static int forget(struct kes_followed *followed, struct kes_followed_process *process, enum kes_heap_end end,
		  uint64_t time_ns, struct kes_error *err)
{
	KES_TRY(kes_followed_close_heap(followed, process, end, time_ns, err));
	KES_MAP_REMOVE_ITEM(&followed->index, &followed->all, pid, process);
	return 0;
}

static int add(struct kes_followed *followed, struct kes_followed_process process, struct kes_error *err)
{
	followed->changed_ms = kes_now_ms();
	return KES_MAP_ITEM(&followed->index, &followed->all, process.pid, process) &&
			       kes_memory_watch_follow(followed->memory, process.pid)
		       ? 0
		       : kes_fail_memory(err);
}

/* The command's process is kestrace's own until its exec. */
static bool is_chosen(const struct kes_followed *followed, const struct kes_process_event *event)
{
	const struct kes_sample_filter *filter = &followed->tracker->filter;
	const struct kes_proc_thread *thread = &event->thread;
	return thread->tgid && kes_sample_filter_keeps(filter, thread->pid) &&
	       !kes_sample_filter_is_agent(filter, thread->pid) &&
	       (thread->tgid != filter->command_pid || event->kind == KES_PROCESS_EXECUTED);
}

int kes_followed_take_event(struct kes_followed *followed, const struct kes_process_event *event,
			    struct kes_error *err)
{
	struct kes_followed_process *known = kes_followed_find(followed, event->thread.tgid);
	if (known && event->kind == KES_PROCESS_MAY_END) {
		known->may_have_ended = true;
		known->exit_ns = event->time_ns;
	}
	if (event->kind == KES_PROCESS_MAY_END || (known && event->kind == KES_PROCESS_HAS_THREAD))
		return 0;
	if (known)
		KES_TRY(forget(followed, known,
			       event->kind == KES_PROCESS_EXECUTED ? KES_HEAP_REPLACED : KES_HEAP_EXITED,
			       event->time_ns, err));
	const struct kes_followed_process *parent =
		event->kind == KES_PROCESS_FORKED ? kes_followed_find(followed, event->parent) : NULL;
	if (!parent && !is_chosen(followed, event))
		return 0;
	struct kes_followed_process process = {
		.pid = event->thread.tgid,
		.access =
			parent && parent->access == KES_ACCESS_NONE ? KES_ACCESS_NONE : KES_ACCESS_UNDECIDED,
		.start = event->kind == KES_PROCESS_EXECUTED ? KES_BEGAN_BY_EXEC
			 : event->kind == KES_PROCESS_FORKED ? KES_BEGAN_BY_FORK
							     : KES_BEGAN_EARLIER,
		.since_ns = KES_MAX(event->time_ns, followed->tracker->started_ns),
		.is_loaded = event->kind != KES_PROCESS_EXECUTED,
		.ring = parent ? parent->ring : NULL,
	};
	memcpy(process.name, parent ? parent->name : event->thread.name, sizeof(process.name));
	// A child that cannot share its parent's probes stays undecided, and so gets its own.
	const bool has_probes = parent && parent->access == KES_ACCESS_UPROBES &&
				kes_uprobes_attach_child(followed->uprobes, parent->pid, process.pid,
							 event->time_ns, &(struct kes_error){ 0 }) == 0;
	KES_TRY(add(followed, process, err));
	return has_probes ? kes_followed_start_probed(followed, kes_followed_find(followed, process.pid),
						      event->time_ns, err)
			  : 0;
}

int kes_followed_start_probed(struct kes_followed *followed, struct kes_followed_process *process,
			      uint64_t since_ns, struct kes_error *err)
{
	process->access = KES_ACCESS_UPROBES;
	process->ring = NULL;
	process->heap = kes_ledger_open_heap(
		followed->ledger,
		(struct kes_heap_origin){ process->pid, since_ns, false, KESTRACE__HEAP_METHOD__UPROBES });
	if (!process->heap)
		return kes_fail_memory(err);
	kes_uprobes_count_into(followed->uprobes, process->pid, process->heap);
	return 0;
}

int kes_followed_start_hooked(struct kes_followed *followed, struct kes_followed_process *process,
			      struct kes_ring_reader *ring, uint32_t writer, uint64_t since_ns,
			      struct kes_error *err)
{
	const bool is_from_start = process->start == KES_BEGAN_BY_EXEC && ring == followed->command_ring;
	KES_TRY(kes_followed_close_heap(followed, process, KES_HEAP_LEFT, since_ns, err));
	process->access = KES_ACCESS_HOOK;
	process->ring = ring;
	process->writer = writer;
	process->heap = kes_ledger_open_heap(followed->ledger,
					     (struct kes_heap_origin){ process->pid, since_ns, is_from_start,
								       KESTRACE__HEAP_METHOD__HOOK });
	return process->heap ? 0 : kes_fail_memory(err);
}

int kes_followed_find_writer(struct kes_followed *followed, struct kes_ring_reader *ring,
			     const struct kes_ring_call *call, struct kes_followed_process **out,
			     struct kes_error *err)
{
	const uint32_t pid = kes_hook_pid_of(call->writer);
	const uint64_t time_ns = call->slot.time_ns;
	struct kes_followed_process *process = *out = kes_followed_find(followed, pid);
	if (process && process->access == KES_ACCESS_HOOK && process->writer == call->writer &&
	    process->ring == ring)
		return 0;
	*out = NULL;
	// An exec ends the other threads, but one of them may still finish its slot.
	if (process ? time_ns < process->since_ns : !kes_processes_find(&followed->tracker->processes, pid))
		return 0;
	// Otherwise the record of a fork or of an exec has been lost.
	if (!process || process->access == KES_ACCESS_HOOK) {
		if (process)
			KES_TRY(forget(followed, process, KES_HEAP_REPLACED, time_ns, err));
		KES_TRY(add(followed,
			    (struct kes_followed_process){
				    .pid = pid, .since_ns = time_ns, .may_have_ended = true },
			    err));
	}
	process = *out = kes_followed_find(followed, pid);
	return process ? kes_followed_start_hooked(followed, process, ring, call->writer, process->since_ns,
						   err)
		       : 0;
}

/* Once the tracker has read /proc again, after records of forks and exits may have been lost. */
static int catch_up(struct kes_followed *followed, struct kes_error *err)
{
	const struct kes_tracker *tracker = followed->tracker;
	followed->seen_doubts = tracker->processes.doubts;
	for (size_t i = 0; i < tracker->processes.all.count; i++) {
		const uint32_t pid = tracker->processes.all.at[i]->pid;
		struct kes_process_event event = {
			KES_PROCESS_HAS_THREAD, tracker->read_until_ns, { pid, pid, "" }, 0
		};
		if (kes_proc_thread_read_name(&event.thread))
			KES_TRY(kes_followed_take_event(followed, &event, err));
	}
	for (size_t i = 0; i < followed->all.count; i++)
		followed->all.at[i].has_ended = !kes_process_living_thread(followed->all.at[i].pid);
	return 0;
}

int kes_followed_find_ended(struct kes_followed *followed, struct kes_error *err)
{
	if (followed->seen_doubts != followed->tracker->processes.doubts && !followed->tracker->doubt_from_ns)
		KES_TRY(catch_up(followed, err));
	for (size_t i = 0; i < followed->all.count; i++) {
		struct kes_followed_process *process = &followed->all.at[i];
		process->has_ended |= process->may_have_ended && !kes_process_living_thread(process->pid);
	}
	return 0;
}

static bool is_in_use(const struct kes_followed *followed, const struct kes_ring_reader *ring)
{
	for (size_t i = 0; i < followed->all.count; i++)
		if (followed->all.at[i].ring == ring)
			return true;
	return ring == followed->command_ring || followed->tracker->doubt_from_ns;
}

int kes_followed_reap(struct kes_followed *followed, struct kes_error *err)
{
	for (size_t i = followed->all.count; i--;) {
		struct kes_followed_process *process = &followed->all.at[i];
		if (!process->has_ended)
			continue;
		KES_TRY(forget(followed, process, KES_HEAP_EXITED, process->exit_ns, err));
	}
	for (size_t i = followed->rings.count; i--;) {
		if (is_in_use(followed, followed->rings.at[i]))
			continue;
		kes_ring_reader_free(followed->rings.at[i]);
		KES_VEC_REMOVE(&followed->rings, i);
	}
	return 0;
}

int kes_followed_close_all(struct kes_followed *followed, uint64_t time_ns, struct kes_error *err)
{
	KES_TRY(kes_followed_reap(followed, err));
	for (size_t i = 0; i < followed->all.count; i++)
		KES_TRY(kes_followed_close_heap(followed, &followed->all.at[i], KES_HEAP_LEFT, time_ns, err));
	return 0;
}

void kes_followed_free(struct kes_followed *followed)
{
	if (followed->uprobes)
		kes_uprobes_free(followed->uprobes);
	for (size_t i = 0; i < followed->all.count; i++)
		kes_mapped_ranges_free(&followed->all.at[i].mappings);
	for (size_t i = 0; i < followed->rings.count; i++)
		kes_ring_reader_free(followed->rings.at[i]);
	KES_VEC_FREE(&followed->rings);
	KES_VEC_FREE(&followed->all);
	kes_map_free(&followed->index);
}
