/* The source "heap": who allocates a process's memory, and where its RSS is. */
#pragma once

#include <kestrace/plugin.h>

extern const struct kes_source kes_heap_source;
