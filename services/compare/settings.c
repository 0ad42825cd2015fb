#include "compare/settings.h"

#include <fnmatch.h>

#include "base/scope.h"
#include "config/message_text.h"

enum {
	LINES_SHOWN = 4
};

static bool matches_any(const char *line, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, line, 0) != 0)
		patterns++;
	return *patterns;
}

/* These change no figure, or differ between builds and boots as a matter of course. */
static bool is_ignored(const char *line)
{
	static const char *const patterns[] = { "label*",
						"flush_interval_ms:*",
						"spool_size_kb:*",
						"lease_ms:*",
						"source_timeout_ms:*",
						"detached:*",
						"duration_ms:*",
						"command.argv:*",
						"*buffer_size_kb:*",
						"ftrace.encoding:*",
						"ftrace.probe.sites*",
						"ftrace.probe.build_id:*",
						"ftrace.probe.program:*",
						NULL };
	return matches_any(line, patterns);
}

static bool add_line(struct kes_settings *settings, struct kes_buf *line)
{
	const char *text = kes_buf_text(line);
	const bool ok = !line->failed && (is_ignored(text) || kes_strings_add(&settings->lines, text));
	line->size = 0;
	return ok;
}

/* The config's text has a line for each field, and for each message's start and end. */
static bool add_config(struct kes_settings *settings, const Kestrace__SessionConfig *config)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(buf) struct kes_buf path = { 0 };
	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_message_to_text(&config->base, &text);
	bool ok = !text.failed;
	for (struct kes_str rest = kes_buf_str(&text); ok && rest.size;) {
		struct kes_str field = kes_str_trim(kes_str_cut(&rest, '\n'));
		if (kes_str_is(field, "}")) {
			for (path.size -= path.size != 0; path.size && path.data[path.size - 1] != '.';)
				path.size--;
			continue;
		}
		const bool opens = kes_str_ends(field, " {");
		// That tasks were chosen matters, but not the pids that they had.
		if (opens || kes_str_starts(field, "pids: "))
			field.size = strcspn(field.at, ": ");
		kes_buf_printf(&line, "%s%.*s", kes_buf_text(&path), KES_STR_ARG(field));
		ok = add_line(settings, &line);
		if (opens)
			kes_buf_printf(&path, "%.*s.", KES_STR_ARG(field));
	}
	// The program itself may be another build, with another path.
	for (size_t i = 1; ok && config->command && i < config->command->n_argv; i++) {
		kes_buf_printf(&line, "argument %zu: %s", i, config->command->argv[i]);
		ok = add_line(settings, &line);
	}
	return ok && !path.failed;
}

int kes_settings_of(const struct kes_facts *facts, struct kes_settings *out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf line = { 0 };
	const Kestrace__Device *device = kes_facts_device(facts);
	kes_buf_printf(&line, "file: %s", facts->file_kind);
	bool ok = add_line(out, &line);
	if (ok && device) {
		kes_buf_printf(&line, "device: %s with %u CPUs", kes_str_of(device->machine).at,
			       device->cpus);
		ok = add_line(out, &line);
	}
	out->has_config = facts->session && facts->session->config;
	if (!ok || (out->has_config && !add_config(out, facts->session->config)))
		return kes_fail_memory(err);
	kes_strings_sort(&out->lines);
	return 0;
}

static bool has_line(const struct kes_settings *settings, const char *line)
{
	const size_t at = KES_VEC_COUNT_LEADING(&settings->lines, i, strcmp(settings->lines.at[i], line) < 0);
	return at < settings->lines.count && strcmp(settings->lines.at[at], line) == 0;
}

void kes_settings_add_difference(const struct kes_settings *one, const struct kes_settings *other,
				 struct kes_buf *out)
{
	size_t count = 0;
	const char *last = NULL;
	for (size_t i = 0; i < one->lines.count && count <= LINES_SHOWN; i++) {
		const char *line = one->lines.at[i];
		// The fields of a source that the other lacks altogether need no mention.
		if (has_line(other, line) ||
		    (last && kes_str_starts(kes_str_of(line), last) && !strchr(last, ':')))
			continue;
		kes_buf_printf(out, "%s%.80s", count ? ", " : "", count < LINES_SHOWN ? line : "and more");
		last = line;
		count++;
	}
}

static bool has_sources_of(const struct kes_settings *one, const struct kes_settings *other)
{
	static const char *const others[] = {
		"argument *", "device: *", "agent_*", "cpu.frequency_hz:*", "heap.interval_bytes:*", NULL
	};
	for (size_t i = 0; i < other->lines.count; i++)
		if (!matches_any(other->lines.at[i], others) && !has_line(one, other->lines.at[i]))
			return false;
	return true;
}

bool kes_settings_have_same_sources(const struct kes_settings *one, const struct kes_settings *other)
{
	return one->has_config && other->has_config && has_sources_of(one, other) &&
	       has_sources_of(other, one);
}
