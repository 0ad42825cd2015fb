/* A session's sources: it starts a worker for each, takes them through their stages, and collects their
 * frames. */
#pragma once

#include "daemon/session/host_link.h"
#include "worker.pb-c.h"

struct kes_sources;

/** kes_sources_serve() calls these. They may call kes_sources_order(). */
struct kes_sources_callbacks {
	void *context;
	void (*on_trigger)(void *context, uint64_t time_ns, const char *cause);
	/** A source sets a variable of the command, as NAME=VALUE. */
	void (*on_variable)(void *context, const char *assignment);
	/** A source has ended before it was told to, or has failed while stopping. */
	void (*on_failure)(void *context, const char *name, bool was_enabled,
			   const struct kes_error *failure);
};

/** Null when memory is out. The first three arguments must outlive it. */
struct kes_sources *kes_sources_new(const struct kes_session_info *info, struct kes_backlog *backlog,
				    struct kes_host_link *host, struct kes_sources_callbacks callbacks);

/** Call it once they have all ended. */
void kes_sources_free(struct kes_sources *sources);

/** Starts those that the config names. After a failure, some may be running. @guard_fd is as in job.h. */
int kes_sources_start(struct kes_sources *sources, pid_t command_pid, int guard_fd, struct kes_error *err);

size_t kes_sources_count(const struct kes_sources *sources);
const char *kes_sources_name(const struct kes_sources *sources, size_t index);

/** Adds SessionBegin, which lists them, to the backlog. */
void kes_sources_write_begin(struct kes_sources *sources);

/** Tells every worker to go to @stage. Sources with no DATA are not told to finish until the call below. */
void kes_sources_order(struct kes_sources *sources, Kestrace__WorkerStatus__Stage stage);
bool kes_sources_all_at(const struct kes_sources *sources, Kestrace__WorkerStatus__Stage stage);
bool kes_sources_all_ended(const struct kes_sources *sources);

/** Whether a worker that was killed could not die, as inside a driver. */
bool kes_sources_have_stuck_worker(const struct kes_sources *sources);

/** Wakes each idle source whose flush is waited for: by another's DATA, or by a ring that has been saved. */
void kes_sources_ask_for_flushes(struct kes_sources *sources);

/** Whether they run, and all of those with DATA have put their next flush off. */
bool kes_sources_all_idle(const struct kes_sources *sources);

/** Tells the sources with no DATA to finish, if that was ordered and the others have ended. */
void kes_sources_finish_last(struct kes_sources *sources);

/** Whether a source has left STATE to the host's cache. */
bool kes_sources_use_cache(const struct kes_sources *sources);

/** Has them send that STATE after all, and leave none out from now on. */
void kes_sources_forget_cache(struct kes_sources *sources);

/** Passes their requests for frame rules to the host, and an answer to the source that asked. */
void kes_sources_ask_for_rules(struct kes_sources *sources);
void kes_sources_give_rules(struct kes_sources *sources, const Kestrace__Request__Rules *answer);

/** This process has just not run for a while, so the workers' silence until now does not count. */
void kes_sources_excuse(struct kes_sources *sources);

/** Fills an entry for each source and one for the triggers. Returns when to look again at the latest. */
uint64_t kes_sources_poll(const struct kes_sources *sources, struct pollfd *fds);
void kes_sources_serve(struct kes_sources *sources, const struct pollfd *fds);
