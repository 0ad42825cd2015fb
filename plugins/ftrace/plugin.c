#include "ftrace/sources.h"

static const struct kes_source *const sources[] = { &kes_kallsyms_source, &kes_ftrace_source };

KES_PLUGIN(sources);
