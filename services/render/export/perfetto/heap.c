#include "render/export/perfetto/heap.h"

#include "render/export/perfetto/samples.h"
#include "render/export/perfetto/threads.h"
#include "render/export/perfetto/tracks.h"

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_HEAP_TOTAL)
		kes_perfetto_add_process_counter(context, "Live heap", "bytes",
						 (double)record->heap.live_bytes);
}

/* Perfetto takes what is live as what was allocated less what was freed, so that includes blocks from
 * earlier. */
static void add_site(struct kes_buf *out, uint64_t stack, const struct kes_heap_figures *figures)
{
	const uint64_t bytes = KES_MAX(figures->allocated_bytes, figures->live_bytes);
	const uint64_t blocks = KES_MAX(figures->allocations, figures->live_blocks);
	const size_t mark = kes_proto_begin(out, DUMP_SITE);
	kes_proto_number(out, SITE_STACK, stack);
	kes_proto_number(out, SITE_ALLOCATED, bytes);
	kes_proto_number(out, SITE_FREED, bytes - figures->live_bytes);
	kes_proto_number(out, SITE_ALLOCATIONS, blocks);
	kes_proto_number(out, SITE_FREES, blocks - figures->live_blocks);
	kes_proto_end(out, mark);
}

/* Perfetto takes a second site with one stack for a later state of the first, so those are added up. */
struct dumped_stack {
	uint64_t id;
	struct kes_heap_figures figures;
};

struct dump {
	struct kes_map index;
	KES_VEC(struct dumped_stack) stacks;
};

static void on_heap(void *context, const struct kes_heap_usage *heap)
{
	struct kes_perfetto *writer = context;
	struct dump dump = { 0 };
	for (size_t i = 0; i < heap->site_count && !writer->failed; i++) {
		const uint64_t id = kes_perfetto_stack(writer, heap->sites[i].stack);
		struct dumped_stack *stack =
			KES_MAP_ITEM(&dump.index, &dump.stacks, id, (struct dumped_stack){ .id = id });
		writer->failed |= !stack;
		if (stack)
			kes_heap_figures_add(&stack->figures, &heap->sites[i].figures);
	}
	// Perfetto takes a profile's time to be on this clock.
	if (!writer->heap_profiles)
		kes_perfetto_relate_clock(writer, heap->to, CLOCK_ID_MONOTONIC_COARSE,
					  kes_perfetto_time(writer, heap->to));
	kes_perfetto_thread(writer, heap->task.pid, heap->task.time);
	const struct kes_perfetto_marks marks =
		kes_perfetto_begin_message(writer, heap->to, PACKET_HEAP_PROFILE);
	kes_proto_number(writer->out, HEAP_PROFILE_INDEX, writer->heap_profiles++);
	const size_t mark = kes_proto_begin(writer->out, HEAP_PROFILE_DUMP);
	kes_proto_number(writer->out, DUMP_PID, heap->task.pid);
	kes_proto_number(writer->out, DUMP_TIME, kes_perfetto_time(writer, heap->to));
	kes_proto_number(writer->out, DUMP_IS_FROM_START, heap->total.is_from_start);
	kes_proto_text(writer->out, DUMP_HEAP_NAME, "malloc");
	for (size_t i = 0; i < dump.stacks.count; i++)
		add_site(writer->out, dump.stacks.at[i].id, &dump.stacks.at[i].figures);
	kes_proto_end(writer->out, mark);
	kes_perfetto_end(marks);
	kes_map_free(&dump.index);
	KES_VEC_FREE(&dump.stacks);
}

const struct kes_observer kes_perfetto_heap_observer = { .on_record = on_record, .on_heap = on_heap };
