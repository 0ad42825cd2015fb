/* What placing a probe must know of the target's architecture, whatever the host's is. */
#pragma once

#include "base/cursor.h"

struct kes_machine {
	uint16_t number;  // as ELF has it
	const char *name;
	uint32_t word_size;
	const char *const *registers;  // as the kernel names them, by DWARF's number
	uint32_t register_count;
	uint32_t stack_pointer;
	uint32_t argument_registers[8];  // by the calling convention
	uint32_t argument_register_count;
	uint32_t result_registers[2];  // the second is for the other half of a result of two words
	uint32_t red_zone;             // bytes below a program's stack pointer that a function may use
	uint32_t alignment;            // of instructions, outside Thumb code
	/** The length of the landing pad or ftrace slot that @code starts with, or 0. It changes no argument.
	 */
	size_t (*padding)(struct kes_cursor code);
};

/** Null for one that is not supported. */
const struct kes_machine *kes_machine_of(uint16_t number);
