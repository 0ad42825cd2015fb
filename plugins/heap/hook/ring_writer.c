/* The writers' side of the ring. */
#include <sys/syscall.h>

#include "arch/own_registers.h"
#include "heap/hook/hook.h"

enum {
	FUTEX_WAIT_OPERATION = 0,
	FUTEX_WAKE_OPERATION = 1,
	DATA_UNITS = 1 << KES_HOOK_DATA_UNIT_BITS,
	// How full the ring is, in 32nds. From the last on, each further one halves the samples.
	FULL = 32,
	WAKING_FILL = 4,
	THINNING_FILL = 16,
	// A waiting writer then takes its signals, and looks whether the worker is alive.
	WAIT_NS = 50000000,
};

static uint8_t *data_of(struct kes_hook_ring *ring)
{
	return (uint8_t *)(ring + 1);
}

static void wake_worker(struct kes_hook_ring *ring)
{
	if (__atomic_exchange_n(&ring->is_signalled, 1, __ATOMIC_SEQ_CST))
		return;
	__atomic_fetch_add(&ring->wakeups, 1, __ATOMIC_SEQ_CST);
	kes_hook.libc.syscall(SYS_futex, &ring->wakeups, (long)FUTEX_WAKE_OPERATION, 1L, NULL);
}

static uint32_t fill_of(const struct kes_hook_ring *ring)
{
	const uint32_t tail_slot = __atomic_load_n(&ring->tail_slot, __ATOMIC_SEQ_CST);
	const uint32_t tail_data = __atomic_load_n(&ring->tail_data, __ATOMIC_SEQ_CST);
	const uint32_t head = __atomic_load_n(&ring->head, __ATOMIC_SEQ_CST);
	const uint32_t by_slots =
		(kes_hook_head_slot(head, tail_slot) - tail_slot) * FULL / KES_HOOK_SLOTS_WITH_STACKS;
	const uint32_t by_data = (uint32_t)(uint16_t)(head - tail_data) * FULL / DATA_UNITS;
	const uint32_t fill = by_slots > by_data ? by_slots : by_data;
	return fill < FULL ? fill : FULL;
}

struct reservation {
	struct kes_hook_slot *slot;  // null if the ring is full
	uint32_t tail_slot;          // as it was then
	uint32_t data_offset;
};

