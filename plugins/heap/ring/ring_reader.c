#include "heap/ring/ring_reader.h"

#include "base/clock.h"
#include "base/scope.h"

enum {
	DATA_ALIGNMENT = 8,
	// Waiting writers are woken after so many slots, so that each wake-up is worth its cost.
	WAKING_SLOTS = 256,
	// At the usual interval or above, samples are thinned once they have used up the burst at this rate.
	USUAL_INTERVAL_BYTES = 32 << 10,
	SAMPLES_PER_SECOND = 2000,
	BURST_SECONDS = 8,
	RATE_WINDOW_MS = 100,
	ORPHANS_SWEPT_MIN = 64,
	// A writer holds the others up if its slot stays unfinished for so long, and so many have come after
	// it.
	STALL_MS = 2000,
	STALL_SLOTS = 16,
};

/* No call that succeeds has so many. */
#define CALL_BYTES_MAX (UINT64_C(1) << 48)

enum block_state {
	SPARE,
	OFFERED,  // in a slot
	HELD,     // by a process, until that frees it
};

struct numbered_block {
	struct kes_heap_block block;
	enum block_state state;
};

/* A slot that the reader has passed while its writer was still busy. */
struct unfinished_slot {
	uint32_t number;
	uint16_t data_start;  // its data starts no earlier
	uint64_t seen_ms;     // of the first tidying at which it was there; or 0
	bool is_reported;     // as holding the others up
};

struct due_free {
	uint32_t block, before_slot;
};

struct kes_ring_reader {
	struct kes_ring_file file;
	uint32_t next_slot, end_slot;  // the second is the head's, when that was last read
	uint16_t next_data, end_data;
	uint64_t end_ns;  // that time
	KES_VEC(struct unfinished_slot) unfinished;

	bool has_call;
	uint32_t call_slot;
	struct kes_ring_call call;

	uint32_t offered[KES_HOOK_SLOTS];
	KES_VEC(struct numbered_block) blocks;
	KES_VEC(uint32_t) spare;  // it has room for all blocks
	KES_VEC(struct due_free) frees;
	size_t frees_done, orphans;
	struct kes_ring_losses losses;

	uint64_t window_ms, window_samples, credit;
	uint32_t thinning;
};

int kes_ring_reader_open(struct kes_ring_files *files, int fd, uint32_t token, struct kes_ring_reader **out,
			 struct kes_error *err)
{
	struct kes_ring_reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return kes_fail_memory(err);
	const bool has_room = KES_VEC_AT_GROWN(&reader->blocks, KES_HOOK_SLOTS) &&
			      KES_VEC_RESERVE(&reader->spare, reader->blocks.count) &&
			      KES_VEC_RESERVE(&reader->unfinished, KES_HOOK_SLOTS);
	if (!has_room || kes_ring_file_open(files, fd, token, &reader->file, err) < 0) {
		reader->file.ring = NULL;
		kes_ring_reader_free(reader);
		return has_room ? kes_error_code(err) : kes_fail_memory(err);
	}
	for (uint32_t i = 0; i < KES_HOOK_SLOTS; i++)
		reader->blocks.at[reader->offered[i] = i + 1].state = OFFERED;
	reader->window_ms = kes_now_ms();
	reader->credit = UINT32_MAX;
	*out = reader;
	return 0;
}

void kes_ring_reader_free(struct kes_ring_reader *reader)
{
	if (reader->file.ring)
		kes_ring_file_close(&reader->file);
	for (size_t i = 0; i < reader->blocks.count; i++)
		if (reader->blocks.at[i].block.site)
			kes_ledger_release(&reader->blocks.at[i].block);
	KES_VEC_FREE(&reader->unfinished);
	KES_VEC_FREE(&reader->blocks);
	KES_VEC_FREE(&reader->spare);
	KES_VEC_FREE(&reader->frees);
	free(reader);
}

const struct kes_ring_file *kes_ring_reader_file(const struct kes_ring_reader *reader)
{
	return &reader->file;
}

/* 0 if there is none. A new one's place in the list of frees is touched here, and not by the program. */
static uint32_t offer_block(struct kes_ring_reader *reader)
{
	const size_t count = reader->blocks.count;
	if (!reader->spare.count) {
		if (!kes_ring_file_reserve_blocks(&reader->file, count + 1) ||
		    !KES_VEC_RESERVE(&reader->spare, count + 1) || !KES_VEC_AT_GROWN(&reader->blocks, count))
			return 0;
		reader->file.frees[count].next = 0;
		reader->spare.at[reader->spare.count++] = (uint32_t)count;
	}
	const uint32_t number = reader->spare.at[--reader->spare.count];
	reader->blocks.at[number].state = OFFERED;
	return number;
}

