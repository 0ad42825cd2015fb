/* What standard error says of a recording: its start, its line of progress, and its end. */
#pragma once

#include "cli/record/live.h"
#include "cli/record/watcher.h"
#include "client/client.h"

/** Set @is_redrawn, and the rest to zeros. */
struct kes_progress_line {
	bool is_redrawn;  // on a terminal. Otherwise a plain line is printed now and then, of a backlog only
	uint64_t drawn_ms;  // 0 while it is not on the screen
	uint64_t next_plain_ms;
};

/** Shows it, unless it was shown a moment ago. */
void kes_progress_line_draw(struct kes_progress_line *line, const struct kes_client_status *status,
			    const struct kes_live *live);
void kes_progress_line_clear(struct kes_progress_line *line);

void kes_tell_recording_started(const Kestrace__SessionConfig *config);

/** What was recorded into @path. */
void kes_tell_recording_ended(const struct kes_client_status *status, const struct kes_live *live,
			      const char *path);

/** After the host has given up on a session: what the capture lacks, and how long the device keeps that. */
void kes_tell_what_is_missing(const struct kes_client_status *status);

/** Prints the `kestrace attach` for @purpose. With no @path, that command also stops the session. */
void kes_tell_how_to_attach(const char *purpose, const struct kes_target *target, const char *session,
			    const char *path);

/** For a session that was detached, has lost its link, or whose device was reset. It may have nothing to say.
 */
void kes_tell_how_to_recover(const struct kes_client_status *status, const struct kes_target *target);

/** In place of kes_tell_recording_ended(), for `recover`. */
void kes_tell_recovered(const struct kes_client_status *status, const char *path);

/** How the link has fared. */
struct kes_link_history {
	uint32_t losses;
	char last_reason[256];
};

/** For a watcher: the phase of a session that has not ended, and in @out what there is to say of it. */
enum kes_session_phase kes_describe_session(const struct kes_client_status *status,
					    const struct kes_link_history *link, struct kes_buf *out);

/** The same at its end. @failure is null if it was fetched whole. */
enum kes_session_phase kes_describe_end(const struct kes_facts *facts, const struct kes_link_history *link,
					const char *failure, struct kes_buf *out);

/** Says how well the capture's times are known on the host's clock. */
int kes_tell_host_clock(const struct kes_facts *facts, struct kes_error *err);
