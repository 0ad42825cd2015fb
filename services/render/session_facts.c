#include "render/session_facts.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/escape.h"
#include "render/output.h"

void kes_add_device(struct kes_buf *out, const struct kes_facts *facts)
{
	const Kestrace__Device *device = kes_facts_device(facts);
	if (device)
		kes_buf_printf(out, "%s, Linux %s %s", kes_str_of(device->hostname).at,
			       kes_str_of(device->kernel_release).at, kes_str_of(device->machine).at);
	else
		kes_buf_add_text(out, facts->uname);
}

void kes_add_command_end(struct kes_buf *out, const struct kes_facts *facts)
{
	if (facts->command.outlasted_session)
		kes_buf_add_text(out, "was told to end with the recording, and ");
	if (facts->command.status >= 0)
		kes_buf_printf(out, "exited with status %d", facts->command.status);
	else if (facts->command.signal >= 0)
		kes_buf_printf(out, "died of signal %d", facts->command.signal);
	else
		kes_buf_add_text(out, "could not be killed");
}

void kes_add_heap_counts(struct kes_buf *out, const struct kes_totals *totals)
{
	if (totals->heaps) {
		kes_add_size(out, totals->heap_live_bytes);
		kes_buf_printf(out, " live in %" PRIu64 " heap%s", totals->heaps,
			       totals->heaps == 1 ? "" : "s");
	} else {
		kes_buf_add_text(out, "no heap profile");
	}
	if (totals->heap_lost_calls)
		kes_buf_printf(out, ", %" PRIu64 " calls lost", totals->heap_lost_calls);
	if (totals->heap_lost_bytes) {
		kes_buf_add_text(out, ", ");
		kes_add_size(out, totals->heap_lost_bytes);
		kes_buf_add_text(out, " without a sample");
	}
	if (totals->first_touches)
		kes_buf_printf(out, ", %" PRIu64 " first touches", totals->first_touches);
}

void kes_add_counts(struct kes_buf *out, const struct kes_facts *facts, const struct kes_totals *totals)
{
	const bool has_samples = facts->sampling.frequency_hz || totals->samples;
	const bool has_heap = kes_facts_heap_config(facts);
	// Beside a heap's figures, the number of its own records says nothing.
	const bool has_other_records =
		has_heap ? facts->session->config->faults || facts->session->config->stats
			 : !has_samples || totals->events;
	const bool has_events = has_other_records || (facts->session && facts->buffers.count);
	if (has_heap) {
		kes_add_heap_counts(out, totals);
		kes_buf_add_text(out, has_samples || has_events ? "; " : "");
	}
	if (has_samples)
		kes_buf_printf(out, "%" PRIu64 " samples, %" PRIu64 " lost%s", totals->samples,
			       totals->lost_samples, has_events ? "; " : "");
	if (has_events)
		kes_buf_printf(out, "%" PRIu64 " events, %s%" PRIu64 " lost", totals->events,
			       totals->lost_is_exact ? "" : "at least ", totals->lost);
	if (totals->missed_readings)
		kes_buf_printf(out, "; %" PRIu64 " readings missed", totals->missed_readings);
	if (facts->session && facts->session->config && facts->session->config->logs)
		kes_buf_printf(out, "; %" PRIu64 " log lines", totals->log_lines);
	if (totals->dropped_lines)
		kes_buf_printf(out, ", %" PRIu64 " of the logs dropped", totals->dropped_lines);
}

void kes_add_totals(struct kes_buf *out, const struct kes_facts *facts, const struct kes_totals *totals)
{
	kes_buf_printf(out, "%.1f s, ", (double)totals->duration_ns / 1e9);
	kes_add_counts(out, facts, totals);
}

static void add_suspends(const struct kes_facts *facts, struct kes_buf *out)
{
	uint64_t all_ns = 0;
	for (size_t i = 0; i < facts->suspends.count; i++)
		all_ns += KES_MAX(facts->suspends.at[i].to_ns - facts->suspends.at[i].from_ns,
				  facts->suspends.at[i].slept_ns);
	kes_buf_printf(out, "Suspended %zu time%s, for up to %.3f s; first at ", facts->suspends.count,
		       facts->suspends.count == 1 ? "" : "s", (double)all_ns / 1e9);
	kes_add_moment(out, kes_facts_record_time(facts, facts->suspends.at[0].from_ns));
	kes_buf_add_char(out, '\n');
}

