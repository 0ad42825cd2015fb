/* The host's cache: $KESTRACE_CACHE, or else $XDG_CACHE_HOME/kestrace, or else ~/.cache/kestrace. */
#pragma once

#include "base/buf.h"

/** Sets @path, which must be empty, to that of a file in the cache, and makes its folders. Without a cache,
 * it stays empty. */
void kes_cache_path(const char *folder, const char *name, struct kes_buf *path);

/** Removes the files that lie beside @path, the oldest first, until all together take no more than @bytes. */
void kes_cache_trim(const char *path, uint64_t bytes);
