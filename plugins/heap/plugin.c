#include "heap/heap_source.h"

static const struct kes_source *const sources[] = { &kes_heap_source };

KES_PLUGIN(sources);