static void take_back(struct kes_ring_reader *reader, uint32_t number)
{
	struct numbered_block *held = &reader->blocks.at[number];
	if (held->block.site)
		kes_ledger_release(&held->block);
	*held = (struct numbered_block){ .state = SPARE };
	reader->spare.at[reader->spare.count++] = number;
}

/* Takes the whole list, whose newest comes first. It is no longer than there are blocks, unless it is
 * garbled. */
static void collect_frees(struct kes_ring_reader *reader)
{
	uint32_t *last = &reader->file.ring->last_free;
	if (!__atomic_load_n(last, __ATOMIC_RELAXED))
		return;
	struct due_free *const before = reader->frees.at;
	reader->frees.count -= reader->frees_done;
	if (reader->frees.count)
		memmove(before, before + reader->frees_done, reader->frees.count * sizeof(*before));
	reader->frees_done = 0;
	const size_t first = reader->frees.count;
	uint32_t number = __atomic_exchange_n(last, 0, __ATOMIC_ACQUIRE);
	while (number && number < reader->blocks.count && reader->frees.count < reader->blocks.count) {
		const struct kes_hook_free entry = reader->file.frees[number];
		reader->losses.calls +=
			!KES_VEC_PUSH(&reader->frees, (struct due_free){ number, entry.before_slot });
		number = entry.next;
	}
	for (size_t low = first, high = reader->frees.count; low + 1 < high; low++) {
		const struct due_free swapped = reader->frees.at[--high];
		reader->frees.at[high] = reader->frees.at[low];
		reader->frees.at[low] = swapped;
	}
}

static bool is_in_unfinished_slot(const struct kes_ring_reader *reader, uint32_t block)
{
	for (size_t i = 0; i < reader->unfinished.count; i++)
		if (reader->offered[reader->unfinished.at[i].number % KES_HOOK_SLOTS] == block)
			return true;
	return false;
}

static void carry_out_frees(struct kes_ring_reader *reader)
{
	for (; reader->frees_done < reader->frees.count; reader->frees_done++) {
		const struct due_free due = reader->frees.at[reader->frees_done];
		const uint32_t slots_ahead = due.before_slot - reader->next_slot;
		if (slots_ahead && slots_ahead <= KES_HOOK_SLOTS)
			return;
		if (reader->blocks.at[due.block].state == HELD)
			take_back(reader, due.block);
		else if (is_in_unfinished_slot(reader, due.block))
			return;
	}
}

static struct kes_hook_slot *slot_of(const struct kes_ring_reader *reader, uint32_t number)
{
	return &reader->file.ring->slots[number % KES_HOOK_SLOTS];
}

/* Writers can use the slot again once the tail has passed it. */
static void renew_slot(struct kes_ring_reader *reader, uint32_t number)
{
	struct kes_hook_ring *ring = reader->file.ring;
	uint32_t *offered = &reader->offered[number % KES_HOOK_SLOTS];
	slot_of(reader, number)->block = *offered = *offered ? *offered : offer_block(reader);
	__atomic_store_n(&slot_of(reader, number)->state,
			 kes_slot_state(KES_SLOT_EMPTY, number + KES_HOOK_SLOTS), __ATOMIC_RELEASE);
	for (size_t i = 0; i < reader->unfinished.count; i++)
		if (reader->unfinished.at[i].number == number)
			KES_VEC_REMOVE(&reader->unfinished, i);
	reader->next_slot += number == reader->next_slot;
	if (reader->next_slot == reader->end_slot)
		reader->next_data = reader->end_data;
	const struct unfinished_slot *oldest = reader->unfinished.count ? reader->unfinished.at : NULL;
	__atomic_store_n(&ring->tail_data, oldest ? oldest->data_start : reader->next_data, __ATOMIC_RELEASE);
	__atomic_store_n(&ring->tail_slot, oldest ? oldest->number : reader->next_slot, __ATOMIC_RELEASE);
	if (number % WAKING_SLOTS == 0)
		kes_ring_file_wake_writers(&reader->file);
}

