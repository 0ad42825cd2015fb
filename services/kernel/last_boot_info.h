/* The file last_boot_info of a persistent instance, which says where the boot that filled it had its code. */
#pragma once

#include "kernel/kallsyms.h"

/** How much further on the kernel lay then than in @today. False if that is not known. */
bool kes_last_boot_slide(struct kes_str info, const struct kes_kallsyms *today, uint64_t *slide);

/** Takes the next load of a module off *@rest, with the start of its code. False at the end. */
bool kes_last_boot_next_module(struct kes_str *rest, struct kes_str *name, uint64_t *address);

/** Appends the @lines of printk_formats to @out, with each address @slide bytes further on. */
void kes_last_boot_move_strings(struct kes_str lines, uint64_t slide, struct kes_buf *out);
