/* `kestrace view TARGET`: records a session, and serves the page while it does. */
#pragma once

#include "base/options.h"

/** The flags that it has beside those of `record` and of serving. */
extern const struct kes_flag kes_view_session_flags[];

/** Returns an exit status once the page is no longer served, or an error if nothing was recorded. */
int kes_view_session(struct kes_arguments *arguments, struct kes_error *err);