/* A slot that makes no sense is dropped, and counts as lost. */
static bool read_slot(struct kes_ring_reader *reader, uint32_t number, uint32_t state)
{
	struct kes_ring_call *call = &reader->call;
	call->slot = *slot_of(reader, number);
	call->writer = state >> 2;
	const struct kes_hook_slot *slot = &call->slot;
	const uint64_t data_end = (uint64_t)slot->data_offset + sizeof(call->frame) + slot->stack_bytes;
	const bool has_stack = kes_hook_call_has_stack(slot->call);
	if (slot->call > KES_CALL_END_MOVE || slot->thinning > KES_HOOK_THINNING_MAX ||
	    slot->address + slot->size < slot->address ||
	    (has_stack &&
	     (slot->size > CALL_BYTES_MAX || data_end > 1U << reader->file.files->data_shift ||
	      slot->data_offset % DATA_ALIGNMENT || slot->stack_bytes > reader->file.files->stack_bytes))) {
		reader->losses.calls++;
		renew_slot(reader, number);
		return false;
	}
	if (has_stack) {
		memcpy(&call->frame, reader->file.data + slot->data_offset, sizeof(call->frame));
		call->stack = kes_str_bytes(reader->file.data + slot->data_offset + sizeof(call->frame),
					    slot->stack_bytes);
	}
	// A program's clock may be a namespace's, or faked.
	call->slot.time_ns = KES_MIN(slot->time_ns, reader->end_ns);
	if (slot->call == KES_CALL_ALLOCATE && !reader->offered[number % KES_HOOK_SLOTS])
		call->slot.call = KES_CALL_UNTRACKED;
	reader->call_slot = number;
	return reader->has_call = true;
}

static bool find_finished_slot(struct kes_ring_reader *reader)
{
	for (size_t i = 0; i < reader->unfinished.count; i++) {
		const uint32_t number = reader->unfinished.at[i].number;
		const uint32_t state = __atomic_load_n(&slot_of(reader, number)->state, __ATOMIC_ACQUIRE);
		if (state % 4 == KES_SLOT_WRITTEN && read_slot(reader, number, state))
			return true;
	}
	return false;
}

/* The head is read first. Every free that came before one of those slots is then in the list. */
static void look_for_more(struct kes_ring_reader *reader)
{
	const uint32_t head = __atomic_load_n(&reader->file.ring->head, __ATOMIC_SEQ_CST);
	const uint32_t end_slot = kes_hook_head_slot(head, reader->next_slot);
	const uint32_t oldest =
		reader->unfinished.count ? reader->unfinished.at[0].number : reader->next_slot;
	if (end_slot != reader->end_slot && end_slot - oldest <= KES_HOOK_SLOTS) {
		reader->end_slot = end_slot;
		reader->end_data = (uint16_t)head;
		reader->end_ns = kes_clock_ns(reader->file.files->order.clock);
	}
	collect_frees(reader);
}