static void add_suspends_json(const struct kes_facts *facts, struct kes_json *json)
{
	kes_json_begin_array(json, "suspends");
	for (size_t i = 0; i < facts->suspends.count; i++) {
		const struct kes_suspend *suspend = &facts->suspends.at[i];
		kes_json_begin_object(json, NULL);
		kes_json_unsigned(json, "from_ns", kes_facts_record_time(facts, suspend->from_ns));
		kes_json_unsigned(json, "ns", suspend->to_ns - suspend->from_ns);
		kes_json_unsigned_if(json, "slept_ns", suspend->slept_ns, suspend->slept_ns);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

struct kes_date kes_date_of(uint64_t realtime_ns)
{
	struct kes_date date = { "" };
	struct tm utc;
	if (gmtime_r(&(time_t){ (time_t)(realtime_ns / KES_NS_PER_S) }, &utc))
		strftime(date.text, sizeof(date.text), "%Y-%m-%dT%H:%M:%SZ", &utc);
	return date;
}

void kes_console_add_lines(const struct kes_facts *facts, const char *prefix, struct kes_buf *out)
{
	for (size_t i = 0; i < facts->console.lines.count; i++) {
		kes_buf_printf(out, "%s%s ", prefix, kes_date_of(facts->console.lines.at[i].arrival_ns).text);
		kes_escape_terminal(out, kes_facts_console_text(facts, i));
		kes_buf_add_char(out, '\n');
	}
}

void kes_console_member(const struct kes_facts *facts, struct kes_json *json)
{
	kes_json_begin_array(json, "console");
	for (size_t i = 0; i < facts->console.lines.count; i++) {
		kes_json_begin_object(json, NULL);
		kes_json_text(json, "arrived", kes_date_of(facts->console.lines.at[i].arrival_ns).text);
		kes_json_str(json, "text", kes_facts_console_text(facts, i));
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

static void add_trigger(const struct kes_facts *facts, const char *label, struct kes_buf *out)
{
	kes_buf_printf(out, "%sat ", label);
	kes_add_moment(out, kes_facts_record_time(facts, facts->trigger.time_ns));
	kes_buf_add_text(out, ": ");
	kes_escape_terminal(out, kes_str_of(facts->trigger.cause));
	kes_buf_add_char(out, '\n');
}

void kes_trigger_add_line(const struct kes_facts *facts, struct kes_buf *out)
{
	add_trigger(facts, "##### TRIGGER ", out);
}

void kes_trigger_add_json(const struct kes_facts *facts, struct kes_buf *out)
{
	struct kes_json json = { .out = out };
	kes_json_begin_object(&json, NULL);
	kes_json_unsigned(&json, "ts", kes_facts_record_time(facts, facts->trigger.time_ns));
	kes_json_null(&json, "cpu");
	kes_json_unsigned(&json, "pid", 0);
	kes_json_text(&json, "comm", "kestrace");
	kes_json_text(&json, "system", "kestrace");
	kes_json_text(&json, "event", "trigger");
	kes_json_begin_object(&json, "fields");
	kes_json_end_object(&json);
	kes_json_text(&json, "text", facts->trigger.cause);
	kes_json_end_line(&json);
}

static void add_last_boot(const struct kes_facts *facts, struct kes_buf *out)
{
	kes_buf_printf(out, "Last boot from %s; every event from ",
		       facts->last_boot.is_from_pstore ? "a dump in pstore" : "the persistent buffer");
	kes_add_moment(out, facts->last_boot.whole_since_ns);
	kes_buf_add_text(out, " to ");
	kes_add_moment(out, facts->last_boot.end_ns);
	kes_buf_add_text(out, "\nEnded by  ");
	kes_escape_terminal(out,
			    kes_str_of(facts->last_boot.panic[0] ? facts->last_boot.panic
								 : "a reset; no panic's message was kept"));
	kes_buf_add_char(out, '\n');
}

static void add_last_boot_json(const struct kes_facts *facts, struct kes_json *json)
{
	kes_json_begin_object(json, "last_boot");
	kes_json_text(json, "kept_in", facts->last_boot.is_from_pstore ? "pstore" : "buffer");
	kes_json_unsigned(json, "whole_since", facts->last_boot.whole_since_ns);
	kes_json_unsigned(json, "last_event", facts->last_boot.end_ns);
	kes_json_text(json, "panic", facts->last_boot.panic[0] ? facts->last_boot.panic : NULL);
	kes_json_end_object(json);
}

/* Each is a word of a shell, so that a value with blanks cannot be taken for two labels. */
static void add_labels(const struct kes_labels *labels, struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf words = { 0 };
	for (size_t i = 0; i < labels->keys.count; i++) {
		kes_buf_printf(&words, " %s=", labels->keys.at[i]);
		kes_escape_shell(&words, labels->values.at[i]);
	}
	kes_buf_add_text(out, "Labels   ");
	kes_escape_terminal(out, kes_buf_str(&words));
	kes_buf_add_char(out, '\n');
	out->failed |= words.failed;
}

void kes_labels_member(const struct kes_labels *labels, struct kes_json *json)
{
	kes_json_begin_object(json, "labels");
	for (size_t i = 0; i < labels->keys.count; i++)
		kes_json_text(json, labels->keys.at[i], labels->values.at[i]);
	kes_json_end_object(json);
}

void kes_session_facts_add_lines(const struct kes_facts *facts, struct kes_buf *out)
{
	if (facts->labels.keys.count)
		add_labels(&facts->labels, out);
	if (facts->command.has_ended) {
		kes_buf_printf(out, "Command   pid %u ", facts->command.pid);
		kes_add_command_end(out, facts);
		kes_buf_add_char(out, '\n');
	}
	if (facts->trigger.has_fired)
		add_trigger(facts, "Trigger   ", out);
	if (facts->last_boot.is_recovered)
		add_last_boot(facts, out);
	if (facts->suspends.count)
		add_suspends(facts, out);
	if (facts->excerpt.earlier_bytes) {
		kes_buf_add_text(out, "Excerpt   every event from ");
		kes_add_moment(out, kes_facts_record_time(facts, facts->excerpt.whole_since_ns));
		kes_buf_add_text(out, " on; the session had ");
		kes_add_size(out, facts->excerpt.earlier_bytes);
		kes_buf_add_text(out, " before\n");
	}
}

void kes_session_facts_members(const struct kes_facts *facts, struct kes_json *json)
{
	if (facts->labels.keys.count)
		kes_labels_member(&facts->labels, json);
	if (facts->command.has_ended) {
		kes_json_begin_object(json, "command");
		kes_json_unsigned(json, "pid", facts->command.pid);
		kes_json_unsigned_if(json, "status", facts->command.status >= 0,
				     (uint64_t)facts->command.status);
		kes_json_unsigned_if(json, "signal", facts->command.signal >= 0,
				     (uint64_t)facts->command.signal);
		kes_json_end_object(json);
	}
	if (facts->trigger.has_fired) {
		kes_json_begin_object(json, "trigger");
		kes_json_unsigned(json, "ts", kes_facts_record_time(facts, facts->trigger.time_ns));
		kes_json_text(json, "cause", facts->trigger.cause);
		kes_json_end_object(json);
	}
	if (facts->last_boot.is_recovered)
		add_last_boot_json(facts, json);
	if (facts->suspends.count)
		add_suspends_json(facts, json);
	if (facts->excerpt.earlier_bytes) {
		kes_json_begin_object(json, "excerpt");
		kes_json_unsigned(json, "whole_since",
				  kes_facts_record_time(facts, facts->excerpt.whole_since_ns));
		kes_json_unsigned(json, "earlier_bytes", facts->excerpt.earlier_bytes);
		kes_json_end_object(json);
	}
}
