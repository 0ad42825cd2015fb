#include "support/heap.h"

#include "base/protobuf.h"
#include "base/scope.h"

void kes_test_pack_stack(Kestrace__Packet__KindCase kind, const struct kes_test_stack *stack,
			 struct kes_buf *out)
{
	uint32_t depth = stack->depth;
	KES_AUTO(free) uint32_t *back = calloc(depth + 1, sizeof(*back));
	KES_AUTO(free) int64_t *steps = calloc(depth + 1, sizeof(*steps));
	if (!back || !steps)
		abort();
	for (uint32_t i = 0; i < depth; i++) {
		back[i] = i > 0;
		steps[i] = (int64_t)(stack->frames[depth - 1 - i] - (i ? stack->frames[depth - i] : 0));
	}
	Kestrace__CpuSamples all = KESTRACE__CPU_SAMPLES__INIT;
	all.n_time_ns = all.n_cpu = all.n_pid = all.n_node = all.n_kernel_depth = all.n_space = all.n_flags =
		1;
	all.n_value = kind != KESTRACE__PACKET__KIND_CPU_SAMPLES;
	all.n_node_back = all.n_node_address = depth;
	all.node_back = back;
	all.node_address = steps;
	all.time_ns = &(int64_t){ (int64_t)stack->time };
	all.cpu = &(uint32_t){ 0 };
	all.pid = &(uint32_t){ stack->pid };
	all.node = &depth;
	all.kernel_depth = &(uint32_t){ stack->kernel_depth };
	all.space = &(uint32_t){ 1 };
	all.flags = &(uint32_t){ stack->flags };
	all.value = &(uint32_t){ stack->value };
	Kestrace__Packet packet = *KES_PACKET(CPU_SAMPLES, cpu_samples, &all);
	packet.kind_case = kind;
	out->size = 0;
	kes_message_pack(&packet.base, out);
}

void kes_test_heap_site(struct kes_test_recording *recording, struct kes_test_stack stack)
{
	kes_test_pack_stack(KESTRACE__PACKET__KIND_HEAP_SITES, &stack, &recording->capture.packet);
	kes_test_state(recording, NULL);
}

void kes_test_first_touch(struct kes_test_recording *recording, struct kes_test_stack stack)
{
	stack.flags |= KESTRACE__SAMPLE_FLAG__FIRST_TOUCH;
	kes_test_pack_stack(KESTRACE__PACKET__KIND_PAGE_FAULTS, &stack, &recording->capture.packet);
	kes_test_data(recording, stack.time, NULL);
}

void kes_test_allocate(struct kes_test_heap *heap, uint32_t site, uint64_t bytes, double variance)
{
	struct kes_test_site *at = &heap->sites[site];
	at->allocated_bytes += bytes;
	at->allocations++;
	at->live_bytes += bytes;
	at->live_blocks++;
	at->live_variance += variance;
	at->has_changed = true;
}

void kes_test_release(struct kes_test_heap *heap, uint32_t site, uint64_t bytes, double variance)
{
	struct kes_test_site *at = &heap->sites[site];
	at->freed_bytes += bytes;
	at->live_bytes -= bytes;
	at->live_blocks--;
	at->live_variance -= variance;
	at->has_changed = true;
}

void kes_test_heap_send(struct kes_test_heap *heap, uint64_t time, uint32_t how)
{
	uint32_t numbers[KES_TEST_SITES];
	uint64_t columns[6][KES_TEST_SITES], total = 0;
	size_t count = 0;
	for (uint32_t i = 0; i < KES_TEST_SITES; i++) {
		struct kes_test_site *site = &heap->sites[i];
		total += site->live_bytes;
		if (!site->has_changed && !(site->live_bytes && how & KES_TEST_ALL_LIVE))
			continue;
		const uint64_t row[] = {
			site->allocated_bytes, site->allocations,
			site->freed_bytes,     site->live_bytes,
			site->live_blocks,     (uint64_t)(KES_MAX(site->live_variance, 0.0) / 1024 / 1024)
		};
		for (size_t j = 0; j < KES_COUNT(row); j++)
			columns[j][count] = row[j];
		numbers[count++] = i;
		site->allocated_bytes = site->allocations = site->freed_bytes = 0;
		site->has_changed = false;
	}
	Kestrace__HeapChanges out = KESTRACE__HEAP_CHANGES__INIT;
	KES_SET(&out, time_ns, time);
	KES_SET(&out, pid, heap->pid);
	KES_SET(&out, heap, heap->number);
	KES_SET(&out, since_ns, heap->since_ns);
	KES_SET(&out, is_from_start, !heap->is_joined_late);
	KES_SET(&out, total_live_bytes, total);
	KES_SET(&out, is_continued, (how & KES_TEST_CONTINUED) != 0);
	KES_SET(&out, has_ended, (how & KES_TEST_ENDED) != 0);
	KES_SET(&out, lost_bytes, heap->lost_bytes);
	KES_SET(&out, lost_calls, heap->lost_calls);
	out.n_site = out.n_allocated_bytes = out.n_allocations = out.n_freed_bytes = out.n_live_bytes =
		out.n_live_blocks = out.n_live_variance = count;
	out.site = numbers;
	out.allocated_bytes = columns[0];
	out.allocations = columns[1];
	out.freed_bytes = columns[2];
	out.live_bytes = columns[3];
	out.live_blocks = columns[4];
	out.live_variance = columns[5];
	if (!(how & KES_TEST_DROPPED))
		kes_test_data(heap->recording, time, KES_PACKET(HEAP_CHANGES, heap_changes, &out));
}
