/* kernel.kptr_restrict, which can hide the kernel's addresses even from root. */
#pragma once

#include <kestrace/plugin.h>

/** What to tell a user whose /proc/kallsyms has only zeros. */
const char *kes_kptr_restrict_cure(void);

/** Calls @step while the kernel shows addresses to root, and then restores the setting. */
int kes_kptr_restrict_lift_for(const struct kes_host *host, kes_callback step, void *context,
			       struct kes_error *err);
