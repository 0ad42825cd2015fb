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
	uint32_t index;
	struct kes_elf_identity identity;
	enum kes_file_search {
		KES_FILE_UNREAD,
		KES_FILE_READ,
		KES_FILE_ASKED_FOR,  // it has no symbols of its own, and the workstation has yet to answer
		KES_FILE_ANSWERED,   // with @sent_symbols
		KES_FILE_FINAL,
	} search;
	struct kes_defined_symbol *sent_symbols;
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
 * Sets *@out to the one record of that file, or to null if it cannot be opened. It has events if it has an
 * allocator. The session's undo steps remove those.
 */
int kes_probed_files_get(struct kes_probed_files *files, const struct kes_file_origin *origin,
			 const struct kes_probed_file **out, struct kes_error *err);

/**
 * Asks the workstation once for the symbols of a stripped @file, which is at @path. Fails with -EAGAIN while
 * an answer may come, and otherwise says why there is none.
 */
int kes_probed_files_ask(struct kes_probed_files *files, const struct kes_probed_file *file, const char *path,
			 struct kes_error *err);

/** Takes an encoded kestrace.FrameRules, if it is such an answer; and says whether it was. */
bool kes_probed_files_take_answer(struct kes_probed_files *files, struct kes_str packed);

/** Null if no event has that @id. */
const struct kes_allocator_event *kes_probed_files_event(const struct kes_probed_files *files, uint32_t id);

void kes_probed_files_free(struct kes_probed_files *files);
