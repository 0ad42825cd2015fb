#include "sampling/batch.h"

#include "base/proto_writer.h"
#include "base/scope.h"

/* The fields of CpuSamples. */
enum column {
	NODE_BACK = 1,
	NODE_ADDRESS,
	TIME,
	CPU,
	PID,
	NODE,
	KERNEL_DEPTH,
	SPACE,
	FLAGS,
	RESTS,
	VALUES,
	ARGUMENTS,
};

enum {
	NODES_MAX = 8192,
	NODE_SLOT_BITS = 14,
	NODE_SLOTS = 1 << NODE_SLOT_BITS,
	VARINT_BYTES_MAX = 10,
	ROWS_RESERVED = 64,
	SAMPLES_MAX = 4096,
	REST_BYTES_MAX = 128 << 10,
	COMPRESSED_BYTES_MIN = 512,
};

/* Makes room in the columns for one more row, with @depth new nodes. The first node stands for no caller. */
static bool reserve(struct kes_sample_batch *batch, size_t depth)
{
	if (!batch->count) {
		batch->node_slots =
			batch->node_slots ? batch->node_slots : malloc(NODE_SLOTS * sizeof(uint16_t));
		batch->nodes.count = 0;
		if (!batch->node_slots || !KES_VEC_PUSH(&batch->nodes, (struct kes_batch_node){ 0 }))
			return false;
		memset(batch->node_slots, 0, NODE_SLOTS * sizeof(uint16_t));
	}
	// The other columns get room for many rows at once.
	for (size_t i = TIME; batch->count % ROWS_RESERVED == 0 && i <= FLAGS; i++)
		if (!kes_buf_reserve(&batch->columns[i - 1], (size_t)ROWS_RESERVED * VARINT_BYTES_MAX))
			return false;
	return batch->nodes.count + depth < NODE_SLOTS &&
	       KES_VEC_RESERVE(&batch->nodes, batch->nodes.count + depth) &&
	       kes_buf_reserve(&batch->columns[NODE_BACK - 1], depth * VARINT_BYTES_MAX) &&
	       kes_buf_reserve(&batch->columns[NODE_ADDRESS - 1], depth * VARINT_BYTES_MAX);
}

static KES_ALWAYS_INLINE void put(struct kes_sample_batch *batch, enum column column, uint64_t value)
{
	struct kes_buf *buf = &batch->columns[column - 1];
	uint8_t *const data = buf->data;
	buf->size = (size_t)(kes_varint_store(data + buf->size, value) - data);
}

static KES_ALWAYS_INLINE size_t first_slot(uint32_t caller, uint64_t address)
{
	return ((uint32_t)address + (caller << 17)) * 0x9e3779b1U >> (32 - NODE_SLOT_BITS);
}

/* Most are short, and a 32-bit processor then does half the work. */
static KES_ALWAYS_INLINE uint8_t *store_distance(uint8_t *at, uint64_t distance)
{
	const uint64_t value = kes_zigzag(distance);
	if (sizeof(long) == 8 || value > UINT32_MAX)
		return kes_varint_store(at, value);
	uint32_t rest = (uint32_t)value;
	for (; rest >= 0x80; rest >>= 7)
		*at++ = (uint8_t)(rest | 0x80);
	*at = (uint8_t)rest;
	return at + 1;
}

/* Adds a node for each of @frames, from the last to the first, below @caller. Returns that of the first. */
static uint32_t add_nodes(struct kes_sample_batch *batch, uint32_t caller, const uint64_t *frames,
			  size_t depth)
{
	struct kes_buf *backs = &batch->columns[NODE_BACK - 1],
		       *addresses = &batch->columns[NODE_ADDRESS - 1];
	uint16_t *const slots = batch->node_slots;
	uint32_t number = (uint32_t)batch->nodes.count;
	struct kes_batch_node *node = &batch->nodes.at[number];
	put(batch, NODE_BACK, caller ? number - caller : 0);
	memset(backs->data + backs->size, 1, depth - 1);
	backs->size += depth - 1;
	batch->nodes.count += depth;
	uint8_t *written = addresses->data + addresses->size;
	for (uint64_t previous = batch->nodes.at[caller].address; depth--; caller = number++) {
		const uint64_t address = frames[depth];
		size_t slot = first_slot(caller, address);
		while (__builtin_expect(slots[slot], 0))
			slot = (slot + 1) % NODE_SLOTS;
		slots[slot] = (uint16_t)number;
		node->address = address;
		node++->caller = caller;
		written = store_distance(written, address - previous);
		previous = address;
	}
	addresses->size = (size_t)(written - addresses->data);
	return caller;
}

