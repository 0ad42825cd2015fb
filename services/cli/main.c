#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/scope.h"
#include "base/suggest.h"
#include "cli/allocations.h"
#include "cli/command.h"
#include "cli/weight_flags.h"

static const struct kes_command *const commands[] = {
	&kes_command_record, &kes_command_summary, &kes_command_view,      &kes_command_top,
	&kes_command_path,   &kes_command_diff,    &kes_command_export,    &kes_command_report,
	&kes_command_info,   &kes_command_symbols, &kes_command_resolve,   &kes_command_symbolize,
	&kes_command_probe,  &kes_command_check,   &kes_command_list,      &kes_command_sessions,
	&kes_command_attach, &kes_command_keygen,  &kes_command_boot_args, &kes_command_recover,
};

static void print_overview(FILE *stream)
{
	fputs("Usage: kestrace COMMAND [ARGUMENT...]\n\nProfiles an embedded Linux device.\n\nCommands:\n",
	      stream);
	for (size_t i = 0; i < KES_COUNT(commands); i++)
		fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->brief);
	fputs("\nExamples:\n"
	      "  kestrace record ssh://root@board -d 10s -o run.kes\n"
	      "  kestrace summary run.kes\n"
	      "  kestrace view run.kes\n"
	      "  kestrace report run.kes | less\n\n"
	      "`kestrace COMMAND --help` tells more. Exit status: 0 done, 1 failed, 2 wrong usage,\n"
	      "3 the output is written, but the capture is cut short, is damaged, or lacks a source that "
	      "died,\n"
	      "4 the output is whole, but the recorded command, --fail-over or --fail-if failed.\n",
	      stream);
}

static int print_help(const struct kes_command *command)
{
	const int status = kes_usage_print(&command->usage);
	return status == KES_EXIT_DONE ? kes_weight_flags_print_help(&command->usage) : status;
}

static int run(const struct kes_command *command, char **words, size_t count)
{
	struct kes_arguments arguments = { .usage = &command->usage, .words = words, .count = count };
	struct kes_error err;
	int result = command->run(&arguments, &err);
	if (result >= 0 && kes_an_allocation_has_failed())
		result = kes_fail(&err, -ENOMEM,
				  "memory ran out, so the output may be wrong; free some, and run it again");
	if (result >= 0)
		return result;
	if (result == KES_WANTS_HELP)
		return print_help(command);
	if (result == KES_WRONG_USAGE)
		kes_tell("%s (see kestrace %s --help)", err.text, command->name);
	else
		kes_tell("%s", err.text);
	return result == KES_WRONG_USAGE ? KES_EXIT_USAGE : KES_EXIT_FAILED;
}

int main(int argc, char **argv)
{
	kes_fd_reserve_standard();
	const bool wants_help = argc > 1 && (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
					     strcmp(argv[1], "-h") == 0);
	if (argc < 2 + wants_help) {
		print_overview(wants_help ? stdout : stderr);
		return wants_help ? KES_EXIT_DONE : KES_EXIT_USAGE;
	}
	const char *name = argv[1 + wants_help];
	if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0 || strcmp(name, "-V") == 0)
		return puts("kestrace " KES_VERSION) < 0;

	struct kes_suggestion nearest = { .typed = kes_str_of(name) };
	for (size_t i = 0; i < KES_COUNT(commands); i++) {
		if (strcmp(name, commands[i]->name) == 0)
			return wants_help ? print_help(commands[i])
					  : run(commands[i], argv + 2, (size_t)argc - 2);
		kes_suggest(&nearest, commands[i]->name);
	}
	kes_suggest(&nearest, "version");
	kes_suggest(&nearest, "help");
	if (name[0] == '-')
		kes_tell("a command comes first, and options such as %s after it (see kestrace --help)",
			 name);
	else if (kes_suggestion_is_close(&nearest))
		kes_tell("there is no command \"%s\"; did you mean %s?", name, nearest.best);
	else
		kes_tell("there is no command \"%s\" (see kestrace --help)", name);
	return KES_EXIT_USAGE;
}
