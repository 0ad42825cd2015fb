/* The formats and the constant strings that explain the last boot's events. */
#pragma once

#include "ftrace/resets/last_boot.h"
#include "ftrace/resets/old_symbols.h"

/**
 * Sends those of its notes. Without notes, and if @old is the same build, it sends this boot's for the core
 * kernel: a probe's or a module's event may have had another id. *@console becomes the format of
 * printk/console, if that was sent, and the caller then owns it.
 */
int kes_old_formats_send(const struct kes_host *host, const struct kes_last_boot *boot,
			 const struct kes_old_kernel *old, const struct kes_kallsyms *today,
			 struct kes_format **console, struct kes_error *err);
