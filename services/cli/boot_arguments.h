/* Turns a session config into the kernel arguments that trace the same from the start of the boot. */
#pragma once

#include "base/buf.h"
#include "config.pb-c.h"

/** The shortest command line among the architectures, 32-bit ARM's, with its zero byte. */
#define KES_COMMAND_LINE_LEAST 1024u

/** Appends them, with blanks between. What a kernel's arguments cannot express is wrong usage, with why. */
int kes_boot_arguments_of(const Kestrace__SessionConfig *config, struct kes_buf *out, struct kes_error *err);
