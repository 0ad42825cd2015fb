/* A session's device, command, trigger and excerpt, as `info`, `summary` and `report` show them. */
#pragma once

#include "capture/facts.h"
#include "capture/totals.h"
#include "render/json.h"

/** Adds "board, Linux 6.1.0 aarch64", or as much as is known. It is not escaped. */
void kes_add_device(struct kes_buf *out, const struct kes_facts *facts);

/** Adds "exited with status 1", or the like. */
void kes_add_command_end(struct kes_buf *out, const struct kes_facts *facts);

/** Adds "198 samples, 0 lost; 1200 events, 7 lost", with only the parts that the session recorded. */
void kes_add_counts(struct kes_buf *out, const struct kes_facts *facts, const struct kes_totals *totals);

/** Adds the duration before that: "2.0 s, 1200 events, 7 lost". */
void kes_add_totals(struct kes_buf *out, const struct kes_facts *facts, const struct kes_totals *totals);

/** Adds the key "labels" to an open object. */
void kes_labels_member(const struct kes_labels *labels, struct kes_json *json);

/**
 * A line, or a key of an open object, for each of the labels, the command, the trigger, the suspends and the
 * excerpt that it has.
 */
void kes_session_facts_add_lines(const struct kes_facts *facts, struct kes_buf *out);
void kes_session_facts_members(const struct kes_facts *facts, struct kes_json *json);

struct kes_date {
	char text[32];
};

/** "2026-01-31T23:59:59Z", or an empty text for a time that is no date. */
struct kes_date kes_date_of(uint64_t realtime_ns);

/** What a serial console showed: each line after @prefix and its time of arrival; or a key of an open object.
 */
void kes_console_add_lines(const struct kes_facts *facts, const char *prefix, struct kes_buf *out);
void kes_console_member(const struct kes_facts *facts, struct kes_json *json);

/** The line that marks the trigger in a report. */
void kes_trigger_add_line(const struct kes_facts *facts, struct kes_buf *out);
void kes_trigger_add_json(const struct kes_facts *facts, struct kes_buf *out);

/** "3.4 MiB live in 2 heaps", with the calls that were lost and the first touches. */
void kes_add_heap_counts(struct kes_buf *out, const struct kes_totals *totals);
