#include "capture/kes/samples.h"

#include "base/protobuf.h"
#include "sample_outline.pb-c.h"

static uint64_t *node_addresses(const Kestrace__CpuSamples *in)
{
	uint64_t *addresses = calloc(in->n_node_back + 1, sizeof(*addresses));
	for (size_t node = 1; addresses && node <= in->n_node_back; node++) {
		const uint32_t back = in->node_back[node - 1];
		addresses[node] = (back && back < node ? addresses[node - back] : 0) +
				  (uint64_t)in->node_address[node - 1];
	}
	return addresses;
}

static bool follow_nodes(const Kestrace__CpuSamples *in, const uint64_t *addresses, size_t node,
			 struct kes_buf *frames)
{
	frames->size = 0;
	for (size_t depth = 0; node; depth++) {
		if (node > in->n_node_back || in->node_back[node - 1] >= node ||
		    depth == KES_SAMPLE_FRAMES_MAX)
			return false;
		kes_buf_add(frames, &addresses[node], sizeof(*addresses));
		node = in->node_back[node - 1] ? node - in->node_back[node - 1] : 0;
	}
	return true;
}

/* A sample's flags hold its mode, its end and its method, in three bits each; and then any of SampleFlag. */
static struct kes_sample sample_of_flags(uint32_t flags)
{
	return (struct kes_sample){ .mode = (Kestrace__CpuMode)(flags % 8),
				    .end = (Kestrace__StackEnd)(flags / 8 % 8),
				    .method = (Kestrace__StackMethod)(flags / 64 % 8),
				    .is_compat = flags & KESTRACE__SAMPLE_FLAG__COMPAT_TASK,
				    .is_repeated = flags & KESTRACE__SAMPLE_FLAG__REPEATED_STACK,
				    .is_major = flags & KESTRACE__SAMPLE_FLAG__MAJOR_FAULT,
				    .is_first_touch = flags & KESTRACE__SAMPLE_FLAG__FIRST_TOUCH,
				    .is_mapping = flags & KESTRACE__SAMPLE_FLAG__ANONYMOUS_MAPPING };
}

/* Packs the rest of sample @index, if it has one. @last_rests leads from a pid to 1 + its last rest, or 0. */
static void find_rest(const Kestrace__CpuSamples *in, size_t index, size_t *next, struct kes_map *last_rests,
		      struct kes_buf *out)
{
	size_t found = 0;
	out->size = 0;
	if (*next < in->n_rests && in->rests[*next]->sample == index)
		found = ++*next;
	else if (in->flags[index] & KESTRACE__SAMPLE_FLAG__REPEATED_STACK)
		kes_map_get(last_rests, in->pid[index], &found);
	out->failed |= in->n_rests && !kes_map_put(last_rests, in->pid[index], found);
	if (!found)
		return;
	Kestrace__StackRest alone = *in->rests[found - 1];
	alone.has_sample = false;
	kes_message_pack(&alone.base, out);
}

int kes_samples_unpack(const Kestrace__CpuSamples *in, enum kes_record_type type,
		       int (*take)(void *context, struct kes_record *record, struct kes_error *err),
		       void *context, struct kes_error *err)
{
	const size_t count = in->n_time_ns;
	if (in->n_node_address != in->n_node_back || in->n_cpu != count || in->n_pid != count ||
	    in->n_node != count || in->n_kernel_depth != count || in->n_space != count ||
	    in->n_flags != count || (in->n_value && in->n_value != count))
		return kes_fail(err, -EBADMSG, "the columns of its samples differ in length");
	KES_AUTO(free) uint64_t *addresses = node_addresses(in);
	KES_AUTO(buf) struct kes_buf frames = { 0 };
	KES_AUTO(buf) struct kes_buf rest = { 0 };
	KES_AUTO(map) struct kes_map last_rests = { 0 };
	uint64_t time_ns = 0;
	for (size_t i = 0, next_rest = 0, next_arguments = 0; addresses && i < count; i++) {
		const bool is_sound = follow_nodes(in, addresses, in->node[i], &frames);
		find_rest(in, i, &next_rest, &last_rests, &rest);
		if (frames.failed || rest.failed)
			return kes_fail_memory(err);
		if (!is_sound || in->kernel_depth[i] > frames.size / sizeof(*addresses) ||
		    in->cpu[i] == KES_NO_CPU)
			return kes_fail(err, -EBADMSG, "a sample's stack is malformed");
		time_ns += (uint64_t)in->time_ns[i];
		struct kes_record record = { .type = type,
					     .cpu = in->cpu[i],
					     .pid = in->pid[i],
					     .session_ns = time_ns,
					     .sample = sample_of_flags(in->flags[i]) };
		record.sample.value = in->n_value ? in->value[i] : 0;
		record.sample.space = in->space[i];
		record.sample.kernel_depth = in->kernel_depth[i];
		record.sample.frames = kes_buf_str(&frames);
		record.sample.rest = kes_buf_str(&rest);
		if (next_arguments < in->n_arguments && in->arguments[next_arguments]->sample == i)
			record.sample.arguments = kes_message_str(in->arguments[next_arguments++]->words);
		KES_TRY(take(context, &record, err));
	}
	return addresses ? 0 : kes_fail_memory(err);
}

bool kes_samples_count(struct kes_str body, struct kes_sample_counts *counts)
{
	KES_AUTO(message)
	Kestrace__SampleOutline *outline =
		kestrace__sample_outline__unpack(NULL, body.size, (const uint8_t *)body.at);
	if (!outline)
		return false;
	struct kes_sample_counts sum = *counts;
	for (size_t i = 0; i < outline->n_packets; i++) {
		const Kestrace__SampleOutline__Samples *samples = outline->packets[i]->cpu_samples;
		if (!samples)
			return false;
		sum.all += samples->n_flags;
		for (size_t j = 0; j < samples->n_flags; j++)
			sum.not_unwound +=
				sample_of_flags(samples->flags[j]).end == KESTRACE__STACK_END__SKIPPED;
	}
	*counts = sum;
	return true;
}
