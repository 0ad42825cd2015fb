/* The two sources of this plugin. */
#pragma once

#include <kestrace/plugin.h>

extern const struct kes_source kes_kallsyms_source;
extern const struct kes_source kes_ftrace_source;

int kes_ftrace_list(const struct kes_findings *findings, struct kes_error *err);
int kes_ftrace_check(const struct kes_findings *findings, struct kes_error *err);
