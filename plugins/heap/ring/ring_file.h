/* Sets up the rings that hooks write into, and tells their writers when the worker has gone. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include "base/error.h"
#include "heap/hook/protocol.h"

/** What all of a worker's rings share. It must not move, and only one thread may use it. */
struct kes_ring_files {
	struct robust_list_head held;  // has the kernel mark each ring when this thread dies
	int wakeups;                   // an eventfd, which is readable when some ring is filling
	struct kes_hook_order order;
	uint32_t stack_bytes, data_shift, block_count;
};

struct kes_ring_sizes {
	uint32_t interval_bytes, stack_kb, buffer_kb;
};

/** Checks the sizes, as the user's config has them. It is to be closed after a failure too. */
int kes_ring_files_open(struct kes_ring_files *files, struct kes_ring_sizes sizes, int32_t clock,
			struct kes_error *err);
void kes_ring_files_close(struct kes_ring_files *files);

struct kes_ring_file {
	struct kes_ring_files *files;
	uint32_t token;
	int fd;
	size_t backed_blocks;
	void *reserved;            // the addresses within which the rest is mapped
	struct robust_list *link;  // in a private page just before the file, out of the writers' reach
	struct kes_hook_control *control;  // at the file's start
	struct kes_hook_ring *ring;
	const uint8_t *data;
	struct kes_hook_free *frees;
	pthread_t waker;
	bool is_closing;
};

/** A token that is not 0, and most likely no other ring's. */
uint32_t kes_ring_new_token(void);

/**
 * Makes an empty ring in the file @fd, whose slots have the blocks 1, 2 and so on. @out must not move. It
 * does not take the descriptor.
 */
int kes_ring_file_open(struct kes_ring_files *files, int fd, uint32_t token, struct kes_ring_file *out,
		       struct kes_error *err);

/**
 * Makes the file long enough for the frees of so many blocks. It grows only as needed, because a process that
 * locks its memory gets every page of it. False if there cannot be that many.
 */
bool kes_ring_file_reserve_blocks(struct kes_ring_file *file, size_t count);

/** Wakes the writers that wait for room. */
void kes_ring_file_wake_writers(const struct kes_ring_file *file);

/** Each writer goes dormant at its next sample. The ring's memory is given back at once. */
void kes_ring_file_close(struct kes_ring_file *file);
