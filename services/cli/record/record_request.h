/* What the flags of `record` ask for. `top` and `view` take the same. */
#pragma once

#include "capture/debug_files.h"
#include "cli/debug_flags.h"
#include "cli/flags/config_flags.h"
#include "cli/flags/session_flags.h"
#include "cli/flags/target_flags.h"
#include "cli/record/boards/list.h"

/** For a command's usage. Its own flags have ids below the first number, or from the second on. */
#define KES_RECORD_FLAG_TABLES kes_config_flags, kes_session_flags, kes_target_flags, kes_debug_flags
#define KES_OWN_FLAGS_END 100
#define KES_RECORD_FLAGS_END 2000

/** Start from kes_record_request(). */
struct kes_record_request {
	struct kes_config_draft draft;
	struct kes_session_options session;
	struct kes_target_options target_options;
	struct kes_debug_files debug;
	bool takes_boards;  // the command allows several targets, and names for them
	struct kes_board_list boards;

	// The steps below fill these.
	Kestrace__SessionConfig *config;
	struct kes_target *target;
};

struct kes_record_request kes_record_request(void);
void kes_auto_record_request(struct kes_record_request *request);

/** Takes arguments until one is a flag of the command's own. Returns 1 and that flag, or 0 at the end. */
int kes_record_request_read(struct kes_record_request *request, struct kes_arguments *arguments,
			    struct kes_argument *own, struct kes_error *err);

/** Makes the config. @path is that of -o, or null. */
int kes_record_request_finish(struct kes_record_request *request, const char *path, struct kes_error *err);

/**
 * The same for a @command that shows the session as it records. It must have been given a target, and the
 * device must send what it records at once.
 */
int kes_record_request_finish_live(struct kes_record_request *request, const char *command, const char *path,
				   struct kes_error *err);

/** Makes the target, if it @needs_target, and works out the config's probes. */
int kes_record_request_plan(struct kes_record_request *request, bool needs_target, struct kes_error *err);
