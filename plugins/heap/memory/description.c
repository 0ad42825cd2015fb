#include "heap/memory/description.h"

#include "heap/ring/control_page.h"

static int by_start(const void *left, const void *right)
{
	return KES_COMPARE(((const struct kes_memory_range *)left)->start,
			   ((const struct kes_memory_range *)right)->start);
}

static void add(struct kes_memory_description *room, uint64_t start, uint64_t end)
{
	if (start < end)
		room->ranges.at[room->ranges.count++] = (struct kes_memory_range){ start, end };
}

/* Those that were added from @first on. */
static struct kes_memory_ranges sorted(const struct kes_memory_description *room, size_t first)
{
	qsort(room->ranges.at + first, room->ranges.count - first, sizeof(*room->ranges.at), by_start);
	return (struct kes_memory_ranges){ room->ranges.at + first, room->ranges.count - first };
}

bool kes_memory_describe_process(struct kes_memory_description *room,
				 const struct kes_followed_process *process, struct kes_memory_process *out)
{
	struct kes_hook_control control;
	size_t large_count;
	const struct kes_memory_range *large = kes_heap_large_blocks(process->heap, &large_count);
	room->ranges.count = 0;
	if (!KES_VEC_RESERVE(&room->ranges,
			     process->mappings.all.count + large_count + KES_COUNT(control.own)))
		return false;
	out->has_heap = true;
	out->heap = kes_heap_totals(process->heap);
	for (size_t i = process->mappings.all.count; i--;)
		add(room, process->mappings.all.at[i].start, process->mappings.all.at[i].end);
	out->mappings = sorted(room, 0);
	for (size_t i = 0; i < large_count; i++)
		add(room, large[i].start, large[i].end);
	out->large_blocks = sorted(room, out->mappings.count);
	KES_AUTO(fd) int fd = -1;
	const bool has_hook =
		process->ring && kes_control_page_find(process->pid, &control, &fd) == KES_CONTROL_FOUND;
	for (size_t i = 0; has_hook && i < KES_COUNT(control.own); i++)
		add(room, control.own[i].start, control.own[i].end);
	out->hook = sorted(room, out->mappings.count + out->large_blocks.count);
	return true;
}
