/* Sends the kernel's build-id and the address of _stext, which the host needs to use its vmlinux. */
#pragma once

#include "base/error.h"

/** The key of this packet, in both sources. */
#define KES_KEY_KERNEL_IMAGE (1u << 31)

struct kes_text_start {
	uint64_t address;  // of _stext; 0 if it is hidden
	uint64_t layout;   // a hash of the first symbols from there on, with their distances from it
};

/** Reads only the first lines of /proc/kallsyms. */
struct kes_text_start kes_kernel_text_start(void);

int kes_kernel_image_send(const struct kes_host *host, struct kes_error *err);
