#include "config/config.h"

#include <inttypes.h>

#include "base/cpu_list.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/labels.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "base/text_file.h"
#include "config/hiprofiler.h"
#include "config/message_binary.h"
#include "config/message_text.h"
#include "config/perfetto_config.h"

enum syntax {
	SYNTAX_TEXT,
	SYNTAX_JSON,
	SYNTAX_HIPROFILER,
	SYNTAX_PERFETTO,
	SYNTAX_BINARY,
};

/* An escape may start the colours of a shell prompt. */
static bool can_start_text(struct kes_str bytes)
{
	uint32_t code = 0;
	return kes_text_is_utf16(bytes) || (kes_utf8_decode(bytes, &code) && code != 0x7f &&
					    (code >= ' ' || code == '\033' || kes_is_space((char)code)));
}

/* A binary config may consist of printable bytes, and a text may have any byte in a comment or a string. */
static bool is_binary(struct kes_str bytes)
{
	return kes_str_trim(bytes).size &&
	       (!can_start_text(bytes) ||
		kes_message_has_binary_layout(&kestrace__session_config__descriptor, bytes));
}

/* Also turns a @content that is text into plain UTF-8. */
static int choose_syntax(struct kes_buf *content, enum syntax *out, struct kes_error *err)
{
	*out = SYNTAX_BINARY;
	if (is_binary(kes_buf_str(content)))
		return 0;
	// Another tool's config keeps its prompt lines, for one may have the flags of its command.
	KES_TRY(kes_text_decode(content, err));
	*out = kes_hiprofiler_recognise(kes_buf_str(content))        ? SYNTAX_HIPROFILER
	       : kes_perfetto_config_recognise(kes_buf_str(content)) ? SYNTAX_PERFETTO
								     : SYNTAX_TEXT;
	if (*out != SYNTAX_TEXT)
		return 0;
	KES_TRY(kes_text_clean(content, err));
	const struct kes_str text = kes_str_trim(kes_buf_str(content));
	if (!text.size)
		return kes_fail(err, -EINVAL,
				"it is empty; `kestrace record --print-config` writes one to start from");
	*out = kes_str_starts(text, "{") ? SYNTAX_JSON : SYNTAX_TEXT;
	return 0;
}

static int copy_binary(struct kes_str bytes, struct kes_buf *out, struct kes_error *err)
{
	KES_AUTO(message) ProtobufCMessage *message = NULL;
	if (kes_message_from_binary(&kestrace__session_config__descriptor, bytes, &message, err) < 0)
		return kes_fail(err, -EINVAL, "it is not a text config, nor a binary one (%s)", err->text);
	kes_buf_add_str(out, bytes);
	return kes_buf_check(out, err);
}

static int parse(struct kes_buf *content, kes_json_parser parse_json, struct kes_buf *out,
		 struct kes_strings *warnings, struct kes_error *err)
{
	enum syntax syntax;
	KES_TRY(choose_syntax(content, &syntax, err));
	const struct kes_str bytes = kes_buf_str(content);
	switch (syntax) {
	case SYNTAX_BINARY:
		return copy_binary(bytes, out, err);
	case SYNTAX_HIPROFILER:
		return kes_hiprofiler_translate(bytes, out, warnings, err);
	case SYNTAX_PERFETTO:
		return kes_perfetto_config_translate(bytes, out, warnings, err);
	case SYNTAX_JSON:
		return parse_json ? parse_json(&kestrace__session_config__descriptor, bytes, out, err)
				  : kes_fail(err, -ENOTSUP,
					     "the device takes text and binary configs; convert JSON on the "
					     "host with "
					     "`kestrace record -c FILE --print-config`");
	default:
		return kes_message_from_text(&kestrace__session_config__descriptor, bytes, out, NULL, err);
	}
}

int kes_config_read(const char *path, kes_json_parser parse_json, struct kes_buf *out,
		    struct kes_strings *warnings, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	if (strcmp(path, "-") == 0)
		KES_TRY(kes_fd_read_all(STDIN_FILENO, "the config", KES_CONFIG_MAX, &bytes, err));
	else
		KES_TRY(kes_file_read(path, KES_CONFIG_MAX, &bytes, err));
	return parse(&bytes, parse_json, out, warnings, err) < 0 ? kes_wrap(err, "%s", path) : 0;
}

