/* The line of the kernel that an allocation is charged to: the first that is not in a general allocator. */
#pragma once

#include "timeline/timeline.h"

/** Whether the frame's function allocates for any caller, as kvmalloc() and kasprintf() do. */
bool kes_kernel_site_is_wrapper(const struct kes_stack_tree *tree, uint32_t node);

/** The first frame of @stack, from that at @location outwards, that is no wrapper. 0 if it lacks @location.
 */
uint32_t kes_kernel_site_in(const struct kes_stack_tree *tree, uint32_t stack, uint32_t location);

/** "ring.c:42 in ring_fill [module]"; without a line, "ring_fill+0x3c [module]"; or else the address. */
void kes_kernel_site_add_text(struct kes_buf *out, const struct kes_timeline *timeline, uint32_t node);
