/* A process's RSS in the parts that the user sees. */
#pragma once

#include "base/memory_tracks.h"
#include "heap/memory/regions.h"

/** All zeros has no known part. */
struct kes_memory_reading {
	uint64_t bytes[KES_MEMORY_PARTS];
	uint32_t known;  // a bit for each part
};

struct kes_memory_reading kes_memory_reading_of(const struct kes_regions *regions,
						const struct kes_memory_process *process);

bool kes_memory_reading_equal(const struct kes_memory_reading *a, const struct kes_memory_reading *b);

/** Writes its known parts as counters, with the present time. */
int kes_memory_reading_write(const struct kes_memory_reading *reading, const struct kes_host *host,
			     const char *name, uint32_t pid, struct kes_error *err);
