/*
 * Keeps the ssh server that carries the session out of its events. The filters, and the packet that tells the
 * host what to leave out, name that server by its pid. So they are written again when the host comes back
 * through another.
 *
 * A session that has no such server has a null pointer, which all but kes_agent_filters_free() accept.
 */
#pragma once

#include "ftrace/events/filter_files.h"

/** On success the caller owns *@out, which may be null. @ftrace must outlive it. */
int kes_agent_filters_new(const struct kes_ftrace *ftrace, struct kes_agent_filters **out,
			  struct kes_error *err);
void kes_agent_filters_free(struct kes_agent_filters *filters);
KES_DEFINE_AUTO(agent_filters, struct kes_agent_filters, kes_agent_filters_free)

/** The pids that are to be left out, each followed by a space. Valid until the next update. */
struct kes_str kes_agent_filters_servers(const struct kes_agent_filters *filters);

/** Notes a filter, or the condition of a stack trigger, that has been written. @instance must last. */
int kes_agent_filters_note(struct kes_agent_filters *filters, const struct kes_ftrace_buffer *instance,
			   const struct kes_filter_parts *parts, bool is_for_stacks, struct kes_error *err);

/** Tells the host to leave out the recorder's system calls. Each later change of the servers is sent too. */
int kes_agent_filters_tell_host(const struct kes_ftrace *ftrace, struct kes_error *err);

/** Looks for a new server, and rewrites filters for a few milliseconds. Returns 1 if more remain. */
int kes_agent_filters_update(struct kes_agent_filters *filters, struct kes_error *err);
