#include "common/tracefs_text.h"

#include <stdio.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/scope.h"

bool kes_tracefs_text_has_word(struct kes_str text, const char *word)
{
	for (struct kes_str offered; (offered = kes_str_word(&text)).size;) {
		if (kes_str_eat(&offered, "[") && offered.size)
			offered.size--;
		if (kes_str_is(offered, word))
			return true;
	}
	return false;
}

/* An empty list reads as "#### all functions enabled ####", or as "no pid". */
static bool is_placeholder(struct kes_str line)
{
	return kes_str_starts(line, "#") || kes_str_is(line, "no pid");
}

bool kes_tracefs_text_has_entries(struct kes_str text)
{
	while (text.size)
		if (!is_placeholder(kes_str_cut(&text, '\n')))
			return true;
	return false;
}

struct kes_str kes_tracefs_text_setting(struct kes_str text)
{
	struct kes_str value = kes_str_trim(text);
	if (is_placeholder(value))
		return kes_str_of("");
	if (kes_str_find(value, "[", &value))
		return kes_str_cut(&value, ']');
	return kes_str_find(value, "(expanded: ", &value) ? kes_str_cut(&value, ')') : value;
}

struct kes_cpu_stats kes_tracefs_text_stats(struct kes_str text)
{
	struct kes_cpu_stats stats = { 0 };
	const struct {
		const char *label;
		uint64_t *value;
	} rows[] = { { "entries", &stats.entries },
		     { "overrun", &stats.overrun },
		     { "commit overrun", &stats.commit_overrun },
		     { "dropped events", &stats.dropped },
		     { "read events", &stats.read },
		     { "oldest event ts", &stats.oldest_ns },
		     { "now ts", &stats.now_ns } };
	while (text.size) {
		struct kes_str line = kes_str_cut(&text, '\n');
		const struct kes_str label = kes_str_cut(&line, ':');
		struct kes_str whole = kes_str_trim(kes_str_cut(&line, '.'));
		// A 32-bit kernel prints its counters as signed.
		const bool is_negative = kes_str_eat(&whole, "-");
		for (size_t i = 0; i < KES_COUNT(rows); i++) {
			uint64_t *value = rows[i].value, microseconds;
			if (!kes_str_is(label, rows[i].label) || !kes_str_to_u64(whole, 10, value))
				continue;
			if (is_negative)
				*value = (uint32_t)(0 - *value);
			else if (kes_str_to_u64(line, 10, &microseconds))
				*value = *value * KES_NS_PER_S + microseconds * 1000;
		}
	}
	return stats;
}

/* A marker's line has a function's name, and a colon, where another's has its event's name. */
bool kes_tracefs_text_has_events(struct kes_str trace, struct kes_str available_events)
{
	char known[128] = ":tracing_mark_write\n";
	while (trace.size) {
		struct kes_str line = kes_str_cut(&trace, '\n');
		if (!kes_str_find(line, " [0", &line) || !kes_str_find(line, ": ", &line))
			continue;
		struct kes_str name = kes_str_word(&line);
		if (!kes_str_ends(name, ":") || kes_str_find(name, "(", NULL))
			return true;
		char listed[sizeof(known)];
		snprintf(listed, sizeof(listed), ":%.*s\n", (int)KES_MIN(name.size - 1, (size_t)120),
			 name.at);
		if (strcmp(listed, known) != 0 && kes_str_find(available_events, listed, NULL))
			return true;
		memcpy(known, listed, sizeof(known));
	}
	return false;
}

/* /proc/mounts writes a space in a path as \040. */
static void add_mount_point(struct kes_buf *path, struct kes_str escaped)
{
	for (size_t i = 0; i < escaped.size; i++) {
		uint64_t byte = (uint8_t)escaped.at[i];
		if (byte == '\\' && escaped.size - i > 3 &&
		    kes_str_to_u64((struct kes_str){ escaped.at + i + 1, 3 }, 8, &byte))
			i += 3;
		kes_buf_add_char(path, (char)byte);
	}
}

static bool add_mounts(struct kes_str mounts, const char *type, const char *suffix, struct kes_strings *out)
{
	while (mounts.size) {
		struct kes_str line = kes_str_cut(&mounts, '\n');
		kes_str_word(&line);
		const struct kes_str mount_point = kes_str_word(&line);
		if (!kes_str_is(kes_str_word(&line), type))
			continue;
		KES_AUTO(buf) struct kes_buf path = { 0 };
		add_mount_point(&path, mount_point);
		kes_buf_add_text(&path, suffix);
		if (path.failed || !kes_strings_add(out, kes_buf_text(&path)))
			return false;
	}
	return true;
}

bool kes_tracefs_text_mounts(struct kes_str mounts, struct kes_strings *out)
{
	return add_mounts(mounts, "tracefs", "", out) && add_mounts(mounts, "debugfs", "/tracing", out);
}