/* The node of the first of @frames, when the last was called by @caller. */
static uint32_t node_for(struct kes_sample_batch *batch, uint32_t caller, const uint64_t *frames,
			 size_t depth)
{
	const struct kes_batch_node *const nodes = batch->nodes.at;
	for (; depth; depth--) {
		const uint64_t address = frames[depth - 1];
		uint32_t node;
		for (size_t slot = first_slot(caller, address);
		     (node = batch->node_slots[slot]) &&
		     (nodes[node].address != address || nodes[node].caller != caller);)
			slot = (slot + 1) % NODE_SLOTS;
		if (!node)
			return add_nodes(batch, caller, frames, depth);
		caller = node;
	}
	return caller;
}

static void put_rest(struct kes_sample_batch *batch, const struct kes_user_stack *user)
{
	struct kes_registers registers = user->registers;
	Kestrace__StackRest rest = KESTRACE__STACK_REST__INIT;
	KES_SET(&rest, sample, batch->count);
	KES_SET(&rest, machine, registers.arch->machine);
	rest.n_registers = registers.arch->frames.register_count;
	rest.registers = registers.at;
	KES_SET(&rest, stack, kes_message_bytes(user->rest));
	KES_SET(&rest, big_endian, KES_HOST_BIG_ENDIAN);
	KES_SET(&rest, address_mask, user->address_mask);
	KES_SET(&rest, is_interrupted, user->is_interrupted);
	const size_t mark = kes_proto_begin(&batch->rests, RESTS);
	kes_message_pack(&rest.base, &batch->rests);
	kes_proto_end(&batch->rests, mark);
}

static void put_arguments(struct kes_sample_batch *batch, struct kes_str words)
{
	Kestrace__ProgramArguments arguments = KESTRACE__PROGRAM_ARGUMENTS__INIT;
	KES_SET(&arguments, sample, batch->count);
	KES_SET(&arguments, words, kes_message_bytes(words));
	const size_t mark = kes_proto_begin(&batch->rests, ARGUMENTS);
	kes_message_pack(&arguments.base, &batch->rests);
	kes_proto_end(&batch->rests, mark);
}

static int add_row(struct kes_sample_batch *batch, const struct kes_perf_sample *sample,
		   struct kes_thread_stack stack, struct kes_error *err)
{
	put(batch, TIME, kes_zigzag(sample->time_ns - batch->previous_ns));
	put(batch, CPU, sample->cpu);
	put(batch, PID, sample->pid);
	put(batch, NODE, stack.node);
	put(batch, KERNEL_DEPTH, stack.kernel_depth);
	put(batch, SPACE, stack.space);
	put(batch, FLAGS, stack.flags);
	if (batch->packet != KESTRACE__PACKET__KIND_CPU_SAMPLES)
		kes_buf_add_varint(&batch->values, sample->value);
	batch->previous_ns = sample->time_ns;
	batch->first_ns = batch->count++ ? KES_MIN(batch->first_ns, sample->time_ns) : sample->time_ns;
	batch->last_ns = KES_MAX(batch->last_ns, sample->time_ns);
	return batch->count >= SAMPLES_MAX || batch->nodes.count >= NODES_MAX ||
			       batch->rests.size >= REST_BYTES_MAX
		       ? kes_sample_batch_send(batch, err)
		       : 0;
}

int kes_sample_batch_add(struct kes_sample_batch *batch, const struct kes_perf_sample *sample,
			 bool may_be_repeated, struct kes_error *err)
{
	const struct kes_user_stack *user = sample->user;
	if (!reserve(batch, user->count + sample->kernel_depth))
		return kes_fail_memory(err);
	uint32_t node = node_for(batch, 0, user->frames, user->count);
	if (sample->kernel_depth)
		node = node_for(batch, node, sample->kernel_frames, sample->kernel_depth);
	const struct kes_thread_stack stack = { node, (uint32_t)sample->kernel_depth, sample->space,
						sample->mode + 8 * user->end + 64 * user->method +
							sample->flags,
						0 };
	if (user->has_rest)
		put_rest(batch, user);
	if (sample->arguments.size)
		put_arguments(batch, sample->arguments);
	// A repeat is always of the thread's last stack, so none may be remembered that is older.
	if (may_be_repeated || batch->threads.count) {
		struct kes_thread_stack *last =
			KES_MAP_ITEM(&batch->thread_index, &batch->threads, sample->pid, stack);
		if (!last)
			return kes_fail_memory(err);
		*last = stack;
	}
	return add_row(batch, sample, stack, err);
}

