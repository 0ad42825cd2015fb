#include "capture/metadata.h"

struct kes_source_state *kes_metadata_source(struct kes_metadata *metadata, uint32_t id)
{
	return KES_MAP_ITEM(&metadata->source_index, &metadata->sources, (uint16_t)id,
			    (struct kes_source_state){ .id = id, .name = "?" });
}

static uint64_t key_of(uint32_t buffer, uint32_t cpu)
{
	return (uint64_t)buffer << 32 | cpu;
}

struct kes_cpu_buffer *kes_metadata_find_cpu_buffer(const struct kes_metadata *metadata, uint32_t buffer,
						    uint32_t cpu)
{
	size_t index;
	return kes_map_get(&metadata->cpu_buffer_index, key_of(buffer, cpu), &index)
		       ? &metadata->cpu_buffers.at[index]
		       : NULL;
}

int kes_metadata_cpu_buffer(struct kes_metadata *metadata, uint32_t buffer, uint32_t cpu,
			    struct kes_cpu_buffer **out, struct kes_error *err)
{
	if (metadata->cpu_buffers.count == KES_STREAMS_MAX &&
	    !kes_metadata_find_cpu_buffer(metadata, buffer, cpu))
		return kes_fail(err, -EBADMSG, "there are more than %u buffers and CPUs", KES_STREAMS_MAX);
	*out = KES_MAP_ITEM(&metadata->cpu_buffer_index, &metadata->cpu_buffers, key_of(buffer, cpu),
			    (struct kes_cpu_buffer){ .buffer = buffer, .cpu = cpu });
	return *out ? 0 : kes_fail_memory(err);
}

int kes_metadata_page_layout(const struct kes_metadata *metadata, uint32_t buffer,
			     const struct kes_page_layout **out, struct kes_error *err)
{
	const struct kes_trace_buffer *found = kes_facts_buffer(&metadata->facts, buffer);
	if (!found)
		return kes_fail(err, -EBADMSG, "the layout of its pages is not in the capture");
	*out = &found->layout;
	return 0;
}

void kes_metadata_free(struct kes_metadata *metadata)
{
	if (metadata->facts.session)
		kestrace__session_begin__free_unpacked(metadata->facts.session, NULL);
	kes_auto_labels(&metadata->facts.labels);
	KES_VEC_FREE(&metadata->facts.buffers);
	KES_VEC_FREE(&metadata->facts.suspends);
	KES_VEC_FREE(&metadata->facts.dat_coverage.losses);
	kes_map_free(&metadata->facts.dat_coverage.task_index);
	KES_VEC_FREE(&metadata->facts.dat_coverage.chosen_from);
	KES_VEC_FREE(&metadata->facts.round_trips.all);
	KES_VEC_FREE(&metadata->facts.console.lines);
	kes_buf_free(&metadata->facts.console.text);
	kes_buf_free(&metadata->dump);
	kes_problems_free(&metadata->problems);
	kes_finished_stacks_free(&metadata->finished_stacks);
	if (metadata->tail_calls)
		kes_tail_calls_free(metadata->tail_calls);
	kes_map_free(&metadata->seen_frame_pairs);
	kes_agent_calls_free(&metadata->agent_calls);
	kes_open_files_free(&metadata->open_files);
	kes_heap_sites_free(&metadata->heap_sites);
	kes_spaces_free(&metadata->spaces);
	kes_kinds_free(&metadata->kinds);
	kes_resolver_free(&metadata->resolver);
	kes_tasks_free(&metadata->tasks);
	kes_moves_free(&metadata->moves);
	kes_prototypes_free(&metadata->prototypes);
	kes_string_table_free(&metadata->strings);
	kes_map_free(&metadata->source_index);
	kes_map_free(&metadata->cpu_buffer_index);
	KES_VEC_FREE(&metadata->sources);
	KES_VEC_FREE(&metadata->cpu_buffers);
}
