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

/* nop, or bti c */
static size_t arm64_padding(struct kes_cursor code)
{
	const uint32_t instruction = kes_cursor_u32(&code);
	return instruction == 0xd503201f || instruction == 0xd503245f ? 4 : 0;
}

/* ARM's call of mcount comes after the prologue. */
static size_t no_padding(struct kes_cursor code __attribute__((unused)))
{
	return 0;
}

/* endbr, or a five-byte nop. A call of __fentry__ is known by its target, not by its bytes. */
static size_t x86_padding(struct kes_cursor code)
{
	const struct kes_str bytes = kes_str_bytes(code.at, KES_MIN(code.left, (size_t)5));
	if (kes_str_starts(bytes, "\xf3\x0f\x1e\xfa") || kes_str_starts(bytes, "\xf3\x0f\x1e\xfb"))
		return 4;
	return kes_str_equal(bytes, (struct kes_str){ "\x0f\x1f\x44\0\0", 5 }) ? 5 : 0;
}

static const struct kes_machine machines[] = {
	{ EM_AARCH64,
	  "arm64",
	  8,
	  arm64_registers,
	  KES_COUNT(arm64_registers),
	  31,
	  { 0, 1, 2, 3, 4, 5, 6, 7 },
	  8,
	  { 0, 1 },
	  0,
	  4,
	  arm64_padding },
	{ EM_ARM,
	  "ARM",
	  4,
	  arm_registers,
	  KES_COUNT(arm_registers),
	  13,
	  { 0, 1, 2, 3 },
	  4,
	  { 0, 1 },
	  0,
	  4,
	  no_padding },
	{ EM_X86_64,
	  "x86-64",
	  8,
	  x86_64_registers,
	  KES_COUNT(x86_64_registers),
	  7,
	  { 5, 4, 1, 2, 8, 9 },
	  6,
	  { 0, 1 },
	  128,
	  1,
	  x86_padding },
	// Its convention depends on -mregparm, which DWARF need not record.
	{ EM_386,
	  "i386",
	  4,
	  i386_registers,
	  KES_COUNT(i386_registers),
	  4,
	  { 0 },
	  0,
	  { 0, 2 },
	  0,
	  1,
	  x86_padding },
};

const struct kes_machine *kes_machine_of(uint16_t number)
{
	for (size_t i = 0; i < KES_COUNT(machines); i++)
		if (machines[i].number == number)
			return &machines[i];
	return NULL;
}