int kes_sample_batch_repeat(struct kes_sample_batch *batch, const struct kes_perf_sample *sample,
			    uint32_t step, struct kes_error *err)
{
	size_t index;
	if (!kes_map_get(&batch->thread_index, sample->pid, &index) ||
	    ++batch->threads.at[index].repeats >= step)
		return 0;
	struct kes_thread_stack stack = batch->threads.at[index];
	stack.flags |= KESTRACE__SAMPLE_FLAG__REPEATED_STACK;
	KES_TRY(reserve(batch, 0) ? add_row(batch, sample, stack, err) : kes_fail_memory(err));
	return 1;
}

/*
 * zstd takes 40,000 instructions for a frame, and 25 more for each byte. That pays for many rows, and for the
 * bytes of stacks. It does not for nodes, of which it would save a third, at a fifth of all that a sample
 * costs.
 */
static bool is_worth_compressing(size_t bytes, size_t node_bytes)
{
	return bytes - node_bytes >= KES_MAX(node_bytes, (size_t)COMPRESSED_BYTES_MIN);
}

/* A plain packet takes a frame of its own. With @shares_frame, another packet follows at once. */
static int send_batch(struct kes_sample_batch *batch, bool shares_frame, struct kes_error *err)
{
	if (!batch->count)
		return 0;
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	size_t size = batch->rests.size + batch->values.size;
	for (size_t i = 0; i < KES_COUNT(batch->columns); i++)
		size += batch->columns[i].size;
	const size_t node_bytes = batch->columns[NODE_BACK - 1].size + batch->columns[NODE_ADDRESS - 1].size;
	kes_buf_reserve(&packet, size + (size_t)VALUES * VARINT_BYTES_MAX);
	const size_t mark = kes_proto_begin(&packet, batch->packet);
	for (uint32_t i = 0; i < KES_COUNT(batch->columns); i++) {
		KES_TRY(kes_buf_check(&batch->columns[i], err));
		kes_proto_bytes(&packet, i + 1, kes_buf_str(&batch->columns[i]));
		batch->columns[i].size = 0;
	}
	kes_buf_add_str(&packet, kes_buf_str(&batch->rests));
	if (batch->values.size)
		kes_proto_bytes(&packet, VALUES, kes_buf_str(&batch->values));
	kes_proto_end(&packet, mark);
	KES_TRY(kes_buf_check(&batch->values, err));
	KES_TRY(kes_buf_check(&batch->rests, err));
	KES_TRY(kes_buf_check(&packet, err));

	kes_map_free(&batch->thread_index);
	batch->threads.count = batch->rests.size = batch->values.size = 0;
	batch->count = 0;
	batch->previous_ns = 0;
	const struct kes_host *host = batch->host;
	if (batch->label) {
		struct kes_state_label label = *batch->label;
		label.size = sizeof(label);
		return kes_emit_result(host->write_state(host, &label, packet.data, packet.size), err);
	}
	const bool compresses = shares_frame || is_worth_compressing(size, node_bytes);
	return kes_emit_result((compresses ? host->write_data : host->write_plain_data)(
				       host, batch->first_ns, batch->last_ns, packet.data, packet.size),
			       err);
}

int kes_sample_batch_send(struct kes_sample_batch *batch, struct kes_error *err)
{
	return send_batch(batch, false, err);
}

int kes_sample_batch_send_gap(struct kes_sample_batch *batch, Kestrace__Packet__KindCase kind, uint32_t cpu,
			      uint64_t time_ns, uint64_t lost, struct kes_error *err)
{
	Kestrace__CpuGap gap = KESTRACE__CPU_GAP__INIT;
	KES_SET(&gap, time_ns, time_ns);
	KES_SET(&gap, cpu, cpu);
	if (lost)
		KES_SET(&gap, lost, lost);
	KES_TRY(send_batch(batch, true, err));
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	const size_t mark = kes_proto_begin(&packet, kind);
	kes_message_pack(&gap.base, &packet);
	kes_proto_end(&packet, mark);
	KES_TRY(kes_buf_check(&packet, err));
	return kes_emit_result(
		batch->host->write_data(batch->host, time_ns, time_ns, packet.data, packet.size), err);
}

void kes_sample_batch_free(struct kes_sample_batch *batch)
{
	KES_VEC_FREE(&batch->threads);
	kes_map_free(&batch->thread_index);
	kes_buf_free(&batch->values);
	KES_VEC_FREE(&batch->nodes);
	free(batch->node_slots);
	for (size_t i = 0; i < KES_COUNT(batch->columns); i++)
		kes_buf_free(&batch->columns[i]);
	kes_buf_free(&batch->rests);
}
