/* Gathers samples into one CpuSamples packet. */
#pragma once

#include "common/emit.h"
#include "unwind/unwinder.h"

struct kes_perf_sample {
	uint64_t time_ns;
	uint32_t cpu, pid, space;
	Kestrace__CpuMode mode;
	uint32_t flags;                 // of SampleFlag
	uint32_t value;                 // as CpuSamples has it
	const uint64_t *kernel_frames;  // the innermost first
	size_t kernel_depth;
	const struct kes_user_stack *user;

	// At an exec, the stack has no frames yet.
	bool is_at_exec, wants_arguments;
	struct kes_str program;    // its file
	struct kes_str arguments;  // as ProgramArguments has them
};

struct kes_batch_node {
	uint64_t address;
	uint32_t caller;  // its caller's node, counted from 1; 0 for none
};

/** A thread's last sample that has a stack of its own, as it was written. */
struct kes_thread_stack {
	uint32_t node, kernel_depth, space, flags;
	uint32_t repeats;  // of it since
};

/** Start from { .host, .packet }. */
struct kes_sample_batch {
	const struct kes_host *host;
	Kestrace__Packet__KindCase packet;
	const struct kes_state_label *label;  // null unless the packets are STATE
	uint32_t count;
	uint64_t first_ns, last_ns, previous_ns;
	KES_VEC(struct kes_batch_node) nodes;
	uint16_t *node_slots;  // a hash table of the nodes, by caller and address
	struct kes_map thread_index;
	KES_VEC(struct kes_thread_stack) threads;
	struct kes_buf columns[9];     // the packed fields, by number
	struct kes_buf rests, values;  // the first has the programs' arguments too
};

/** Adds a sample, and sends the batch if it has grown large. With @may_be_repeated, its stack is remembered.
 */
int kes_sample_batch_add(struct kes_sample_batch *batch, const struct kes_perf_sample *sample,
			 bool may_be_repeated, struct kes_error *err);

/**
 * Adds a sample with its thread's last stack, unless there is none or it has served for @step samples.
 * Returns 1 if it was added.
 */
int kes_sample_batch_repeat(struct kes_sample_batch *batch, const struct kes_perf_sample *sample,
			    uint32_t step, struct kes_error *err);

/** Sends the batch, and then a CpuGap as the packet @kind. */
int kes_sample_batch_send_gap(struct kes_sample_batch *batch, Kestrace__Packet__KindCase kind, uint32_t cpu,
			      uint64_t time_ns, uint64_t lost, struct kes_error *err);

int kes_sample_batch_send(struct kes_sample_batch *batch, struct kes_error *err);
void kes_sample_batch_free(struct kes_sample_batch *batch);