static int check_range(const char *name, int64_t value, int64_t least, int64_t most, struct kes_error *err)
{
	if (value < least || value > most)
		return kes_fail(err, -EINVAL, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64,
				name, value, least, most);
	return 0;
}

/* TAI can be stepped, so "tai" is the boot clock plus their difference at the start. */
int kes_config_clock(const Kestrace__SessionConfig *config, clockid_t *out, struct kes_error *err)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{ "boot", CLOCK_BOOTTIME },          { "mono", CLOCK_MONOTONIC },
		{ "mono_raw", CLOCK_MONOTONIC_RAW }, { "tai", CLOCK_BOOTTIME },
		{ "local", CLOCK_MONOTONIC_RAW },    { "global", CLOCK_MONOTONIC_RAW },
		{ "perf", CLOCK_MONOTONIC_RAW },
	};
	kes_error_set(err, -EINVAL, "clock \"%s\" is not one that counts nanoseconds; choose from",
		      config->clock);
	for (size_t i = 0; i < KES_COUNT(clocks); i++) {
		if (strcmp(config->clock, clocks[i].name) == 0) {
			*out = clocks[i].id;
			return 0;
		}
		kes_error_append(err, "%s %s", i ? "," : "", clocks[i].name);
	}
	return kes_error_code(err);
}

bool kes_config_persists(const Kestrace__SessionConfig *config)
{
	return config->ftrace && config->ftrace->persist;
}

bool kes_config_is_ring(const Kestrace__SessionConfig *config)
{
	return config->ring_size_kb || kes_config_persists(config);
}

static int refuse_panic_trigger(struct kes_error *err)
{
	return kes_fail(err, -EINVAL,
			"a trigger on a panic cannot fire, because the panic ends the session and its ring "
			"too; record with --persist, and fetch the ring afterwards with `kestrace recover`");
}

/* No process runs after a panic. For a ring that persists, the panic itself does what the trigger would. */
static int take_panic_trigger(Kestrace__SessionConfig *config, struct kes_error *err)
{
	Kestrace__FtraceConfig *ftrace = config->ftrace;
	for (size_t i = 0; config->logs && !kes_config_persists(config) && i < config->logs->n_triggers; i++)
		if (strstr(config->logs->triggers[i], "Kernel panic"))
			return refuse_panic_trigger(err);
	for (size_t i = ftrace ? ftrace->n_trigger : 0; i-- > 0;) {
		if (!kes_str_is(kes_str_of(ftrace->trigger[i]->event), "panic"))
			continue;
		if (!ftrace->persist)
			return refuse_panic_trigger(err);
		kes_auto_message(&ftrace->trigger[i]);
		for (size_t j = i + 1; j < ftrace->n_trigger; j++)
			ftrace->trigger[j - 1] = ftrace->trigger[j];
		ftrace->n_trigger--;
	}
	return 0;
}

/* The times of any other source would be those of another boot. */
static int check_recover(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	bool has_others = config->n_plugin || config->command || config->ring_size_kb;
	const ProtobufCMessageDescriptor *type = config->base.descriptor;
	for (uint32_t i = 0; i < type->n_fields; i++) {
		const void *source = NULL;
		if (type->fields[i].id >= KES_FIRST_SOURCE_FIELD)
			memcpy(&source, (const char *)config + type->fields[i].offset, sizeof(source));
		has_others |= source && source != config->recover;
	}
	return has_others ? kes_fail(err, -EINVAL,
				     "the source recover goes with no other source, ring or command; use "
				     "`kestrace recover`")
			  : 0;
}

bool kes_config_has_triggers(const Kestrace__SessionConfig *config)
{
	return (config->ftrace && config->ftrace->n_trigger) || (config->logs && config->logs->n_triggers);
}

bool kes_config_awaits_trigger(const Kestrace__SessionConfig *config)
{
	return kes_config_is_ring(config) || config->has_after_trigger_ms || kes_config_has_triggers(config);
}

static int check_command(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	const Kestrace__CommandConfig *command = config->command;
	if (command && (!command->n_argv || !command->argv[0][0]))
		return kes_fail(err, -EINVAL, "the command needs the name of a program");
	if (command && command->only && config->ftrace && config->ftrace->n_comms)
		return kes_fail(err, -EINVAL,
				"a session records only its command, or tasks by name; not both");
	return 0;
}

