/* The operands of the commands that read several files. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/**
 * Adds @operand to @paths. A folder stands for the captures in it and below it, in order of name: NAME.kes,
 * plain or compressed. It fails for a folder that has none.
 */
int kes_capture_paths_add(struct kes_strings *paths, const char *operand, struct kes_error *err);

/**
 * The same, but a folder without captures stands for its NAME.dat, or else for its NAME.folded. So a run that
 * has been exported beside its capture counts once.
 */
int kes_run_paths_add(struct kes_strings *paths, const char *operand, struct kes_error *err);
