/* The commands of `kestrace`. */
#pragma once

#include "base/escape.h"
#include "base/options.h"

/** The error codes that main() turns into "wrong usage", and into printing the help. */
#define KES_WRONG_USAGE (-EDOM)
#define KES_WANTS_HELP (-EALREADY)

struct kes_command {
	const char *name;
	const char *brief;
	struct kes_usage usage;
	/** Returns an exit status, or an error for main() to print. */
	int (*run)(struct kes_arguments *arguments, struct kes_error *err);
};

extern const struct kes_command kes_command_record, kes_command_check, kes_command_list, kes_command_keygen;
extern const struct kes_command kes_command_sessions, kes_command_attach, kes_command_boot_args;
extern const struct kes_command kes_command_top, kes_command_diff;
extern const struct kes_command kes_command_recover;
extern const struct kes_command kes_command_info, kes_command_report, kes_command_symbolize;
extern const struct kes_command kes_command_summary, kes_command_path, kes_command_export;
extern const struct kes_command kes_command_view;
extern const struct kes_command kes_command_probe, kes_command_resolve, kes_command_symbols;

/** Gives an error, whose text is set, the code for wrong usage. */
static inline int kes_wrong_usage(struct kes_error *err)
{
	return err->code = KES_WRONG_USAGE;
}

/** As kes_arguments_next(), with this program's codes for wrong usage and for help. */
static inline int kes_command_argument(struct kes_arguments *arguments, struct kes_argument *out,
				       struct kes_error *err)
{
	const int result = kes_arguments_next(arguments, out, err);
	if (result < 0)
		return kes_wrong_usage(err);
	return result > 0 && out->id == KES_ARGUMENT_HELP ? KES_WANTS_HELP : result;
}

/** Writes @text to standard output. */
int kes_print_text(const struct kes_buf *text, struct kes_error *err);

#define kes_tell(...) kes_say("kestrace", __VA_ARGS__)
