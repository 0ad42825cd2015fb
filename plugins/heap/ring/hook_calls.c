#include "heap/ring/hook_calls.h"

#include "base/scope.h"

enum {
	// From so many intervals on, a block's chance is 1 to within a millionth.
	CERTAIN_INTERVALS = 14
};

/* 1 - exp(-size / interval), without libm. That of twice a size is c * (2 - c), where c is that of the size.
 */
double kes_sampling_chance(uint64_t size, uint32_t interval_bytes)
{
	if (interval_bytes == 1 || size >= (uint64_t)CERTAIN_INTERVALS * interval_bytes)
		return 1;
	double x = (double)KES_MAX(size, UINT64_C(1)) / interval_bytes;
	uint32_t halvings = 0;
	for (; x > 1.0 / 64; halvings++)
		x /= 2;
	double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
	while (halvings--)
		chance *= 2 - chance;
	return chance;
}

static double chance_after_thinning(const struct kes_hook_slot *slot, uint32_t interval_bytes)
{
	if (!slot->thinning)
		return 1;
	const uint64_t draws = UINT64_C(1) << slot->thinning;
	const uint64_t kept = slot->size ? (slot->size - 1) / interval_bytes + 1 : 1;
	return (double)KES_MIN(kept, draws) / (double)draws;
}

/* Null if there is none. A 32-bit program may run on a 64-bit kernel. */
static const struct kes_arch *arch_of(uint32_t word_size)
{
	const struct kes_arch *arch = kes_arch_native();
	if (arch && arch->word_size != word_size)
		arch = word_size == 8 ? kes_arch_widest(arch) : kes_arch_of_machine(arch->compat_machine);
	return arch && arch->word_size == word_size ? arch : NULL;
}

static void set_register(struct kes_registers *registers, uint8_t number, uint64_t value)
{
	registers->at[number] = value;
	registers->known |= 1U << number;
}

static int allocate(struct kes_hooked_heap target, const struct kes_ring_call *call, uint64_t size,
		    double chance, struct kes_heap_block *out, struct kes_error *err)
{
	struct kes_registers registers;
	const struct kes_arch *arch = registers.arch = arch_of(call->slot.word_size);
	registers.known = 0;
	registers.pc = kes_arch_without_thumb_bit(arch, call->frame.pc);
	if (arch) {
		set_register(&registers, arch->frames.stack_pointer, call->frame.stack_pointer);
		if (arch->frames.link_register)
			set_register(&registers, arch->frames.link_register, call->frame.pc);
	}
	for (size_t i = 0; arch && i < KES_FRAME_REGISTERS_MAX; i++)
		if (arch->frames.frame_registers[i])
			set_register(&registers, arch->frames.frame_registers[i],
				     call->frame.frame_registers[i]);
	const struct kes_heap_call counted = {
		.time_ns = call->slot.time_ns,
		.address = call->slot.address,
		.size = size,
		.chance = chance * chance_after_thinning(&call->slot, target.interval_bytes),
		.is_mapping = call->slot.call != KES_CALL_ALLOCATE,
		.hooks_caller = KES_MAX(call->frame.caller, UINT64_C(1)),
		.registers = arch && call->frame.stack_pointer ? &registers : NULL,
		.stack = call->stack,
		.is_cut = call->slot.is_cut
	};
	return kes_ledger_allocate(target.ledger, target.heap, &counted, out, err);
}

/* A new mapping takes the place of any whose end was not seen. */
static int count_mapping(struct kes_hooked_heap target, const struct kes_ring_call *call,
			 struct kes_error *err)
{
	const struct kes_hook_slot *slot = &call->slot;
	const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	struct kes_mapped_range range = { .start = slot->address,
					  .end = (slot->address + slot->size + page - 1) & -page };
	if (slot->call == KES_CALL_BEGIN_MOVE)
		kes_mapped_ranges_begin_move(target.ranges, range.start);
	if (!kes_mapped_ranges_remove(target.ranges, range.start, range.end))
		return kes_fail_memory(err);
	const double chance = slot->call == KES_CALL_END_MOVE
				      ? kes_mapped_ranges_end_move(target.ranges, slot->old_address)
				      : slot->call == KES_CALL_MAP;
	if (chance <= 0 || range.end <= range.start)
		return 0;
	KES_TRY(allocate(target, call, range.end - range.start, chance, &range.block, err));
	return kes_mapped_ranges_add(target.ranges, range) ? 0 : kes_fail_memory(err);
}

int kes_hook_call_count(struct kes_hooked_heap target, const struct kes_ring_call *call,
			struct kes_heap_block *out, struct kes_error *err)
{
	const uint64_t size = call->slot.size;
	if (call->slot.call == KES_CALL_ALLOCATE)
		return allocate(target, call, size, kes_sampling_chance(size, target.interval_bytes), out,
				err);
	if (call->slot.call != KES_CALL_UNTRACKED)
		return count_mapping(target, call, err);
	kes_heap_note_loss(target.heap, 1,
			   KES_MAX(size, (uint64_t)target.interval_bytes << call->slot.thinning));
	return 0;
}
