#include "ftrace/ftrace_source.h"
#include "ftrace/kallsyms/kallsyms_source.h"
#include "ftrace/resets/recover_source.h"

static const struct kes_source *const sources[] = { &kes_kallsyms_source, &kes_ftrace_source,
						    &kes_recover_source };

KES_PLUGIN(sources);
