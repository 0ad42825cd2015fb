/* What a kernel's command line asks ftrace to do from the start of the boot. Nothing here reads a file. */
#pragma once

#include "base/str.h"

/** Whether it has an argument that starts tracing in the top-level buffer. */
bool kes_boot_arguments_trace(struct kes_str command_line);

/** Whether those arguments can have enabled @event, which is "group/name". */
bool kes_boot_arguments_enable(struct kes_str command_line, const char *event);

/** Whether they start the tracer called @name. */
bool kes_boot_arguments_start_tracer(struct kes_str command_line, const char *name);
