/* Enables events in the session's instances, with their filters and stack triggers. */
#pragma once

#include "ftrace/events/filter_files.h"
#include "ftrace/events/requests.h"

/** What has been enabled. Start from all zeros; the caller frees @enabled. */
struct kes_ftrace_events {
	struct kes_strings enabled;  // "group/name"
	bool wants_markers;
	bool has_agents_calls;  // kestraced's own system calls are recorded, and the host is to leave them
				// out
	struct kes_error last_skipped;  // as in struct kes_event_requests
};

/** Enables the events that the config names, and those of @count further requests. */
int kes_events_enable_requested(const struct kes_ftrace *ftrace, const struct kes_event_request *further,
				size_t count, struct kes_ftrace_events *events, struct kes_error *err);

/** Enables the event of a @request whose pattern is a plain name. */
int kes_events_enable_one(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
			  const struct kes_event_request *request, struct kes_error *err);

/** Ends the recording of @event, and of its stacks. */
void kes_events_disable_one(const struct kes_ftrace *ftrace, const char *event);

/** Sets an event's filter in another @instance: both filters, which may be empty, and the session's own. */
int kes_events_filter_in(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *instance,
			 const char *event, struct kes_str filter, struct kes_str second,
			 struct kes_error *err);
