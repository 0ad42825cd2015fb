/*
 * The terminal on standard input and output, as a full screen. It is given back as it was found: when it is
 * closed, on Ctrl-Z, and when a signal ends the program.
 */
#pragma once

#include <termios.h>

#include "base/error.h"

struct kes_terminal {
	struct termios before;
	int signals;      // readable on a change of size, on Ctrl-Z, and when the program is continued
	int messages;     // what is written to standard error meanwhile; -1 if that is no terminal
	int real_errors;  // standard error itself meanwhile, or -1
};

/** Whether there is one that can show a full screen. */
bool kes_terminal_is_present(void);

/** Threads that were started earlier must block SIGTSTP, SIGCONT and SIGWINCH. */
int kes_terminal_open(struct kes_terminal *terminal, struct kes_error *err);

/** What is left in @messages can still be read. The caller then closes that. */
void kes_terminal_close(struct kes_terminal *terminal);

/** Acts on its signals; after Ctrl-Z it returns once the program goes on. Then all must be drawn again. */
void kes_terminal_take_signals(struct kes_terminal *terminal);

struct kes_terminal_size {
	size_t rows, columns;
};

struct kes_terminal_size kes_terminal_size(void);
