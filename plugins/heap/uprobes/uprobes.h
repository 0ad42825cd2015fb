/*
 * Takes every call of the allocator in a process that has no hook, with uprobes. Only the attached processes
 * and their children are slowed. All times are on the session's clock.
 */
#pragma once

#include "heap/ledger/ledger.h"

struct kes_uprobes;

struct kes_uprobes_setup {
	const struct kes_setup *source;
	struct kes_ledger *ledger;
	const Kestrace__HeapConfig *config;  // whose sizes have been checked
	kes_callback on_filling;  // the host calls it with the source's context when records should be taken
};

/** It opens nothing before the first process is attached. Null when memory is out. */
struct kes_uprobes *kes_uprobes_new(const struct kes_uprobes_setup *setup);

/** It releases its blocks, so the ledger must outlive it. */
void kes_uprobes_free(struct kes_uprobes *uprobes);

/**
 * Probes the allocator of the process @pid, whose loader must have finished, in all its threads. A failure
 * leaves the process as it was, and @err says why, as a clause for a warning. -ESRCH means that it has ended;
 * -EAGAIN that the workstation has been asked for its symbols.
 */
int kes_uprobes_attach(struct kes_uprobes *uprobes, uint32_t pid, struct kes_error *err);

/** The same for a @child that the attached @parent forked at @time_ns. None of its calls has been missed. */
int kes_uprobes_attach_child(struct kes_uprobes *uprobes, uint32_t parent, uint32_t child, uint64_t time_ns,
			     struct kes_error *err);

/** Counts an attached process's calls into @heap, from its since_ns on. That must not precede the probes. */
void kes_uprobes_count_into(struct kes_uprobes *uprobes, uint32_t pid, struct kes_heap *heap);

/** Lets go of a process and its blocks, once its heap is closed: at an exit, an exec or the end. */
void kes_uprobes_detach(struct kes_uprobes *uprobes, uint32_t pid);

/** Takes each encoded kestrace.FrameRules that the source gets. True if an attach has been waiting for it. */
bool kes_uprobes_take_answer(struct kes_uprobes *uprobes, const uint8_t *packed, size_t size);

/** A sentence on what the probes cost a process, for a warning. */
const char *kes_uprobes_cost(void);

/**
 * The time of the oldest waiting record, or UINT64_MAX. A record may be taken if it is older than a reading
 * of the clock from before this call: all records that it depends on have then been written.
 */
uint64_t kes_uprobes_oldest_ns(struct kes_uprobes *uprobes);

/** Takes the record that kes_uprobes_oldest_ns() has just found. The tracker must have read up to its time.
 */
int kes_uprobes_take(struct kes_uprobes *uprobes, struct kes_error *err);
