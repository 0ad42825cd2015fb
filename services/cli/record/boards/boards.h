/* `record A B C`: a capture for each board, in one folder. */
#pragma once

#include "cli/record/record_request.h"
#include "cli/record/recording.h"

/**
 * Records the boards of @request, whose config is made. @plan lacks its target and config; its path is that
 * of -o. Returns an exit status, or an error if nothing was tried.
 */
int kes_record_boards(struct kes_record_request *request, const struct kes_recording_plan *plan,
		      struct kes_error *err);
