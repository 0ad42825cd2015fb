/* The flags of `record` that are shorthand for a session config. */
#pragma once

#include "base/options.h"
#include "cli/flags/config_draft.h"

/** Their ids are from 100 on. */
extern const struct kes_flag kes_config_flags[];

int kes_config_draft_take(struct kes_config_draft *draft, const struct kes_argument *argument,
			  struct kes_error *err);
