/* A thread's user registers, as a sample gives them, under the numbers that DWARF has for them. */
#pragma once

#include "base/cursor.h"
#include "kernel/frame_layout.h"

struct kes_registers {
	const struct kes_frame_layout *layout;
	uint64_t pc;
	uint64_t at[KES_FRAME_REGISTERS_MAX];
};

/** For sample_regs_user. A 32-bit program that runs on a 64-bit kernel must ask for that kernel's. */
struct kes_register_set {
	uint16_t machine;  // the kernel's
	uint64_t mask;
};

/** The sets that the kernel may want, the widest first, and then one with a mask of 0. */
extern const struct kes_register_set kes_register_sets[];

/** Reads a sample's ABI word and its registers. False for a task that has none, as a kernel thread. */
bool kes_registers_take(const struct kes_register_set *set, struct kes_cursor *sample,
			struct kes_registers *out);
