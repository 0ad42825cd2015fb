/*
 * Keeps a screen on the terminal, and takes its keys. That has a thread of its own, so it answers while the
 * tables are being worked out, or wait for a debug file.
 */
#pragma once

#include "base/scope.h"
#include "base/str.h"
#include "cli/record/watcher.h"

struct kes_interactive;

/** The key for quitting sends this process SIGTERM. */
int kes_interactive_open(bool shows_all, struct kes_interactive **out, struct kes_error *err);

/** Gives the terminal back, and prints there the messages that came meanwhile, and the last screen's text. */
void kes_interactive_close(struct kes_interactive *interactive);
KES_DEFINE_AUTO(interactive, struct kes_interactive, kes_interactive_close)

/* As those of cli/top/screen.h. */
void kes_interactive_set_pages(struct kes_interactive *interactive, struct kes_str last, struct kes_str all);
void kes_interactive_set_state(struct kes_interactive *interactive, enum kes_session_phase phase,
			       const char *message);
