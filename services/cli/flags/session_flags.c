#include "cli/flags/session_flags.h"

#include "base/clock.h"
#include "base/protobuf.h"
#include "base/scope.h"
#include "cli/command.h"
#include "cli/quantity.h"
#include "config/config.h"
#include "config/message_field.h"

enum flag {
	ONLY_COMMAND = KES_SESSION_FLAGS_FROM,
	RING,
	PERSIST,
	TRIGGER,
	AFTER,
	DETACH,
};

const struct kes_flag kes_session_flags[] = {
	{ 0, 0, NULL, NULL, "When (after --, a COMMAND runs on the device, and the recording ends with it)" },
	{ ONLY_COMMAND, 0, "only-command", NULL, "record only that command, and what it starts" },
	{ RING, 0, "ring", "SIZE", "keep only the newest SIZE, on the device, until a trigger" },
	{ PERSIST, 0, "persist", NULL, "keep the ring where it survives a reset; see `kestrace recover`" },
	{ TRIGGER, 0, "trigger", "WHAT",
	  "'late:TASK>500us' (its start), 'overrun:TASK>2ms' (its whole cycle), 'slow:NAME>10ms' (a "
	  "--latency or a slice), 'marker:GLOB', 'log:GLOB', or 'EVENT[ if "
	  "FILTER]' (or a --probe's name). Ctrl-C and SIGUSR1 are triggers too" },
	{ AFTER, 0, "after", "TIME", "go on for so long after the trigger (default 0)" },
	{ DETACH, 0, "detach", NULL, "print the session's id and leave it running; see `kestrace attach`" },
	{ 0 },
};

bool kes_session_flags_match(const struct kes_argument *argument)
{
	return argument->after_dashes ||
	       (argument->id >= KES_SESSION_FLAGS_FROM && argument->id < KES_SESSION_FLAGS_END);
}

int kes_session_flags_take(struct kes_session_options *options, const struct kes_argument *argument,
			   struct kes_error *err)
{
	if (argument->after_dashes)
		return KES_VEC_PUSH(&options->command, argument->value) ? 0 : kes_fail_memory(err);
	options->only_command |= argument->id == ONLY_COMMAND;
	options->persists |= argument->id == PERSIST;
	options->detaches |= argument->id == DETACH;
	options->has_after |= argument->id == AFTER;
	if (argument->id == TRIGGER)
		return KES_VEC_PUSH(&options->triggers, argument->value) ? 0 : kes_fail_memory(err);
	if (argument->id == AFTER)
		return kes_parse_duration_ns(argument, &options->after_ns, err);
	if (argument->id != RING)
		return 0;
	KES_TRY(kes_parse_size_kb(argument, &options->ring_kb, err));
	if (options->ring_kb < KES_RING_LEAST_KB || options->ring_kb > KES_RING_MOST_KB)
		return kes_fail(err, KES_WRONG_USAGE, "--ring takes a size from 64K to 1G, not \"%s\"",
				argument->value);
	return 0;
}

/* @field is "late", "overrun" or "slow", and @rest what follows that word and its colon. */
static int put_limit(const char *field, const char *rest, struct kes_message_builder *trigger,
		     struct kes_error *err)
{
	const char *sign = strrchr(rest, '>');
	const struct kes_str what = kes_str_trim((struct kes_str){ rest, sign ? (size_t)(sign - rest) : 0 });
	if (!sign || !what.size)
		return kes_fail(err, KES_WRONG_USAGE,
				"write --trigger '%s:NAME>500us', in quotes, so that the shell does not take "
				"the >; not \"%s:%s\"",
				field, field, rest);
	const char *limit = sign + 1 + strspn(sign + 1, " ");
	uint64_t limit_ns;
	KES_TRY(kes_parse_duration_ns(&(struct kes_argument){ .name = "trigger", .value = limit }, &limit_ns,
				      err));
	if (limit_ns && !limit[strspn(limit, "0123456789.")])
		return kes_fail(err, KES_WRONG_USAGE,
				"give the limit of --trigger '%s:%s' a unit: %sus, %sms or %ss", field, rest,
				limit, limit, limit);
	if (!limit_ns)
		return kes_fail(err, KES_WRONG_USAGE, "the limit of --trigger '%s:%s' cannot be 0", field,
				rest);
	kes_builder_put_text(trigger, field, what);
	kes_builder_put_number(trigger, "limit_ns", (int64_t)limit_ns);
	return 0;
}