static int check_labels(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	KES_AUTO(labels) struct kes_labels labels = { 0 };
	for (size_t i = 0; i < config->n_label; i++)
		KES_TRY(kes_labels_add(&labels, kes_str_of(config->label[i]->key),
				       kes_str_of(config->label[i]->value), err));
	return 0;
}

/* A plugin block may name the source ftrace too. */
static bool names_zstd_encoding(const Kestrace__SessionConfig *config)
{
	for (size_t i = 0; i < config->n_plugin; i++) {
		const Kestrace__PluginConfig *block = config->plugin[i];
		for (size_t j = 0; kes_str_is(kes_str_of(block->name), "ftrace") && j < block->n_options;
		     j++) {
			const struct kes_str value = kes_str_of(block->options[j]->value);
			if (kes_str_is(kes_str_of(block->options[j]->key), "encoding") &&
			    (kes_str_is(value, "ZSTD") || kes_str_is(value, "1")))
				return true;
		}
	}
	return config->ftrace && config->ftrace->encoding == KESTRACE__FTRACE_CONFIG__ENCODING__ZSTD;
}

static int check(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	if (config->duration_ms > UINT64_C(1000000000000))
		return kes_fail(err, -EINVAL,
				"duration_ms is over 30 years; leave it out to record until stopped");
	KES_TRY(check_range("flush_interval_ms", config->flush_interval_ms, 1, 60000, err));
	KES_TRY(check_range("spool_size_kb", config->spool_size_kb, 16, 1 << 20, err));
	KES_TRY(check_range("agent_priority", config->agent_priority, -19, 99, err));
	KES_TRY(check_range("source_timeout_ms", config->source_timeout_ms, 100, UINT32_MAX, err));
	if (config->has_ring_size_kb)
		KES_TRY(check_range("ring_size_kb", config->ring_size_kb, KES_RING_LEAST_KB, KES_RING_MOST_KB,
				    err));
	if (config->after_trigger_ms > UINT64_C(1000000000000))
		return kes_fail(err, -EINVAL, "after_trigger_ms is over 30 years");
	if (names_zstd_encoding(config))
		return kes_fail(err, -EINVAL,
				"encoding: ZSTD is no longer written; leave encoding out, for PACKED, which "
				"is smaller");
	clockid_t clock;
	KES_TRY(kes_config_clock(config, &clock, err));
	struct kes_cpu_list cpus;
	if (config->agent_cpus && kes_cpu_list_parse(config->agent_cpus, &cpus, err) < 0)
		return kes_wrap(err, "agent_cpus");
	for (size_t i = 0; i < config->n_plugin; i++)
		if (!config->plugin[i]->name || !config->plugin[i]->name[0])
			return kes_fail(err, -EINVAL, "a plugin block needs the name of a source");
	if (config->recover)
		KES_TRY(check_recover(config, err));
	KES_TRY(check_labels(config, err));
	return check_command(config, err);
}

/* Early in the boot, only the scheduler's clock is finer than a tick. */
static int choose_default_clock(Kestrace__SessionConfig *config, struct kes_error *err)
{
	if (!config->ftrace || !config->ftrace->since_boot ||
	    config->clock != kestrace__session_config__clock__default_value)
		return 0;
	return (config->clock = strdup("local")) ? 0 : kes_fail_memory(err);
}

static void extend_logs_to_boot(Kestrace__SessionConfig *config)
{
	if (config->logs && !config->logs->has_since_boot && config->ftrace && config->ftrace->since_boot)
		config->logs->has_since_boot = config->logs->since_boot = true;
}

int kes_config_unpack(struct kes_str bytes, Kestrace__SessionConfig **out, struct kes_error *err)
{
	KES_AUTO(message) ProtobufCMessage *message = NULL;
	if (bytes.size > KES_CONFIG_MAX)
		return kes_fail(err, -EFBIG, "the config is larger than the limit of %u KiB",
				KES_CONFIG_MAX >> 10);
	KES_TRY(kes_message_from_binary(&kestrace__session_config__descriptor, bytes, &message, err));
	extend_logs_to_boot((Kestrace__SessionConfig *)message);
	KES_TRY(choose_default_clock((Kestrace__SessionConfig *)message, err));
	KES_TRY(check((const Kestrace__SessionConfig *)message, err));
	KES_TRY(take_panic_trigger((Kestrace__SessionConfig *)message, err));
	*out = (Kestrace__SessionConfig *)KES_TAKE(message);
	return 0;
}
