/*
 * The kernel symbols that one target has sent of one kernel, kept in a file so that it need not read or send
 * them again. They are kept in parts: the core kernel, each module, and the BPF programs. The device gives
 * each part an id, and this side only compares ids. A file that cannot be read or written costs only time.
 */
#pragma once

#include "base/scope.h"
#include "format/frame.h"

struct kes_symbol_cache;

/** Null when memory is out. A kernel with no build-id has a cache that stays empty. */
struct kes_symbol_cache *kes_symbol_cache_open(const char *target, struct kes_str kernel_build_id);
void kes_symbol_cache_free(struct kes_symbol_cache *cache);
KES_DEFINE_AUTO(symbol_cache, struct kes_symbol_cache, kes_symbol_cache_free)

/** The ids of the parts that the file had. These are in memory, whatever becomes of the file. */
uint64_t *kes_symbol_cache_ids(const struct kes_symbol_cache *cache, size_t *count);

/** Gets frames that have only their class and their body. */
struct kes_symbol_sink {
	int (*write)(void *context, struct kes_frame frame, struct kes_error *err);
	void *context;
};

/**
 * Looks at each of a device's frames. Once a table has come whole, its parts are stored. For a table that the
 * device has left to the cache, @sink gets the batches that the device would have sent.
 */
int kes_symbol_cache_take(struct kes_symbol_cache *cache, const struct kes_frame *frame,
			  struct kes_symbol_sink sink, struct kes_error *err);