static int put_trigger(const char *text, struct kes_message_builder *ftrace, struct kes_error *err)
{
	KES_AUTO(builder)
	struct kes_message_builder trigger = { .type = &kestrace__ftrace_config__trigger__descriptor };
	struct kes_str rest = kes_str_of(text);
	static const char *const timed[] = { "late", "overrun", "slow" };
	for (size_t i = 0; i < KES_COUNT(timed); i++) {
		struct kes_str after = rest;
		if (!kes_str_eat(&after, timed[i]) || !kes_str_eat(&after, ":"))
			continue;
		KES_TRY(put_limit(timed[i], after.at, &trigger, err));
		kes_builder_put_message(ftrace, "trigger", &trigger);
		return 0;
	}
	const bool is_marker = kes_str_eat(&rest, "marker:");
	const struct kes_str what = is_marker ? rest : kes_str_word(&rest);
	const bool has_filter = !is_marker && kes_str_trim(rest).size;
	if (!what.size || (!is_marker && kes_str_find(what, ">", NULL)) ||
	    (has_filter && (!kes_str_is(kes_str_word(&rest), "if") || !kes_str_trim(rest).size)))
		return kes_fail(err, KES_WRONG_USAGE,
				"--trigger takes 'EVENT', 'EVENT if FILTER', 'marker:GLOB', 'log:GLOB', "
				"'late:TASK>TIME', 'overrun:TASK>TIME' "
				"or 'slow:NAME>TIME', not \"%s\"",
				text);
	kes_builder_put_text(&trigger, is_marker ? "marker" : "event", what);
	if (has_filter)
		kes_builder_put_text(&trigger, "filter", kes_str_trim(rest));
	kes_builder_put_message(ftrace, "trigger", &trigger);
	return 0;
}

static int put_ring(const struct kes_session_options *options, struct kes_message_builder *session,
		    struct kes_error *err)
{
	KES_AUTO(builder)
	struct kes_message_builder ftrace = { .type = &kestrace__ftrace_config__descriptor };
	KES_AUTO(builder) struct kes_message_builder logs = { .type = &kestrace__logs_config__descriptor };
	for (size_t i = 0; i < options->triggers.count; i++) {
		struct kes_str glob = kes_str_of(options->triggers.at[i]);
		if (!kes_str_eat(&glob, "log:"))
			KES_TRY(put_trigger(options->triggers.at[i], &ftrace, err));
		else if (glob.size)
			kes_builder_put_text(&logs, "triggers", glob);
		else
			return kes_fail(err, KES_WRONG_USAGE,
					"--trigger 'log:GLOB' needs a glob, such as 'log:*timed out*'");
	}
	if (options->persists)
		kes_builder_put_number(&ftrace, "persist", true);
	if (ftrace.bytes.size)
		kes_builder_put_message(session, "ftrace", &ftrace);
	if (logs.bytes.size)
		kes_builder_put_message(session, "logs", &logs);
	if (options->ring_kb)
		kes_builder_put_number(session, "ring_size_kb", options->ring_kb);
	if (options->has_after)
		kes_builder_put_number(session, "after_trigger_ms",
				       (int64_t)(options->after_ns / KES_NS_PER_MS +
						 (options->after_ns % KES_NS_PER_MS != 0)));
	if (options->detaches)
		kes_builder_put_number(session, "detached", true);
	return 0;
}

static void put_command(const struct kes_session_options *options, struct kes_message_builder *session)
{
	KES_AUTO(builder)
	struct kes_message_builder command = { .type = &kestrace__command_config__descriptor };
	for (size_t i = 0; i < options->command.count; i++)
		kes_builder_put_text(&command, "argv", kes_str_of(options->command.at[i]));
	if (options->only_command)
		kes_builder_put_number(&command, "only", true);
	if (command.bytes.size)
		kes_builder_put_message(session, "command", &command);
}

int kes_session_flags_apply(const struct kes_session_options *options, Kestrace__SessionConfig **config,
			    struct kes_error *err)
{
	if (options->command.count && (*config)->command)
		return kes_fail(err, KES_WRONG_USAGE,
				"the config has a command already; keep that or this one");
	if (options->only_command && !options->command.count && !(*config)->command)
		return kes_fail(err, KES_WRONG_USAGE, "--only-command goes with -- COMMAND");

	if (options->persists && !(*config)->ftrace)
		return kes_fail(err, KES_WRONG_USAGE,
				"only ftrace's events survive a reset, so --persist needs some; add -e");

	KES_AUTO(builder)
	struct kes_message_builder whole = { .type = &kestrace__session_config__descriptor };
	kes_message_pack(&(*config)->base, &whole.bytes);
	put_command(options, &whole);
	KES_TRY(put_ring(options, &whole, err));
	KES_TRY(kes_buf_check(&whole.bytes, err));
	Kestrace__SessionConfig *merged;
	if (kes_config_unpack(kes_buf_str(&whole.bytes), &merged, err) < 0)
		return kes_wrong_usage(err);
	kes_auto_message(config);
	*config = merged;
	return 0;
}

void kes_auto_session_options(struct kes_session_options *options)
{
	KES_VEC_FREE(&options->command);
	KES_VEC_FREE(&options->triggers);
}
