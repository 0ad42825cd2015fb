/* Sorts a process's resident pages by what their mappings are for. */
#pragma once

#include "heap/memory/thread_stacks.h"

enum kes_region_use {
	KES_REGION_ALLOCATOR,  // anonymous memory that has no other known use
	KES_REGION_LARGE_BLOCKS,
	KES_REGION_STACKS,
	KES_REGION_OTHER_ANONYMOUS,
	KES_REGION_FILES,
	KES_REGION_SHARED,
	KES_REGION_HOOK,
	KES_REGION_USES,
};

struct kes_regions {
	uint64_t resident_bytes[KES_REGION_USES];
	uint64_t large_block_bytes;  // the whole pages of those blocks, resident or not
	uint64_t swap_bytes;
	bool has_only_totals;  // there is no smaps, so all anonymous memory counts as the allocator's
};

/** The devices of the file systems whose files are shared memory. All zeros is an empty list. */
struct kes_tmpfs_devices {
	KES_VEC(uint64_t) numbers;
};

/** Adds those of a text of /proc/PID/mountinfo. False when memory is out. */
bool kes_tmpfs_devices_parse(struct kes_str mountinfo, struct kes_tmpfs_devices *out);

struct kes_regions_job {
	int folder;  // /proc/PID
	uint32_t pid;
	const struct kes_memory_process *process;
	const struct kes_tmpfs_devices *tmpfs;
	struct kes_thread_stacks *stacks;  // is updated
};

/** Returns 0 or a negative errno. A process that exits meanwhile may give a part of its mappings. */
int kes_regions_read(const struct kes_regions_job *job, struct kes_regions *out);
