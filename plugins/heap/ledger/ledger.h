/*
 * The live blocks and the totals of each heap, by site. A site is a stack that allocates. The ledger sends
 * each site once, and then only its figures, so the link carries what has changed and not each call.
 */
#pragma once

#include "heap/ledger/types.h"

/** @tracker unwinds for it, and must outlive it. Null when memory is out. */
struct kes_ledger *kes_ledger_new(struct kes_tracker *tracker);

/** Every block must have been released. */
void kes_ledger_free(struct kes_ledger *ledger);

/** Starts an empty heap. Null when memory is out. */
struct kes_heap *kes_ledger_open_heap(struct kes_ledger *ledger, struct kes_heap_origin origin);

/**
 * Unwinds the call's stack, and counts its block. The tracker must have read its records up to the call's
 * time, and no further.
 */
int kes_ledger_allocate(struct kes_ledger *ledger, struct kes_heap *heap, const struct kes_heap_call *call,
			struct kes_heap_block *out, struct kes_error *err);

/** Counts the block as freed. If its heap has been closed, this only lets go of it. */
void kes_ledger_release(struct kes_heap_block *block);

/** Counts so many bytes of a mapping, fewer than it has, as freed. */
void kes_ledger_shrink(struct kes_heap_block *block, uint64_t bytes);

/** Moves so many bytes of a mapping, fewer than it has, to a new block. */
struct kes_heap_block kes_ledger_split(struct kes_heap_block *block, uint64_t bytes);

/** Whether the block's heap has been closed. */
bool kes_heap_block_is_orphan(const struct kes_heap_block *block);

/** Notes calls that were lost, and the bytes that they allocated, as far as those are known. */
void kes_heap_note_loss(struct kes_heap *heap, uint64_t calls, uint64_t bytes);

struct kes_heap_totals kes_heap_totals(const struct kes_heap *heap);

/** The live blocks of KES_MEMORY_LARGE_BLOCK bytes or more, in no order. Some of these ranges are empty, and
 * stand for none. */
const struct kes_memory_range *kes_heap_large_blocks(const struct kes_heap *heap, size_t *count);

enum kes_heap_end {
	KES_HEAP_EXITED,
	KES_HEAP_REPLACED,  // by an exec, which frees every block
	KES_HEAP_LEFT,      // the recording of it ends, and the process goes on
};

/** Sends the heap's last figures. The caller must not use @heap again, but still releases its blocks. */
int kes_ledger_close_heap(struct kes_ledger *ledger, struct kes_heap *heap, enum kes_heap_end end,
			  uint64_t time_ns, struct kes_error *err);

/** Sends what has changed in every heap, as of @time_ns. */
int kes_ledger_send(struct kes_ledger *ledger, uint64_t time_ns, struct kes_error *err);

/** No later packet of the ledger has a time before @time_ns, so that can be the source's watermark. */
void kes_ledger_pass_time(struct kes_ledger *ledger, uint64_t time_ns);
