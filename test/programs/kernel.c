/* Just enough of a kernel to be taken for a vmlinux. Link it with -nostdlib -e start_kernel. */
#include <stdint.h>

void start_kernel(void);
int32_t vfs_read(int32_t count);
void kaslr_init(void);

#ifndef SEED
#define SEED 1
#endif

volatile int32_t jiffies;

__asm__(".text\n.globl _stext\n_stext:\n");

static inline __attribute__((always_inline)) void tick(void)
{
	jiffies = SEED;  // mark: tick
}

__attribute__((noinline)) void kaslr_init(void)
{
	tick();  // mark: init
}

__attribute__((noinline)) int32_t vfs_read(int32_t count)
{
	kaslr_init();            // mark: call
	return jiffies + count;  // mark: after
}

void start_kernel(void)
{
	for (int32_t i = 0; i < SEED; i++)
		jiffies = vfs_read(i);
}

__asm__(".text\n.globl _etext\n_etext:\n");
