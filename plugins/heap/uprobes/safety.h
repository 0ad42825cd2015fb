/* Where uprobes on an allocator would harm the program, or tell nothing. Each error is a clause for a
 * warning. */
#pragma once

#include "arch/arch.h"
#include "base/error.h"

/** @kernel is null for an architecture that has no descriptor. */
int kes_uprobes_check_kernel(const struct kes_arch *kernel, struct kes_error *err);

/** For a @kernel that has passed that check. */
int kes_uprobes_check_process(const struct kes_arch *kernel, uint32_t pid, struct kes_error *err);
