#include "timeline/memory_counters.h"

/* No board has so much, and sums of such sizes are still exact as reals. */
#define BYTES_MAX 1e15

static bool read_start(const struct kes_record *record, const char *start, struct kes_memory_counter *out)
{
	if (record->type != KES_RECORD_COUNTER || strcmp(record->kind->group, KES_MEMORY_SOURCE) != 0 ||
	    !(record->item.value >= 0 && record->item.value <= BYTES_MAX))
		return false;
	*out = (struct kes_memory_counter){ .name = record->item.track,
					    .bytes = (uint64_t)record->item.value };
	return kes_str_eat(&out->name, start);
}

static bool eat_end(struct kes_str *text, const char *end)
{
	if (!kes_str_ends(*text, end))
		return false;
	text->size -= strlen(end);
	return true;
}

/* A process's name may hold any byte, so the track's is read from its end. */
bool kes_process_counter_read(const struct kes_record *record, struct kes_memory_counter *out)
{
	if (!read_start(record, KES_MEMORY_TRACK_START, out))
		return false;
	for (; out->part < KES_MEMORY_PARTS; out->part++) {
		struct kes_str rest = out->name;
		if (!eat_end(&rest, kes_memory_part_name(out->part)) ||
		    !eat_end(&rest, KES_MEMORY_TRACK_MIDDLE))
			continue;
		const char *dash = memrchr(rest.at, '-', rest.size);
		uint64_t pid;
		if (!dash || !kes_str_to_u64(kes_str_skip(rest, (size_t)(dash + 1 - rest.at)), 10, &pid) ||
		    pid > INT32_MAX)
			return false;
		out->name.size = (size_t)(dash - rest.at);
		out->pid = (uint32_t)pid;
		return true;
	}
	return false;
}

bool kes_slab_counter_read(const struct kes_record *record, struct kes_memory_counter *out)
{
	return read_start(record, KES_SLAB_TRACK_START, out);
}