/* A writer that has reserved the slot but not claimed it may have died. If it has not, it takes another. */
static void examine_next_slot(struct kes_ring_reader *reader)
{
	const uint32_t number = reader->next_slot;
	uint32_t state = kes_slot_state(KES_SLOT_EMPTY, number);
	if (__atomic_compare_exchange_n(&slot_of(reader, number)->state, &state, KES_SLOT_GIVEN_UP, false,
					__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		renew_slot(reader, number);
	else if (state % 4 == KES_SLOT_WRITTEN)
		read_slot(reader, number, state);
	else
		reader->unfinished.at[reader->unfinished.count++] =
			(struct unfinished_slot){ .number = reader->next_slot++,
						  .data_start = reader->next_data };
}

const struct kes_ring_call *kes_ring_reader_peek(struct kes_ring_reader *reader)
{
	if (!reader->has_call && reader->next_slot == reader->end_slot)
		look_for_more(reader);
	while (!reader->has_call && !find_finished_slot(reader)) {
		carry_out_frees(reader);
		if (reader->next_slot == reader->end_slot)
			return NULL;
		examine_next_slot(reader);
	}
	return &reader->call;
}

void kes_ring_reader_finish(struct kes_ring_reader *reader, struct kes_heap_block block)
{
	uint32_t *offered = &reader->offered[reader->call_slot % KES_HOOK_SLOTS];
	if (reader->call.slot.call == KES_CALL_ALLOCATE) {
		reader->blocks.at[*offered] = (struct numbered_block){ block, HELD };
		*offered = 0;
	}
	if (reader->call_slot == reader->next_slot)
		reader->next_data = reader->call.slot.data_end;
	reader->window_samples += kes_hook_call_has_stack(reader->call.slot.call);
	reader->has_call = false;
	renew_slot(reader, reader->call_slot);
}

/* Even a worker that keeps up must not take much of a CPU, nor the hook much of the program's time. */
static void limit_rate(struct kes_ring_reader *reader)
{
	const uint32_t interval = reader->file.files->order.interval_bytes;
	const uint64_t now_ms = kes_now_ms(), window_ms = now_ms - reader->window_ms;
	if (interval == 1 || window_ms < RATE_WINDOW_MS)
		return;
	const uint64_t rate = (uint64_t)SAMPLES_PER_SECOND * KES_MAX(USUAL_INTERVAL_BYTES / interval, 1U);
	const uint64_t allowed = rate * window_ms / 1000, taken = reader->window_samples;
	reader->credit = KES_MIN(reader->credit + allowed, rate * BURST_SECONDS);
	for (uint64_t expected = taken; taken > reader->credit && expected > allowed; expected /= 2)
		reader->thinning += reader->thinning < KES_HOOK_THINNING_MAX;
	for (uint64_t expected = 2 * taken; reader->thinning && 2 * expected < allowed; expected *= 2)
		reader->thinning--;
	reader->credit -= KES_MIN(reader->credit, taken);
	reader->window_ms = now_ms;
	reader->window_samples = 0;
	__atomic_store_n(&reader->file.ring->thinning, reader->thinning, __ATOMIC_RELAXED);
}

void kes_ring_reader_pause(struct kes_ring_reader *reader)
{
	__atomic_store_n(&reader->file.ring->is_signalled, 0, __ATOMIC_SEQ_CST);
	kes_ring_file_wake_writers(&reader->file);
	limit_rate(reader);
}

void kes_ring_reader_note_orphans(struct kes_ring_reader *reader, size_t count)
{
	reader->orphans += count;
}

static bool is_orphan(const struct numbered_block *held)
{
	return held->block.site && kes_heap_block_is_orphan(&held->block);
}

/* A number may be used again only when no free of it is left in any list. */
static void sweep_orphans(struct kes_ring_reader *reader)
{
	collect_frees(reader);
	size_t kept = reader->frees_done;
	for (size_t i = kept; i < reader->frees.count; i++)
		if (!is_orphan(&reader->blocks.at[reader->frees.at[i].block]))
			reader->frees.at[kept++] = reader->frees.at[i];
	reader->frees.count = kept;
	for (size_t i = reader->blocks.count; i--;)
		if (is_orphan(&reader->blocks.at[i]))
			take_back(reader, (uint32_t)i);
	reader->orphans = 0;
}

static void give_up_dead_writers(struct kes_ring_reader *reader, uint64_t now_ms,
				 bool (*is_alive)(uint32_t writer))
{
	for (size_t i = reader->unfinished.count; i--;) {
		struct unfinished_slot *slot = &reader->unfinished.at[i];
		const uint32_t *state = &slot_of(reader, slot->number)->state;
		const uint32_t before = __atomic_load_n(state, __ATOMIC_ACQUIRE);
		const bool is_dead = slot->seen_ms && before % 4 != KES_SLOT_WRITTEN &&
				     !is_alive(before >> 2) &&
				     __atomic_load_n(state, __ATOMIC_ACQUIRE) == before;
		slot->seen_ms = slot->seen_ms ? slot->seen_ms : now_ms;
		if (is_dead)
			renew_slot(reader, slot->number);
	}
}

/* Its slot cannot be given up, since it may yet write there. */
static uint32_t report_stalled_writer(struct kes_ring_reader *reader, uint64_t now_ms)
{
	struct unfinished_slot *oldest = reader->unfinished.at;
	if (!reader->unfinished.count || oldest->is_reported || now_ms < oldest->seen_ms + STALL_MS ||
	    reader->end_slot - oldest->number <= STALL_SLOTS + reader->unfinished.count)
		return 0;
	oldest->is_reported = true;
	return kes_hook_pid_of(__atomic_load_n(&slot_of(reader, oldest->number)->state, __ATOMIC_RELAXED) >>
			       2);
}

struct kes_ring_losses kes_ring_reader_tidy(struct kes_ring_reader *reader, uint64_t now_ms,
					    bool (*is_alive)(uint32_t writer))
{
	struct kes_hook_ring *ring = reader->file.ring;
	give_up_dead_writers(reader, now_ms, is_alive);
	if (reader->orphans >= ORPHANS_SWEPT_MIN &&
	    reader->orphans >= (reader->blocks.count - KES_HOOK_SLOTS) / 4)
		sweep_orphans(reader);
	struct kes_ring_losses losses = reader->losses;
	reader->losses = (struct kes_ring_losses){ 0 };
	losses.calls += __atomic_exchange_n(&ring->lost_calls, 0, __ATOMIC_RELAXED);
	losses.bytes += (uint64_t)__atomic_exchange_n(&ring->lost_kb, 0, __ATOMIC_RELAXED) << 10;
	losses.unmappings = __atomic_exchange_n(&ring->lost_unmappings, 0, __ATOMIC_RELAXED);
	losses.stalled_pid = report_stalled_writer(reader, now_ms);
	return losses;
}
