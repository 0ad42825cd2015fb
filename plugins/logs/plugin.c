#include "logs/logs_source.h"

static const struct kes_source *const sources[] = { &kes_logs_source };

KES_PLUGIN(sources);
