/* Opens what the user named as a file that can be read at any offset, whatever it came as. */
#pragma once

#include "base/error.h"

/**
 * "-" is standard input. A pipe, and gzip, xz or zstd content, go through a temporary file in
 * $TMPDIR. Returns a descriptor.
 */
int kes_input_open(const char *path, struct kes_error *err);
