#include "heap/uprobes/calls.h"

#include "base/scope.h"

struct kes_live_block {
	uint64_t address;
	struct kes_heap_block block;
};

/* An operator new may get its block from malloc. So a thread can have one of each kind open. */
struct kes_open_call {
	uint64_t key;
	enum kes_allocator_call call;
	uint64_t function, stack_pointer, size;
	uint64_t slot;              // where posix_memalign stores its block
	struct kes_live_block old;  // of realloc; its address is 0 if it is none of ours
	uint64_t inner_result;      // of the last function that it has called
	uint64_t inner_calls;       // that were not counted, because it was open
};

static uint64_t key_of(uint32_t thread, bool is_new)
{
	return (uint64_t)thread << 1 | is_new;
}

static struct kes_open_call *find_open(const struct kes_allocator_calls *calls, uint32_t thread, bool is_new)
{
	size_t index;
	return kes_map_get(&calls->open_index, key_of(thread, is_new), &index) ? &calls->open.at[index]
									       : NULL;
}

static struct kes_open_call take_open(struct kes_allocator_calls *calls, struct kes_open_call *open)
{
	const struct kes_open_call taken = *open;
	KES_MAP_REMOVE_ITEM(&calls->open_index, &calls->open, key, open);
	return taken;
}

/* Its address is 0 if there is none. */
static struct kes_live_block take_block(struct kes_allocator_calls *calls, uint64_t address)
{
	size_t index;
	if (!kes_map_get(&calls->block_index, address, &index))
		return (struct kes_live_block){ 0 };
	struct kes_live_block *live = &calls->blocks.at[index];
	const struct kes_live_block taken = *live;
	KES_MAP_REMOVE_ITEM(&calls->block_index, &calls->blocks, address, live);
	return taken;
}

static void release(struct kes_live_block live)
{
	if (live.address)
		kes_ledger_release(&live.block);
}

/* A block that still has that address was freed by a call that we did not see. */
static int keep(struct kes_allocator_calls *calls, struct kes_live_block live, struct kes_error *err)
{
	release(take_block(calls, live.address));
	if (KES_VEC_RESERVE(&calls->blocks, calls->blocks.count + 1) &&
	    kes_map_put(&calls->block_index, live.address, calls->blocks.count)) {
		calls->blocks.at[calls->blocks.count++] = live;
		return 0;
	}
	release(live);
	return kes_fail_memory(err);
}

/* Its return has not been seen, and will not be. An operator new whose block malloc has counted needs none.
 */
static void abandon(struct kes_allocator_calls *calls, struct kes_open_call *open)
{
	const struct kes_open_call call = take_open(calls, open);
	release(call.old);
	if (call.call != KES_CALL_NEW || !call.inner_result)
		kes_heap_note_loss(calls->heap, 1 + call.inner_calls, call.size);
}

/* Where a product overflows, the call fails. */
static uint64_t size_of(enum kes_allocator_call call, const uint64_t arguments[3])
{
	switch (call) {
	case KES_CALL_CALLOC:
		return arguments[0] * arguments[1];
	case KES_CALL_MEMALIGN:
	case KES_CALL_REALLOC:
		return arguments[1];
	case KES_CALL_POSIX_MEMALIGN:
		return arguments[2];
	case KES_CALL_REALLOCARRAY: {
		uint64_t size;
		return __builtin_mul_overflow(arguments[1], arguments[2], &size) ? UINT64_MAX : size;
	}
	default:
		return arguments[0];
	}
}

