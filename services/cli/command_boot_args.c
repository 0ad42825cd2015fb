/* `kestrace boot-args`. */
#include "base/protobuf.h"
#include "base/scope.h"
#include "cli/boot_arguments.h"
#include "cli/command.h"
#include "cli/flags/config_flags.h"
#include "cli/flags/session_flags.h"
#include "config/config.h"
#include "kernel/persistent_names.h"

enum {
	// What a board's own arguments commonly take.
	BOARDS_OWN_BYTES = 256,
	RING_MB = 12,
	NOTES_MB = 1,
};

static int read_config(struct kes_arguments *arguments, Kestrace__SessionConfig **config,
		       struct kes_error *err)
{
	KES_AUTO(draft) struct kes_config_draft draft = kes_config_draft();
	KES_AUTO(session_options) struct kes_session_options options = { 0 };
	draft.is_for_boot_arguments = true;
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0) {
		if (kes_session_flags_match(&argument))
			KES_TRY(kes_session_flags_take(&options, &argument, err));
		else if (argument.id == KES_ARGUMENT_OPERAND)
			return kes_fail(err, KES_WRONG_USAGE,
					"it takes only options and no target, not \"%s\"", argument.value);
		else
			KES_TRY(kes_config_draft_take(&draft, &argument, err));
	}
	KES_TRY(result);
	KES_TRY(kes_config_draft_finish(&draft, config, err));
	return kes_session_flags_apply(&options, config, err);
}

/* The events are chosen when the session starts, so only the ring's size matters here. */
static int print_for_persist(const Kestrace__SessionConfig *config, struct kes_error *err)
{
	static const char *const names[] = { KES_PERSISTENT_RING, KES_PERSISTENT_NOTES };
	const uint32_t sizes_mb[] = { config->ring_size_kb ? (config->ring_size_kb + 1023) / 1024 : RING_MB,
				      NOTES_MB };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	// A large alignment keeps the place the same when the kernel itself is loaded elsewhere.
	for (size_t i = 0; i < KES_COUNT(names); i++)
		kes_buf_printf(&text, "reserve_mem=%uM:0x2000000:%s trace_instance=%s^traceoff@%s ",
			       sizes_mb[i], names[i], names[i], names[i]);
	for (size_t i = 0; i < KES_COUNT(names); i++)
		kes_buf_printf(&text, "trace_instance=%s" KES_PERSISTENT_COPY "=%s%c", names[i], names[i],
			       i ? '\n' : ' ');
	kes_tell("these need Linux 6.12, and the last two 6.19: without them, a reset during `recover` loses "
		 "the ring. A kernel before 6.12 needs CONFIG_PSTORE_RAM, and 1 MiB of RAM that "
		 "neither it nor the boot loader uses: a ramoops node in the device tree, or mem=SIZE with "
		 "ramoops.mem_address=ADDRESS ramoops.mem_size=0x100000 ramoops.record_size=0x40000. Add "
		 "log_buf_len=1M there. With either, panic=1 makes a panic reset the device");
	return kes_print_text(&text, err);
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(message) Kestrace__SessionConfig *config = NULL;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(read_config(arguments, &config, err));
	if (kes_config_persists(config))
		return print_for_persist(config, err);
	KES_TRY(kes_boot_arguments_of(config, &text, err));
	if (text.size + BOARDS_OWN_BYTES >= KES_COMMAND_LINE_LEAST)
		kes_tell("warning: these take %zu bytes. With the board's own arguments they must fit in %u "
			 "on 32-bit ARM and RISC-V, and in 2047 on arm64 and x86, or the rest is cut off; "
			 "name whole groups to shorten them",
			 text.size, KES_COMMAND_LINE_LEAST - 1);
	kes_buf_add_char(&text, '\n');
	return kes_print_text(&text, err);
}

const struct kes_command kes_command_boot_args = {
	"boot-args",
	"print the kernel arguments that trace a boot, or keep a ring",
	{ "kestrace boot-args [OPTION...]",
	  "Prints the arguments that make a kernel trace from its start, for `record --since-boot`.\n"
	  "It takes record's options, and refuses those that no kernel argument stands for. Here the\n"
	  "defaults are -e boot, --clock local and --buffer-size 8M.\n"
	  "With --persist it prints instead those that `record --persist` needs, for a --ring of 12M.\n",
	  { kes_config_flags, kes_session_flags },
	  "  kestrace boot-args\n"
	  "  kestrace boot-args -e boot -e i2c --buffer-size 16M\n" },
	run,
};
