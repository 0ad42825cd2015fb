/* Command lines. Parsing and --help walk the same table of flags. */
#pragma once

#include "base/error.h"

enum kes_exit_status {
	KES_EXIT_DONE = 0,
	KES_EXIT_FAILED = 1,
	KES_EXIT_USAGE = 2,
	KES_EXIT_PARTIAL = 3,         // the output is written, but the capture is not whole
	KES_EXIT_COMMAND_FAILED = 4,  // the output is whole, but the recorded command or a limit failed
};

/** A table of these ends with a row of zeros. A row with a help text alone is a heading. */
struct kes_flag {
	int32_t id;
	char letter;
	const char *name;
	const char *value_name;  // null if it takes no value; "[=NAME]" if that may be left out
	const char *help;
};

struct kes_usage {
	const char *synopsis;
	const char *summary;
	const struct kes_flag *flags[8];  // as many tables as it needs
	const char *examples;
};

#define KES_ARGUMENT_OPERAND (-1)
#define KES_ARGUMENT_HELP (-2)

struct kes_argument {
	int32_t id;
	const char *name;
	const char *value;  // "" for a flag that takes none
	bool after_dashes;  // an operand that follows "--"
};

struct kes_arguments {
	const struct kes_usage *usage;
	char *const *words;
	size_t count;
	size_t next;
	bool after_dashes;
};

/** Returns 1 and the next flag or operand, in the order typed; or 0 at the end. */
int kes_arguments_next(struct kes_arguments *arguments, struct kes_argument *out, struct kes_error *err);

/** Prints the help to standard output. Returns an exit status. */
int kes_usage_print(const struct kes_usage *usage);
