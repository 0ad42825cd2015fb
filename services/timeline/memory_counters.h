/* Reads the counters of base/memory_tracks.h. */
#pragma once

#include "base/memory_tracks.h"
#include "capture/record.h"

struct kes_memory_counter {
	struct kes_str name;  // of the process or the slab cache
	uint32_t pid;
	enum kes_memory_part part;
	uint64_t bytes;
};

/* Each is false for any other record. */
bool kes_process_counter_read(const struct kes_record *record, struct kes_memory_counter *out);
bool kes_slab_counter_read(const struct kes_record *record, struct kes_memory_counter *out);

/** Whether it is either, and so is shown in a table of its own. */
static inline bool kes_is_memory_counter(const struct kes_record *record)
{
	struct kes_memory_counter counter;
	return kes_process_counter_read(record, &counter) || kes_slab_counter_read(record, &counter);
}
