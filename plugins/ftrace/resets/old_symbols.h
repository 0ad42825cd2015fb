/* Moves this boot's symbols to where the last boot had them, for the code that is known to be the same. */
#pragma once

#include "ftrace/resets/notes.h"
#include "kernel/kallsyms.h"

/** What is known of the last boot. It borrows all of it. */
struct kes_old_kernel {
	const struct kes_boot_notes *notes;  // may be empty
	struct kes_str info;                 // the kernel's last_boot_info
	bool is_same_build;                  // by its notes, or by the user's word
	bool trusts_modules;                 // the user says that they are the same too
};

/** How much further on the core kernel lay then. False if that is not known. */
bool kes_old_kernel_slide(const struct kes_old_kernel *old, const struct kes_kallsyms *today,
			  uint64_t *slide);

/** Sends the kernel's build and place. @today is needed only without notes. */
int kes_old_image_send(const struct kes_host *host, const struct kes_old_kernel *old,
		       const struct kes_kallsyms *today, struct kes_error *err);

/**
 * Sends where each module lay and when, and as much of @today as holds for them and for the kernel. It warns
 * of the modules that get no names. @today may be empty.
 */
int kes_old_symbols_send(const struct kes_host *host, const struct kes_old_kernel *old,
			 const struct kes_kallsyms *today, struct kes_error *err);
