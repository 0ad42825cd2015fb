/* `kestrace recover`. */
#include "base/file.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "cli/command.h"
#include "cli/debug_flags.h"
#include "cli/flags/target_flags.h"
#include "cli/record/record_export.h"

enum flag {
	OUTPUT,
	SAME_BUILD,
	DISCARD,
	NO_SYMBOLS,
	LIFT_KPTR_RESTRICT,
	FLAG_COUNT
};

static const struct kes_flag flags[] = {
	{ OUTPUT, 'o', "output", "FILE",
	  "the capture (default: capture.kes), or any file that `export` writes" },
	{ SAME_BUILD, 0, "same-build", NULL,
	  "where the last boot left no notes: its kernel and modules were the builds that run now" },
	{ DISCARD, 0, "discard", NULL,
	  "once the capture is written, remove the last boot's events from the device" },
	{ NO_SYMBOLS, 0, "no-symbols", NULL, "leave the kernel's symbols out" },
	{ LIFT_KPTR_RESTRICT, 0, "lift-kptr-restrict", NULL,
	  "lower kernel.kptr_restrict while they are read" },
	{ 0 },
};

static int read_arguments(struct kes_arguments *arguments, const char *given[FLAG_COUNT],
			  struct kes_target_options *target, struct kes_debug_files *debug,
			  struct kes_error *err)
{
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0) {
		if (kes_target_flags_take(target, &argument))
			continue;
		if (argument.id >= KES_DEBUG_FLAGS_FROM)
			KES_TRY(kes_debug_flags_take(debug, &argument, err));
		else if (argument.id == KES_ARGUMENT_OPERAND && target->text)
			return kes_fail(err, KES_WRONG_USAGE,
					"it takes one target; name the file with -o, as in -o %s",
					argument.value);
		else if (argument.id == KES_ARGUMENT_OPERAND)
			target->text = argument.value;
		else
			given[argument.id] = argument.value;
	}
	KES_TRY(result);
	if (given[DISCARD] && kes_str_is(kes_str_of(given[OUTPUT]), "-"))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"--discard must know that the capture is safely written; name a file with -o");
	if (kes_file_is_same(given[OUTPUT], target->key_file))
		return kes_fail(err, KES_WRONG_USAGE, "-o %s would overwrite the key; name another file",
				given[OUTPUT]);
	return 0;
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	const char *given[FLAG_COUNT] = { 0 };
	struct kes_target_options target_options = { 0 };
	KES_AUTO(debug_files) struct kes_debug_files debug = { 0 };
	KES_AUTO(target) struct kes_target *target = NULL;
	KES_TRY(read_arguments(arguments, given, &target_options, &debug, err));
	Kestrace__RecoverConfig source = KESTRACE__RECOVER_CONFIG__INIT;
	KES_SET(&source, symbols, !given[NO_SYMBOLS]);
	KES_SET(&source, lift_kptr_restrict, given[LIFT_KPTR_RESTRICT] != NULL);
	KES_SET(&source, same_build, given[SAME_BUILD] != NULL);
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.recover = &source;
	// A session that has lost its host need not wait for it, since a new one can start afresh.
	KES_SET(&config, lease_ms, 15000);

	struct kes_recording_plan plan = { .config = &config, .path = given[OUTPUT], .debug = &debug };
	KES_TRY(kes_record_check_output(&plan, err));
	KES_TRY(kes_target_flags_finish(&target_options, &target, err));
	plan.target = target;
	const int status = kes_record_as_named(&plan, err);
	if (status != KES_EXIT_DONE || !given[DISCARD])
		return status;
	kes_signals_release(-1);
	KES_SET(&source, discard, true);
	plan = (struct kes_recording_plan){
		.target = target, .config = &config, .path = "/dev/null", .debug = &debug
	};
	return kes_record(&plan, err);
}

const struct kes_command kes_command_recover = {
	"recover",
	"fetch what led up to the device's last reset",
	{ "kestrace recover [TARGET] [-o FILE] [OPTION...]",
	  "Makes a capture of the ring that `record --persist` kept until the last reset. It can be\n"
	  "repeated.\n" KES_TARGET_HELP,
	  { flags, kes_target_flags, kes_debug_flags },
	  "  kestrace recover ssh://root@board -o crash.kes\n" },
	run,
};
