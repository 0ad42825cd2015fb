/* What unwinding must know of an architecture. Registers go by their DWARF numbers. */
#pragma once

#include "base/cursor.h"

#define KES_FRAME_REGISTERS_MAX 32u

/** A user stack is followed no further than this. */
#define KES_USER_FRAMES_MAX 256u

struct kes_frame_layout {
	uint16_t machine;  // as ELF numbers it
	uint8_t word_size;
	uint8_t registers;
	uint8_t stack_pointer;
	uint8_t frame_pointer;  // 0 where compilers do not agree on a frame record
	uint8_t link_register;  // 0 where a call pushes its return address
};

/** Null for a machine that is not known. */
const struct kes_frame_layout *kes_frame_layout_of(uint32_t machine);

/** The part of a stack that a sample copied. */
struct kes_stack_copy {
	uint64_t start;
	struct kes_str bytes;
	bool big_endian;
};

static inline bool kes_stack_copy_read(const struct kes_stack_copy *stack, uint64_t address, size_t size,
				       uint64_t *out)
{
	const uint64_t offset = address - stack->start;
	if (offset > stack->bytes.size || size > stack->bytes.size - offset)
		return false;
	*out = kes_load((const uint8_t *)stack->bytes.at + offset, size, stack->big_endian);
	return true;
}

/** A return address without its Thumb bit, and without the signature that lies outside @mask. */
uint64_t kes_frame_code_address(const struct kes_frame_layout *layout, uint64_t address, uint64_t mask);
