/* Which kernel and modules run, and where they lie: what the host needs to use its debug files. */
#pragma once

#include "base/build_id.h"
#include "ftrace/modules.h"

/** The key of the KernelImage packet, in either source. Loads have keys from the next one on. */
#define KES_KEY_KERNEL_IMAGE (1u << 31)

int kes_image_send_kernel(const struct kes_host *host, struct kes_error *err);

/**
 * Sends the module's times, and its sections too the first time that they can be read. Nothing is sent
 * before that. @gone_ns is 0 while it is loaded.
 */
int kes_image_send_module(const struct kes_modules *modules, struct kes_module *module, uint64_t gone_ns,
			  struct kes_error *err);
