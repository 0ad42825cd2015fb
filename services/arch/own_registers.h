/* Reads the running code's own registers, for the architectures that have a descriptor. It needs no library.
 */
#pragma once

#include <stdint.h>

struct kes_own_registers {
	uintptr_t stack_pointer;       // 0 on any other architecture
	uintptr_t frame_registers[2];  // in the order of the descriptor's
};

static inline __attribute__((always_inline)) struct kes_own_registers kes_own_registers(void)
{
	uintptr_t stack = 0, first = 0, second = 0;
#if defined(__aarch64__)
	__asm__ volatile("mov %1, x29\n\tmov %0, sp" : "=r"(stack), "=r"(first));
#elif defined(__arm__)
	__asm__ volatile("mov %1, r7\n\tmov %2, r11\n\tmov %0, sp" : "=r"(stack), "=r"(first), "=r"(second));
#elif defined(__x86_64__)
	__asm__ volatile("mov %%rbp, %1\n\tmov %%rsp, %0" : "=r"(stack), "=r"(first));
#elif defined(__i386__)
	__asm__ volatile("mov %%ebp, %1\n\tmov %%esp, %0" : "=r"(stack), "=r"(first));
#elif defined(__riscv) && __riscv_xlen == 64
	__asm__ volatile("mv %1, s0\n\tmv %0, sp" : "=r"(stack), "=r"(first));
#elif defined(__mips__) && defined(_ABIO32)
	__asm__ volatile("move %1, $30\n\tmove %0, $29" : "=r"(stack), "=r"(first));
#endif
	return (struct kes_own_registers){ stack, { first, second } };
}
