/* Which kernel and modules run, and where they lie: what the host needs to use its debug files. */
#pragma once

#include "ftrace/modules.h"
#include "kernel/build_id.h"

#define KES_KERNEL_NOTES "/sys/kernel/notes"

/** The key of the KernelImage packet, in either source. Loads have keys from the next one on. */
#define KES_KEY_KERNEL_IMAGE (1u << 31)

/** Of the module, or of the kernel if @module is null. Not known if sysfs does not tell. */
struct kes_build_id kes_image_build_id(const char *module);

int kes_image_send_kernel(const struct kes_host *host, struct kes_error *err);

/**
 * Sends the module's times, and its sections too the first time that they can be read. Nothing is sent
 * before that. @gone_ns is 0 while it is loaded.
 */
int kes_image_send_module(const struct kes_modules *modules, struct kes_module *module, uint64_t gone_ns,
			  struct kes_error *err);
