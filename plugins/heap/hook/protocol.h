/*
 * The memory that the hook shares with the worker. Its layout is the same for 32-bit and 64-bit programs, and
 * only 32-bit words are changed atomically. Neither side trusts a size or a place that it reads there.
 *
 * Each process that has the hook maps one shared, anonymous page: its control page. The worker reaches that
 * through /proc/PID/map_files, makes the file behind it long enough for a ring, and writes a token. At its
 * next allocation the hook maps the ring too. A fork keeps its parent's ring. A command's programs open a
 * ring that the environment names, so that their first allocation counts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KES_HOOK_FILE_NAME "libkestrace-heap.so"

/** Its value is the path of a descriptor of the worker, a blank, and what that link must read. */
#define KES_HOOK_VARIABLE "KESTRACE_HEAP"

#define KES_HOOK_MAGIC UINT64_C(0x706165682e73656b)
#define KES_HOOK_VERSION 1u

enum kes_hook_trouble {
	KES_HOOK_FINE,
	KES_HOOK_BYPASSED,   // the loader finds another malloc first
	KES_HOOK_NO_MEMORY,  // it could not map the ring
};

/** What a process needs to use a ring. */
struct kes_hook_order {
	uint32_t interval_bytes;
	uint32_t file_bytes;  // to be mapped. The file itself grows with the blocks that are offered
	uint32_t worker_pid;
	int32_t clock;
};

#define KES_HOOK_LEVELS 15u

struct kes_hook_control {
	uint32_t token;  // of the ring that the process is to use; 0 while it is dormant
	uint32_t version;
	uint64_t magic;  // it is written last
	struct kes_hook_order order;
	uint32_t own_pid;  // as the process sees it
	uint32_t pid;      // as the worker sees it
	uint32_t image;    // 8 random bits, which tell it from another program that the process runs later
	uint32_t trouble;
	// The memory that the hook takes while it is on: its ring, its filter, this page, and the levels of
	// its table.
	struct {
		uint64_t start, end;
	} own[3 + KES_HOOK_LEVELS];
};

#define KES_HOOK_PID_BITS 22u

/** What a process marks its slots with. */
static inline uint32_t kes_hook_writer_of(const struct kes_hook_control *control)
{
	return control->pid | control->image << KES_HOOK_PID_BITS;
}

static inline uint32_t kes_hook_pid_of(uint32_t writer)
{
	return writer & ((1U << KES_HOOK_PID_BITS) - 1);
}

/* The low two bits of a slot's state. The others hold the slot's number while it is empty, or its writer. */
enum kes_slot_phase {
	KES_SLOT_EMPTY,
	KES_SLOT_CLAIMED,
	KES_SLOT_WRITTEN,
	KES_SLOT_GIVEN_UP,  // by the worker, before any writer had claimed it
};

static inline uint32_t kes_slot_state(enum kes_slot_phase phase, uint32_t owner)
{
	return owner << 2 | phase;
}

enum kes_hook_call {
	KES_CALL_ALLOCATE,
	KES_CALL_UNTRACKED,  // an allocation whose free the hook will not notice
	KES_CALL_MAP,
	KES_CALL_UNMAP,
	KES_CALL_BEGIN_MOVE,  // an unmapping by mremap()
	KES_CALL_END_MOVE,    // its result. It counts if the old range did
};

static inline bool kes_hook_call_has_stack(uint32_t call)
{
	return call != KES_CALL_UNMAP && call != KES_CALL_BEGIN_MOVE;
}

struct kes_hook_slot {
	uint32_t state;
	uint32_t block;  // the number for a sampled block, which the worker provides; 0 if it has run out
	uint64_t time_ns;
	uint64_t address, size, old_address;
	uint32_t data_offset;  // of a kes_hook_frame, and then the stack
	uint32_t stack_bytes;
	uint16_t data_end;  // the head's low half, after this slot was reserved
	uint8_t call;
	// Above 0, the sample was kept only with a chance of its size over (the interval << this), rounded
	// up.
	uint8_t thinning;
	uint8_t word_size, is_cut;
	uint8_t unused[10];
};

/** The thread's state within the hook. */
struct kes_hook_frame {
	uint64_t pc, stack_pointer, frame_registers[2];
	uint64_t caller;  // where the allocating call returns to
};

/** A block's place in the list of frees. Each live block owns one, so a free never lacks room. */
struct kes_hook_free {
	uint32_t next;
	uint32_t before_slot;  // the number of the first slot that was reserved later
};

#define KES_HOOK_SLOTS 2048u
/** The rest is kept for unmappings, which cannot be sampled. */
#define KES_HOOK_SLOTS_WITH_STACKS 1536u
/** Places in the data count in 32768ths of it, and so go round it twice in 16 bits. */
#define KES_HOOK_DATA_UNIT_BITS 15u
#define KES_HOOK_THINNING_MAX 20u

/** It starts this far into its file, past a control page of any size. */
#define KES_HOOK_RING_OFFSET (64u << 10)

/**
 * Any thread of several processes may write, without a lock. One exchange of @head reserves a slot and its
 * data. The writer then claims the slot, so that the worker can tell whether a slow writer is still alive.
 */
struct kes_hook_ring {
	uint32_t token, version;
	// A robust futex: the kernel clears the worker's thread id here when that dies. It is 0 once closed.
	uint32_t worker;
	uint32_t stack_bytes;
	struct kes_hook_order order;
	uint32_t data_shift;  // the data has 1 << this bytes
	uint32_t block_count;
	uint32_t thinning;  // the least that the worker wants
	uint32_t tail_slot, tail_data;
	uint32_t unused[3];

	uint32_t head;  // the low 16 bits of the next slot's number, and below those the place of its data
	uint32_t last_free;
	uint32_t wakeups, is_signalled;  // the first is a futex, on which the worker waits
	uint32_t has_waiters;            // on @tail_slot
	// Since the worker last cleared them: calls that found no room.
	uint32_t lost_calls, lost_kb, lost_unmappings;
	uint32_t unused_too[8];

	struct kes_hook_slot slots[KES_HOOK_SLOTS];
	// The data follows, and then a kes_hook_free for each block.
};

_Static_assert(sizeof(struct kes_hook_ring) == 128 + 64 * KES_HOOK_SLOTS, "it is the same in every ABI");

/** The number of the next slot, given that of one which is not far before it. */
static inline uint32_t kes_hook_head_slot(uint32_t head, uint32_t earlier_slot)
{
	return earlier_slot + (uint16_t)((head >> 16) - earlier_slot);
}
