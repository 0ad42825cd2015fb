#include "probes/machine.h"

#include <elf.h>

#include "base/scope.h"

static const char *const arm64_registers[] = {
	"%x0",  "%x1",  "%x2",  "%x3",  "%x4",  "%x5",  "%x6",  "%x7",  "%x8",  "%x9",  "%x10",
	"%x11", "%x12", "%x13", "%x14", "%x15", "%x16", "%x17", "%x18", "%x19", "%x20", "%x21",
	"%x22", "%x23", "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",  "%sp"
};
static const char *const arm_registers[] = { "%r0", "%r1", "%r2",  "%r3", "%r4", "%r5", "%r6", "%r7",
					     "%r8", "%r9", "%r10", "%fp", "%ip", "%sp", "%lr" };
static const char *const x86_64_registers[] = {
	"%ax", "%dx", "%cx",  "%bx",  "%si",  "%di",  "%bp",  "%sp",
	"%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15"
};
static const char *const i386_registers[] = { "%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di" };

static const struct kes_machine machines[] = {
	{ .number = EM_AARCH64,
	  .name = "arm64",
	  .word_size = 8,
	  .registers = arm64_registers,
	  .register_count = KES_COUNT(arm64_registers),
	  .stack_pointer = 31,
	  .argument_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
	  .argument_register_count = 8,
	  .result_registers = { 0, 1 },
	  .alignment = 4,
	  .other_registers = "%x30 %pc %pstate",
	  .slot_relocation = R_AARCH64_GLOB_DAT,
	  .padding = kes_arm64_padding,
	  .jump = kes_arm64_jump,
	  .takes_uprobe = kes_arm64_takes_uprobe },
	{ .number = EM_ARM,
	  .name = "ARM",
	  .word_size = 4,
	  .registers = arm_registers,
	  .register_count = KES_COUNT(arm_registers),
	  .stack_pointer = 13,
	  .argument_registers = { 0, 1, 2, 3 },
	  .argument_register_count = 4,
	  .result_registers = { 0, 1 },
	  .alignment = 4,
	  .other_registers = "%pc %cpsr %ORIG_r0",
	  .slot_relocation = R_ARM_GLOB_DAT,
	  .jump = kes_arm_jump,
	  .takes_uprobe = kes_arm_takes_uprobe },
	{ .number = EM_X86_64,
	  .name = "x86-64",
	  .word_size = 8,
	  .registers = x86_64_registers,
	  .register_count = KES_COUNT(x86_64_registers),
	  .stack_pointer = 7,
	  .argument_registers = { 5, 4, 1, 2, 8, 9 },
	  .argument_register_count = 6,
	  .result_registers = { 0, 1 },
	  .red_zone = 128,
	  .alignment = 1,
	  .other_registers = "%ip %flags %cs %ss %orig_ax",
	  .slot_relocation = R_X86_64_GLOB_DAT,
	  .padding = kes_x86_padding,
	  .jump = kes_x86_jump },
	// Its convention depends on -mregparm, which DWARF need not record.
	{ .number = EM_386,
	  .name = "i386",
	  .word_size = 4,
	  .registers = i386_registers,
	  .register_count = KES_COUNT(i386_registers),
	  .stack_pointer = 4,
	  .result_registers = { 0, 2 },
	  .alignment = 1,
	  .other_registers = "%ip %flags %cs %ss %ds %es %fs %gs %orig_ax",
	  .slot_relocation = R_386_GLOB_DAT,
	  .padding = kes_x86_padding,
	  .jump = kes_x86_jump },
};

const struct kes_machine *kes_machine_of(uint16_t number)
{
	for (size_t i = 0; i < KES_COUNT(machines); i++)
		if (machines[i].number == number)
			return &machines[i];
	return NULL;
}

bool kes_machine_has_register(const struct kes_machine *machine, struct kes_str name)
{
	for (uint32_t i = 0; i < machine->register_count; i++)
		if (kes_str_is(name, machine->registers[i]))
			return true;
	for (struct kes_str rest = kes_str_of(machine->other_registers); rest.size;)
		if (kes_str_equal(kes_str_word(&rest), name))
			return true;
	return false;
}
