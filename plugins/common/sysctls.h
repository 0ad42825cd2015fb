/* Reads the kernel's global settings. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

/** The number in /proc/sys/kernel/@name; 0 if there is none. */
int64_t kes_kernel_sysctl(const char *name);

/** Adds the kernel's command line to @out. */
int kes_kernel_command_line(struct kes_buf *out, struct kes_error *err);

/** The setting by which a kernel WARNING stops the device or its tracing; or null. */
const char *kes_kernel_warning_harms(void);
