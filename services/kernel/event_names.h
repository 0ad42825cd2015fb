/*
 * Matches what a user typed against the events that a kernel has. A name from a config is only ever
 * compared with the kernel's own, so it never becomes part of a path.
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct kes_category {
	const char *name;
	const char *members;  // patterns, with spaces between
};

/** Ends with a row of nulls. */
extern const struct kes_category kes_categories[];

/** Appends "group/name" for each line of available_events, sorted. */
int kes_event_names_parse(struct kes_str available_events, struct kes_strings *out, struct kes_error *err);

/** Whether @pattern asks for trace_marker and trace_printk, which are not events that can be enabled. */
bool kes_event_is_markers(const char *pattern);

/** Whether the events of @group are the entries and exits of system calls. */
static inline bool kes_event_group_is_of_syscalls(struct kes_str group)
{
	return kes_str_is(group, "raw_syscalls") || kes_str_is(group, "syscalls");
}

bool kes_event_is_category(const char *pattern);

/** @pattern is group/name, group:name, a group, a bare name, a glob, "all" or a category. */
bool kes_event_matches(const char *pattern, const char *event);

/**
 * The error for a pattern that matches none of @events. It suggests the nearest,
 * or else the command @lister.
 */
int kes_event_unknown(const char *pattern, const struct kes_strings *events, const char *where,
		      const char *lister, struct kes_error *err);
