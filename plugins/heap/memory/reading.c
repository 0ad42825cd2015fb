#include "heap/memory/reading.h"

#include <stdio.h>

#include "common/emit.h"

static void put(struct kes_memory_reading *reading, enum kes_memory_part part, uint64_t bytes)
{
	reading->bytes[part] += bytes;
	reading->known |= 1U << part;
}

/* Of the large blocks it is known what is resident. The others are taken to be, as far as there is room. */
static void split_heap(struct kes_memory_reading *reading, const struct kes_regions *regions,
		       const struct kes_heap_totals *heap)
{
	const uint64_t allocator_bytes = regions->resident_bytes[KES_REGION_ALLOCATOR];
	const uint64_t small_bytes =
		heap->block_bytes - KES_MIN(regions->large_block_bytes, heap->block_bytes);
	const uint64_t resident_small_bytes = KES_MIN(small_bytes, allocator_bytes);
	const uint64_t live_bytes = regions->resident_bytes[KES_REGION_LARGE_BLOCKS] + resident_small_bytes;
	put(reading, KES_MEMORY_LIVE_HEAP, live_bytes);
	put(reading, KES_MEMORY_LIVE_NOT_RESIDENT,
	    heap->block_bytes - KES_MIN(live_bytes, heap->block_bytes));
	put(reading,
	    regions->has_only_totals     ? KES_MEMORY_OTHER_ANONYMOUS
	    : heap->origin.is_from_start ? KES_MEMORY_SLACK
					 : KES_MEMORY_OLDER_HEAP,
	    allocator_bytes - resident_small_bytes);
}

struct kes_memory_reading kes_memory_reading_of(const struct kes_regions *regions,
						const struct kes_memory_process *process)
{
	const uint64_t *bytes = regions->resident_bytes;
	struct kes_memory_reading reading = { 0 };
	if (process->has_heap)
		split_heap(&reading, regions, &process->heap);
	else
		put(&reading, KES_MEMORY_OTHER_ANONYMOUS,
		    bytes[KES_REGION_ALLOCATOR] + bytes[KES_REGION_LARGE_BLOCKS]);
	if (!regions->has_only_totals)
		put(&reading, KES_MEMORY_STACKS, bytes[KES_REGION_STACKS]);
	put(&reading, KES_MEMORY_OTHER_ANONYMOUS, bytes[KES_REGION_OTHER_ANONYMOUS]);
	put(&reading, KES_MEMORY_FILES, bytes[KES_REGION_FILES]);
	put(&reading, KES_MEMORY_SHARED, bytes[KES_REGION_SHARED]);
	if (bytes[KES_REGION_HOOK])
		put(&reading, KES_MEMORY_HOOK, bytes[KES_REGION_HOOK]);
	put(&reading, KES_MEMORY_SWAP, regions->swap_bytes);
	for (size_t use = 0; use < KES_REGION_USES; use++)
		put(&reading, KES_MEMORY_RSS, bytes[use]);
	return reading;
}

bool kes_memory_reading_equal(const struct kes_memory_reading *a, const struct kes_memory_reading *b)
{
	return a->known == b->known && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

int kes_memory_reading_write(const struct kes_memory_reading *reading, const struct kes_host *host,
			     const char *name, uint32_t pid, struct kes_error *err)
{
	const uint64_t now_ns = host->now_ns(host);
	for (enum kes_memory_part part = 0; part < KES_MEMORY_PARTS; part++) {
		if (!(reading->known >> part & 1))
			continue;
		char track[80];
		snprintf(track, sizeof(track), KES_MEMORY_TRACK_START "%s-%u" KES_MEMORY_TRACK_MIDDLE "%s",
			 name, pid, kes_memory_part_name(part));
		KES_TRY(kes_emit_result(host->counter(host, track, "B", now_ns, (double)reading->bytes[part]),
					err));
	}
	return 0;
}
