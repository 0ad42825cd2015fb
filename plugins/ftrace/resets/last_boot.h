/* Reads the folder of saved_boot.h, and works out what it tells of the last boot's end. */
#pragma once

#include "ftrace/resets/notes.h"
#include "ftrace/resets/panic_log.h"

struct kes_saved_cpu {
	uint32_t cpu;
	bool has_wrapped;  // its earlier events were overwritten
};

/** Start from { .folder }, which it borrows. */
struct kes_last_boot {
	int folder;
	struct kes_boot_notes notes;
	const Kestrace__LastBoot *noted;  // the first note; null without notes

	// Of the persistent buffer. With no CPUs, the events are in the log's dump.
	struct kes_buf info, header_page;
	struct kes_page_layout layout;
	uint32_t size_kb;
	KES_VEC(struct kes_saved_cpu) cpus;
	uint64_t whole_since_ns, last_event_ns;
	uint8_t seen_ids[(UINT16_MAX + 1) / 8];

	struct kes_buf record;  // of pstore; empty if none is of that boot
	uint64_t record_time_s;
	struct kes_panic_log log;
};

/** -ENODATA if the folder has no events. */
int kes_last_boot_read(struct kes_last_boot *boot, struct kes_error *err);
void kes_last_boot_free(struct kes_last_boot *boot);

static inline bool kes_last_boot_has_event(const struct kes_last_boot *boot, uint32_t id)
{
	return id <= UINT16_MAX && boot->seen_ids[id / 8] >> (id % 8) & 1;
}

/** @bytes is the whole page, which may be changed. A page that is malformed has no records. */
typedef int (*kes_saved_page_callback)(void *context, uint8_t *bytes, struct kes_page page,
				       struct kes_error *err);

/** Calls @callback for each of a CPU's pages, in order. */
int kes_last_boot_walk(const struct kes_last_boot *boot, uint32_t cpu, kes_saved_page_callback callback,
		       void *context, struct kes_error *err);