/* The data of one slot never wraps round the end. */
static struct reservation reserve(const struct kes_hook_session *session, uint32_t data_bytes)
{
	struct kes_hook_ring *ring = session->ring;
	const uint32_t unit_shift = session->data_shift - KES_HOOK_DATA_UNIT_BITS;
	const uint32_t units = (data_bytes + (1U << unit_shift) - 1) >> unit_shift;
	const uint32_t slots_max = data_bytes ? KES_HOOK_SLOTS_WITH_STACKS : KES_HOOK_SLOTS;
	const uint32_t claimed = kes_slot_state(KES_SLOT_CLAIMED, kes_hook_writer_of(kes_hook.control));
	for (;;) {
		uint32_t head = __atomic_load_n(&ring->head, __ATOMIC_SEQ_CST);
		const uint32_t tail_slot = __atomic_load_n(&ring->tail_slot, __ATOMIC_SEQ_CST);
		const uint32_t number = kes_hook_head_slot(head, tail_slot),
			       room_to_end = DATA_UNITS - head % DATA_UNITS;
		const uint32_t start = head + (units > room_to_end ? room_to_end : 0);
		const uint32_t used_units =
			(uint16_t)(head - __atomic_load_n(&ring->tail_data, __ATOMIC_SEQ_CST)) +
			(start - head) + units;
		if (number - tail_slot >= slots_max || used_units > DATA_UNITS) {
			if (head == __atomic_load_n(&ring->head, __ATOMIC_SEQ_CST))
				return (struct reservation){ NULL, tail_slot, 0 };
			continue;
		}
		struct kes_hook_slot *slot = &ring->slots[number % KES_HOOK_SLOTS];
		uint32_t empty = kes_slot_state(KES_SLOT_EMPTY, number);
		if (!__atomic_compare_exchange_n(&ring->head, &head,
						 (number + 1) << 16 | (uint16_t)(start + units), true,
						 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
		    !__atomic_compare_exchange_n(&slot->state, &empty, claimed, false, __ATOMIC_SEQ_CST,
						 __ATOMIC_SEQ_CST))
			continue;
		const uint32_t data_offset = slot->data_offset = start % DATA_UNITS << unit_shift;
		slot->data_end = (uint16_t)(start + units);
		return (struct reservation){ slot, tail_slot, data_offset };
	}
}

/* Null for a number that the worker cannot have given. Past the file's end, a write would raise SIGBUS. */
static struct kes_hook_free *free_entry_of(struct kes_hook_session *session, uint32_t block)
{
	if (!block || block >= session->block_count)
		return NULL;
	struct kes_hook_free *entry =
		(struct kes_hook_free *)(data_of(session->ring) + (1U << session->data_shift)) + block;
	if (block < __atomic_load_n(&session->backed_blocks, __ATOMIC_RELAXED))
		return entry;
	if (!kes_hook_is_readable((uintptr_t)entry))
		return NULL;
	__atomic_store_n(&session->backed_blocks, block + 1, __ATOMIC_RELAXED);
	return entry;
}

static void push_free(struct kes_hook_session *session, uint32_t block)
{
	struct kes_hook_ring *ring = session->ring;
	struct kes_hook_free *own = free_entry_of(session, block);
	if (!own)
		return;
	const uint32_t tail_slot = __atomic_load_n(&ring->tail_slot, __ATOMIC_SEQ_CST);
	own->before_slot = kes_hook_head_slot(__atomic_load_n(&ring->head, __ATOMIC_SEQ_CST), tail_slot);
	uint32_t last = __atomic_load_n(&ring->last_free, __ATOMIC_RELAXED);
	do
		own->next = last;
	while (!__atomic_compare_exchange_n(&ring->last_free, &last, block, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
}

/* The address is there already if its last block was freed by a function that the hook does not replace. */
static bool track(struct kes_hook_session *session, uintptr_t address, uint32_t block)
{
	if (kes_hook_may_be_sampled(address))
		push_free(session, kes_hook_blocks_take(session, address));
	return block && kes_hook_blocks_add(session, address, block);
}

static void fill_slot(struct kes_hook_session *session, struct kes_hook_slot *slot,
		      const struct kes_hook_event *event, const struct kes_hook_stack *stack)
{
	const bool is_untracked =
		event->call == KES_CALL_ALLOCATE && !track(session, event->address, slot->block);
	slot->call = (uint8_t)(is_untracked ? KES_CALL_UNTRACKED : event->call);
	slot->address = event->address;
	slot->size = event->size;
	slot->old_address = event->old_address;
	slot->stack_bytes = stack->size;
	slot->thinning = event->thinning;
	slot->word_size = sizeof(uintptr_t);
	slot->is_cut = stack->is_cut;
	__atomic_store_n(&slot->state, kes_slot_state(KES_SLOT_WRITTEN, kes_hook_writer_of(kes_hook.control)),
			 __ATOMIC_RELEASE);
}

static void note_loss(const struct kes_hook_session *session, const struct kes_hook_event *event)
{
	struct kes_hook_ring *ring = session->ring;
	if (!kes_hook_call_has_stack(event->call)) {
		__atomic_fetch_add(&ring->lost_unmappings, 1, __ATOMIC_RELAXED);
		return;
	}
	const uint64_t usual = (uint64_t)session->order.interval_bytes << event->thinning;
	__atomic_fetch_add(&ring->lost_calls, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&ring->lost_kb, (uint32_t)((usual > event->size ? usual : event->size) >> 10),
			   __ATOMIC_RELAXED);
}

static void wait_for_room(struct kes_hook_ring *ring, uint32_t tail_slot)
{
	const long timeout[2] = { 0, WAIT_NS };
	__atomic_store_n(&ring->has_waiters, 1, __ATOMIC_SEQ_CST);
	kes_hook.libc.syscall(SYS_futex, &ring->tail_slot, (long)FUTEX_WAIT_OPERATION,
			      (long)(int32_t)tail_slot, timeout);
}

void kes_hook_update_thinning(const struct kes_hook_session *session)
{
	const struct kes_hook_ring *ring = session->ring;
	const uint32_t fill = fill_of(ring), by_fill = fill > THINNING_FILL ? fill - THINNING_FILL : 0;
	const uint32_t wanted = ring->thinning > by_fill ? ring->thinning : by_fill;
	kes_hook_thread.thinning = (uint8_t)(wanted < KES_HOOK_THINNING_MAX ? wanted : KES_HOOK_THINNING_MAX);
	kes_hook_thread.thinning_ns = wanted ? kes_hook_now_ns(session->order.clock) : 0;
}

KES_OUT_OF_LINE uintptr_t own_pc(void)
{
	__asm__ volatile("");
	return KES_CALLER;
}

/* False if it should be tried again. The worker unwinds from this function's frame. */
KES_OUT_OF_LINE bool try_write(struct kes_hook_session *session, const struct kes_hook_event *event)
{
	struct kes_hook_ring *ring = session->ring;
	const bool has_stack = kes_hook_call_has_stack(event->call),
		   takes_all = session->order.interval_bytes == 1;
	const uintptr_t pc = own_pc();
	const struct kes_own_registers registers = kes_own_registers();
	struct kes_hook_stack stack =
		kes_hook_stack_measure(has_stack ? registers.stack_pointer : 0, session->stack_bytes);
	const uint64_t now_ns = kes_hook_now_ns(session->order.clock);
	const struct reservation room =
		reserve(session, has_stack ? (uint32_t)sizeof(struct kes_hook_frame) + stack.size : 0);
	if (room.slot && has_stack) {
		struct kes_hook_frame *frame = (struct kes_hook_frame *)(data_of(ring) + room.data_offset);
		*frame = (struct kes_hook_frame){ pc,
						  registers.stack_pointer,
						  { registers.frame_registers[0],
						    registers.frame_registers[1] },
						  event->caller };
		kes_hook_stack_copy(&stack, frame + 1);
	}
	if (room.slot) {
		room.slot->time_ns = now_ns;
		fill_slot(session, room.slot, event, &stack);
	}
	if (!room.slot || fill_of(ring) >= WAKING_FILL)
		wake_worker(ring);
	if (!takes_all)
		kes_hook_update_thinning(session);
	if (!room.slot && takes_all)
		wait_for_room(ring, room.tail_slot);
	else if (!room.slot)
		note_loss(session, event);
	return room.slot || !takes_all;
}

void kes_hook_write(const struct kes_hook_event *event)
{
	for (bool is_done = false; !is_done;) {
		struct kes_hook_visit visit;
		kes_hook_enter(&visit);
		is_done = !visit.session || try_write(visit.session, event);
		kes_hook_leave(&visit);
	}
}

void kes_hook_write_free(uintptr_t address)
{
	struct kes_hook_visit visit;
	kes_hook_enter(&visit);
	if (visit.session)
		push_free(visit.session, kes_hook_blocks_take(visit.session, address));
	kes_hook_leave(&visit);
}

struct kes_hook_taken kes_hook_take(uintptr_t address)
{
	struct kes_hook_visit visit;
	struct kes_hook_taken taken = { 0 };
	kes_hook_enter(&visit);
	if (visit.session)
		taken = (struct kes_hook_taken){ kes_hook_blocks_take(visit.session, address),
						 visit.session->token, kes_hook.control->own_pid };
	kes_hook_leave(&visit);
	return taken;
}

void kes_hook_settle(struct kes_hook_taken taken, uintptr_t address)
{
	struct kes_hook_visit visit;
	kes_hook_enter(&visit);
	if (visit.session && visit.session->token == taken.token && kes_hook.control->own_pid == taken.pid &&
	    !(address && kes_hook_blocks_add(visit.session, address, taken.block)))
		push_free(visit.session, taken.block);
	kes_hook_leave(&visit);
}
