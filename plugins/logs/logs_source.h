/* The source logs: the kernel's log, the system's, and further files. */
#pragma once

#include <kestrace/plugin.h>

extern const struct kes_source kes_logs_source;
