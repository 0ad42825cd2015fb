/* Each process's heap: a counter of its live bytes, and at its end a profile such as heapprofd writes. */
#pragma once

#include "render/export/perfetto/writer.h"

/** Its context is the writer. */
extern const struct kes_observer kes_perfetto_heap_observer;
