/* The session's command: what it writes, and how it ends, become packets. */
#pragma once

#include "daemon/session/host_link.h"

#define KES_SESSION_COMMAND_FDS 3u

/** In a session without a command, it never runs and nothing here acts. */
struct kes_session_command;

/** Null when memory is out. The arguments must outlive it. */
struct kes_session_command *kes_session_command_new(const struct kes_session_info *info,
						    struct kes_backlog *backlog, struct kes_host_link *host);

/** Kills the command if it still runs. */
void kes_session_command_free(struct kes_session_command *command);

/** Forks its process, which waits for kes_session_command_release() before it runs the program. */
int kes_session_command_hold(struct kes_session_command *command, struct kes_error *err);
void kes_session_command_release(struct kes_session_command *command);

/** The descriptor of its guard, or -1. Workers that keep it open need no guards of their own. */
int kes_session_command_guard_fd(const struct kes_session_command *command);

/** Sets NAME=VALUE in its environment, if it is still held. */
void kes_session_command_set_variable(struct kes_session_command *command, const char *assignment);

/** Its pid once it is held; 0 if there is none. */
pid_t kes_session_command_pid(const struct kes_session_command *command);

/** Tells it, and all that it has started, to end. Those that do not are killed. */
void kes_session_command_stop(struct kes_session_command *command);

/** Fills KES_SESSION_COMMAND_FDS entries, and returns when to look again at the latest. */
uint64_t kes_session_command_poll(const struct kes_session_command *command, struct pollfd *fds);

void kes_session_command_serve(struct kes_session_command *command, const struct pollfd *fds);

/** Passes on as much of its output as may leave now. */
void kes_session_command_deliver(struct kes_session_command *command);

bool kes_session_command_has_ended(const struct kes_session_command *command);

/** Whether it ended by itself, with a signal or a status other than 0. */
bool kes_session_command_has_failed(const struct kes_session_command *command);

/**
 * Once the workers have ended, call it until it returns true: its processes are then gone, and its output is
 * in the backlog. If the session @hurries, that does not wait for the link. If it @has_stuck_worker, the
 * guard stays, to undo that one's changes once it has died.
 */
bool kes_session_command_finish(struct kes_session_command *command, bool hurries, bool has_stuck_worker);
