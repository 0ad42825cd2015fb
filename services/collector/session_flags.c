#include "collector/session_flags.h"

#include "base/protobuf.h"
#include "base/scope.h"
#include "collector/command.h"
#include "wire/config.h"
#include "wire/message_field.h"

enum flag {
	ONLY_COMMAND = KES_SESSION_FLAGS_FROM,
};

const struct kes_flag kes_session_flags[] = {
	{ 0, 0, NULL, NULL, "When (after --, a COMMAND runs on the device, and the recording ends with it)" },
	{ ONLY_COMMAND, 0, "only-command", NULL, "record only that command, and what it starts" },
	{ 0 },
};

bool kes_session_flags_want(const struct kes_argument *argument)
{
	return argument->after_dashes ||
	       (argument->id >= KES_SESSION_FLAGS_FROM && argument->id < KES_SESSION_FLAGS_END);
}

int kes_session_flags_take(struct kes_session_wishes *wishes, const struct kes_argument *argument,
			   struct kes_error *err)
{
	if (argument->after_dashes)
		return KES_VEC_PUSH(&wishes->command, argument->value) ? 0 : kes_fail_memory(err);
	wishes->only_command = true;
	return 0;
}

static void put_command(const struct kes_session_wishes *wishes, struct kes_message_builder *session)
{
	KES_AUTO(builder)
	struct kes_message_builder command = { .type = &kestrace__command_config__descriptor };
	for (size_t i = 0; i < wishes->command.count; i++)
		kes_builder_put_text(&command, "argv", kes_str_of(wishes->command.at[i]));
	if (wishes->only_command)
		kes_builder_put_number(&command, "only", true);
	if (command.bytes.size)
		kes_builder_put_message(session, "command", &command);
}

int kes_session_flags_apply(const struct kes_session_wishes *wishes, Kestrace__SessionConfig **config,
			    struct kes_error *err)
{
	if (wishes->command.count && (*config)->command)
		return kes_fail(err, KES_WRONG_USAGE,
				"the config has a command already; keep that or this one");
	if (wishes->only_command && !wishes->command.count && !(*config)->command)
		return kes_fail(err, KES_WRONG_USAGE, "--only-command goes with -- COMMAND");

	KES_AUTO(builder)
	struct kes_message_builder whole = { .type = &kestrace__session_config__descriptor };
	kes_message_pack(&(*config)->base, &whole.bytes);
	put_command(wishes, &whole);
	KES_TRY(kes_buf_check(&whole.bytes, err));
	Kestrace__SessionConfig *merged;
	if (kes_config_unpack(kes_buf_str(&whole.bytes), &merged, err) < 0)
		return kes_wrong_usage(err);
	kes_auto_message(config);
	*config = merged;
	return 0;
}

void kes_auto_session_wishes(struct kes_session_wishes *wishes)
{
	KES_VEC_FREE(&wishes->command);
}
