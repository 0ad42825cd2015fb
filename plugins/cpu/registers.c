#include "cpu/registers.h"

#include <elf.h>
#include <linux/perf_event.h>

const struct kes_register_set kes_register_sets[] = {
#if defined(__aarch64__) || defined(__arm__)
	{ EM_AARCH64, 0x1ffffffff },
	{ EM_ARM, 0xffff },
#elif defined(__x86_64__) || defined(__i386__)
	{ EM_X86_64, 0xff01ff },
	{ EM_386, 0x1ff },
#endif
	{ EM_NONE, 0 },
};

/* perf's order on x86 is ax bx cx dx si di bp sp ip, and then r8 to r15. */
static void take_x86(const uint64_t *sampled, bool is_64_bit, struct kes_registers *out)
{
	static const uint8_t wide[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 };
	static const uint8_t narrow[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };
	out->layout = kes_frame_layout_of(is_64_bit ? EM_X86_64 : EM_386);
	out->pc = sampled[8];
	for (size_t i = 0; i < out->layout->registers; i++)
		out->at[i] = sampled[is_64_bit ? wide[i] : narrow[i]];
}

static void take_arm(const uint64_t *sampled, bool on_arm64, bool is_64_bit, struct kes_registers *out)
{
	out->layout = kes_frame_layout_of(is_64_bit ? EM_AARCH64 : EM_ARM);
	out->pc = sampled[on_arm64 ? 32 : 15];
	memcpy(out->at, sampled, out->layout->registers * sizeof(*sampled));
	// arm64 gives a 32-bit task's r13 and r14 under its own names for them.
	if (on_arm64 && !is_64_bit) {
		out->at[13] = sampled[31];
		out->at[14] = sampled[30];
	}
}

bool kes_registers_take(const struct kes_register_set *set, struct kes_cursor *sample,
			struct kes_registers *out)
{
	const uint64_t abi = set->mask ? kes_cursor_u64(sample) : PERF_SAMPLE_REGS_ABI_NONE;
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	const bool is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
	uint64_t sampled[KES_FRAME_REGISTERS_MAX + 1] = { 0 };
	for (int i = 0; i < __builtin_popcountll(set->mask); i++)
		sampled[i] = kes_extend(kes_cursor_u64(sample), is_64_bit ? 8 : 4, false);
	if (set->machine == EM_X86_64 || set->machine == EM_386)
		take_x86(sampled, is_64_bit, out);
	else
		take_arm(sampled, set->machine == EM_AARCH64, is_64_bit, out);
	return !sample->overrun;
}
