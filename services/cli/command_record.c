/* `kestrace record`. */
#include "cli/command.h"
#include "cli/quantity.h"
#include "cli/record/boards/boards.h"
#include "cli/record/record_export.h"
#include "cli/record/record_request.h"
#include "cli/record/repeat.h"
#include "config/message_text.h"

enum flag {
	OUTPUT,
	PRINT,
	JSON,
	PRINT_CONFIG,
	REPEAT,
	FLAG_COUNT
};

static const struct kes_flag flags[] = {
	{ OUTPUT, 'o', "output", "FILE",
	  "the capture (default: capture.kes), or any file that `export` writes" },
	{ PRINT, 0, "print", NULL, "also print the events as they arrive" },
	{ JSON, 0, "json", NULL, "print them as JSON" },
	{ PRINT_CONFIG, 0, "print-config", NULL,
	  "show the config that the flags stand for, and record nothing" },
	{ REPEAT, 0, "repeat", "N", "record N times, into the folder that -o names, for `kestrace diff`" },
	{ 0 },
};

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	const char *given[FLAG_COUNT] = { 0 };
	KES_AUTO(record_request) struct kes_record_request request = kes_record_request();
	request.takes_boards = true;
	struct kes_argument argument;
	int result;
	while ((result = kes_record_request_read(&request, arguments, &argument, err)) > 0)
		given[argument.id] = argument.value;
	KES_TRY(result);
	struct kes_recording_plan plan = { .path = given[OUTPUT],
					   .print = given[PRINT] != NULL,
					   .json = given[JSON] != NULL,
					   .debug = &request.debug };
	int64_t runs = 0;
	if (given[REPEAT])
		KES_TRY(kes_parse_integer(&(struct kes_argument){ .name = "repeat", .value = given[REPEAT] },
					  1, 100000, &runs, err));
	plan.runs = (uint32_t)runs;
	KES_TRY(kes_record_check_output(&plan, err));
	request.draft.samples_by_default = kes_record_wants_profile(&plan);
	KES_TRY(kes_record_request_finish(&request, plan.path, err));
	if (plan.runs && !given[PRINT_CONFIG])
		KES_TRY(kes_repeat_check(&plan, request.config, err));
	if (request.config->detached && (given[OUTPUT] || given[PRINT]))
		return kes_fail(err, KES_WRONG_USAGE,
				"a detached session writes and prints nothing here; give -o or --print to "
				"`kestrace attach`");
	if (kes_board_list_is_wanted(&request.boards) && !given[PRINT_CONFIG])
		return kes_record_boards(&request, &plan, err);
	const Kestrace__FtraceConfig *ftrace = request.config->ftrace;
	const bool needs_target =
		!given[PRINT_CONFIG] || (request.target_options.text && ftrace && ftrace->n_probe);
	KES_TRY(kes_record_request_plan(&request, needs_target, err));
	if (given[PRINT_CONFIG]) {
		KES_AUTO(buf) struct kes_buf text = { 0 };
		kes_message_to_text(&request.config->base, &text);
		return kes_print_text(&text, err);
	}
	plan.target = request.target;
	plan.config = request.config;
	return kes_record_as_named(&plan, err);
}

const struct kes_command kes_command_record = {
	"record",
	"record a device into a capture file",
	{ "kestrace record [TARGET...] [OPTION...] [-- COMMAND...]",
	  "Records kernel events and symbols until the duration ends or Ctrl-C.\n" KES_TARGET_HELP
	  "\nSeveral targets start together, and -o names a folder. NAME=TARGET names a board's capture "
	  "there.",
	  { flags, KES_RECORD_FLAG_TABLES },
	  "  kestrace record ssh://root@board -o run.kes -- gzip -k /var/log/messages\n"
	  "  kestrace record ssh://root@board -d 10s -o flame.svg\n"
	  "  kestrace record ssh://root@board --ring 8M --trigger 'marker:frame dropped*' --after 200ms\n"
	  "  kestrace record ssh://root@left ssh://root@right -d 10s -o pair\n"
	  "  kestrace record tcp://board --key-file board.key -d 10s -o run.kes\n"
	  "  kestrace record tcp://board --key-file board.key -e i2c -e sched_switch -f 'prev_state & 2' "
	  "--stack\n"
	  "  kestrace record tcp://board --key-file board.key --graph vfs_read --graph-depth 3 --pid 412 "
	  "--print\n"
	  "  kestrace record tcp://board --key-file board.key --vmlinux vmlinux --probe 'vfs_read count "
	  "file->f_flags'\n"
	  "  kestrace record tcp://board --key-file board.key --vmlinux vmlinux --latency 'vfs_read count' "
	  "--slower-than 10ms\n"
	  "  kestrace record -e 'irq/*' -d 1m --print-config >irq.txt\n" },
	run,
};
