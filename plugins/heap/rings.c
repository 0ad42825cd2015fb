#include "heap/rings.h"

#include "base/clock.h"
#include "heap/ring/control_page.h"
#include "heap/ring/hook_calls.h"
#include "kernel/proc_text.h"

static int take_call(struct kes_followed *followed, struct kes_ring_reader *ring,
		     const struct kes_ring_call *call, struct kes_error *err)
{
	struct kes_followed_process *process;
	struct kes_heap_block block = { 0 };
	KES_TRY(kes_followed_find_writer(followed, ring, call, &process, err));
	if (process)
		KES_TRY(kes_hook_call_count((struct kes_hooked_heap){ followed->ledger, process->heap,
								      &process->mappings,
								      followed->files->order.interval_bytes },
					    call, &block, err));
	kes_ring_reader_finish(ring, block);
	return 0;
}

int kes_rings_read(struct kes_followed *followed, uint64_t until_ns, struct kes_error *err)
{
	for (;;) {
		struct kes_ring_reader *ring = NULL;
		const struct kes_ring_call *oldest = NULL;
		for (size_t i = 0; i < followed->rings.count; i++) {
			const struct kes_ring_call *call = kes_ring_reader_peek(followed->rings.at[i]);
			if (call && call->slot.time_ns < (oldest ? oldest->slot.time_ns : until_ns)) {
				ring = followed->rings.at[i];
				oldest = call;
			}
		}
		if (followed->uprobes &&
		    kes_uprobes_oldest_ns(followed->uprobes) < (oldest ? oldest->slot.time_ns : until_ns)) {
			KES_TRY(kes_uprobes_take(followed->uprobes, err));
			continue;
		}
		if (!oldest)
			return 0;
		KES_TRY(take_call(followed, ring, oldest, err));
	}
}

void kes_rings_pause(const struct kes_followed *followed)
{
	for (size_t i = 0; i < followed->rings.count; i++)
		kes_ring_reader_pause(followed->rings.at[i]);
}

/* Which of a ring's processes has lost them is not known, so each is told of all. */
static void charge_losses(struct kes_followed_process *process, struct kes_ring_losses losses)
{
	const bool lacks_unmappings = losses.unmappings && process->mappings.all.count &&
				      !kes_mapped_ranges_check(&process->mappings, process->pid);
	kes_heap_note_loss(process->heap, losses.calls + (lacks_unmappings ? losses.unmappings : 0),
			   losses.bytes);
}

/* One that only waits for a CPU will go on by itself. */
static void warn_if_stopped(const struct kes_followed *followed, uint32_t pid)
{
	struct kes_process_stat stat;
	if (kes_process_stat_read(pid, &stat) && (stat.state == 'T' || stat.state == 't'))
		kes_emit_warning(followed->tracker->host,
				 "%s (pid %u) was stopped in the middle of a heap sample. Until it is "
				 "continued or ended, the processes that share its buffer %s",
				 stat.name, pid,
				 followed->files->order.interval_bytes == 1 ? "wait"
									    : "get few samples, or none");
}

void kes_rings_tidy(struct kes_followed *followed)
{
	for (size_t i = 0; i < followed->rings.count; i++) {
		const struct kes_ring_losses losses =
			kes_ring_reader_tidy(followed->rings.at[i], kes_now_ms(), kes_hook_writer_is_alive);
		if (losses.stalled_pid)
			warn_if_stopped(followed, losses.stalled_pid);
		for (size_t j = 0; (losses.calls || losses.unmappings) && j < followed->all.count; j++)
			if (followed->all.at[j].heap && followed->all.at[j].ring == followed->rings.at[i])
				charge_losses(&followed->all.at[j], losses);
	}
}
