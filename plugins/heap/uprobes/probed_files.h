/*
 * The files that have been searched for an allocator, and the trace events of those that have one.
 *
 * An event places no probe until perf opens it for a task, and then only in that task's process. perf's own
 * kind of uprobe needs no tracefs, but cannot be inherited: it reads its path again from the memory of each
 * task that forks, and would make that fork fail.
 */
#pragma once

#include "common/tracefs.h"
#include "heap/uprobes/allocator.h"
#include "unwind/code_files.h"

/**
 * From @values_offset on, each of its records has five values of 64 bits: the program counter, the stack
 * pointer, and three arguments. At a return, the first of those is the result.
 */
struct kes_allocator_event {
	uint32_t id;
	enum kes_site_role role;
	uint32_t values_offset;
};

struct kes_probed_file {
	struct kes_file_version version;
	uint64_t device;
	struct kes_allocator allocator;
	KES_VEC(struct kes_allocator_event) events;
	struct kes_error *refusal;  // why its allocator cannot be probed; or null
};

/** Start from { .source, .arch, .tracefs.fd = -1 }. */
struct kes_probed_files {
	const struct kes_setup *source;
	const struct kes_arch *arch;
	struct kes_tracefs tracefs;
	bool shares_events;  // among the sites of a role, so that a thread needs fewer descriptors
	uint32_t defined;    // numbers the events
	KES_VEC(struct kes_probed_file *) all;
	KES_VEC(struct kes_allocator_event) events;  // of them all
};

/** Opens tracefs, unless it is open. Fails if the kernel has no uprobes. */
int kes_probed_files_open(struct kes_probed_files *files, struct kes_error *err);

/**
 * Sets *@out to the one record of that file, with its events defined; or to null if it has no allocator. The
 * session's undo steps remove the events.
 */
int kes_probed_files_get(struct kes_probed_files *files, const struct kes_file_origin *origin,
			 const struct kes_probed_file **out, struct kes_error *err);

/** Null if no event has that @id. */
const struct kes_allocator_event *kes_probed_files_event(const struct kes_probed_files *files, uint32_t id);

void kes_probed_files_free(struct kes_probed_files *files);
