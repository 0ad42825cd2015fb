#include "stats/stats.h"

static const struct kes_source *const sources[] = { &kes_stats_source };

KES_PLUGIN(sources);