int kes_allocator_calls_enter(struct kes_allocator_calls *calls, const struct kes_allocator_hit *hit,
			      enum kes_allocator_call call, struct kes_error *err)
{
	if (call == KES_CALL_FREE) {
		release(take_block(calls, hit->values[0]));
		return 0;
	}
	struct kes_open_call *outer = find_open(calls, hit->thread, false);
	if (outer && hit->stack_pointer <= outer->stack_pointer) {
		outer->inner_calls++;
		return 0;
	}
	if (outer)
		abandon(calls, outer);
	const bool is_new = call == KES_CALL_NEW;
	struct kes_open_call open = { .key = key_of(hit->thread, is_new),
				      .call = call,
				      .function = hit->function,
				      .stack_pointer = hit->stack_pointer,
				      .size = size_of(call, hit->values),
				      .slot = hit->values[0] };
	// One operator new may hand its work to another. Any other that is still open has thrown, or has
	// returned unseen.
	outer = is_new ? find_open(calls, hit->thread, true) : NULL;
	if (outer && outer->function != open.function && outer->size == open.size &&
	    hit->stack_pointer <= outer->stack_pointer)
		take_open(calls, outer);
	else if (outer)
		abandon(calls, outer);
	if (!KES_VEC_RESERVE(&calls->open, calls->open.count + 1) ||
	    !kes_map_put(&calls->open_index, open.key, calls->open.count))
		return kes_fail_memory(err);
	// Another thread may be given the old block's address before realloc returns.
	if (call == KES_CALL_REALLOC || call == KES_CALL_REALLOCARRAY)
		open.old = take_block(calls, hit->values[0]);
	calls->open.at[calls->open.count++] = open;
	return 0;
}

/* The slot is nearly always a local of the caller, and so in the copy of its stack. 0 if the block is not
 * known. */
static uint64_t stored_block(const struct kes_open_call *call, const struct kes_heap_call *state)
{
	const struct kes_registers *registers = state->registers;
	struct kes_cursor stack = { (const uint8_t *)state->stack.at, state->stack.size, KES_HOST_BIG_ENDIAN,
				    false };
	kes_cursor_take(&stack, call->slot - registers->at[registers->arch->frames.stack_pointer]);
	const uint64_t stored = kes_cursor_u64(&stack);
	return stack.overrun ? call->inner_result : stored;
}

int kes_allocator_calls_return(struct kes_allocator_calls *calls, const struct kes_allocator_hit *hit,
			       enum kes_site_role role, struct kes_heap_call state, struct kes_error *err)
{
	struct kes_open_call *open = find_open(calls, hit->thread, role == KES_SITE_RETURN_INSTRUCTION);
	uint64_t address = hit->values[0];
	if (!open || open->stack_pointer != hit->stack_pointer) {
		if (open && role == KES_SITE_RETURN)
			open->inner_result = address;
		return 0;
	}
	const struct kes_open_call call = take_open(calls, open);
	if (call.call == KES_CALL_NEW && call.inner_result == address)
		return 0;
	if (call.call == KES_CALL_POSIX_MEMALIGN) {
		const bool has_failed = (uint32_t)address != 0;
		address = has_failed ? 0 : stored_block(&call, &state);
		if (!has_failed && !address && call.size)
			kes_heap_note_loss(calls->heap, 1, call.size);
	}
	// A realloc that fails leaves the old block. One to size 0 may free it, and return null.
	if (!address && call.size)
		return call.old.address ? keep(calls, call.old, err) : 0;
	release(call.old);
	if (!address)
		return 0;
	if ((open = find_open(calls, hit->thread, true)) && hit->stack_pointer <= open->stack_pointer)
		open->inner_result = address;
	struct kes_live_block live = { .address = address };
	state.address = address;
	state.size = call.size;
	state.chance = 1;
	KES_TRY(kes_ledger_allocate(calls->ledger, calls->heap, &state, &live.block, err));
	return keep(calls, live, err);
}

static void drop_open(struct kes_allocator_calls *calls)
{
	for (size_t i = 0; i < calls->open.count; i++)
		release(calls->open.at[i].old);
	calls->open.count = 0;
	kes_map_clear(&calls->open_index);
}

void kes_allocator_calls_lose(struct kes_allocator_calls *calls, uint64_t count)
{
	kes_heap_note_loss(calls->heap, count + calls->open.count, 0);
	drop_open(calls);
}

void kes_allocator_calls_free(struct kes_allocator_calls *calls)
{
	drop_open(calls);
	for (size_t i = 0; i < calls->blocks.count; i++)
		release(calls->blocks.at[i]);
	KES_VEC_FREE(&calls->open);
	KES_VEC_FREE(&calls->blocks);
	kes_map_free(&calls->open_index);
	kes_map_free(&calls->block_index);
}
