/*
 * What the last boot has left, moved into the daemon's state folder. A buffer's pages can be read only once
 * in a boot, and arming overwrites them. From that folder they can be recovered any number of times.
 */
#pragma once

#include "ftrace/resets/persistent_buffers.h"
#include "ftrace/resets/pstore.h"

/** The claim of the session that keeps its ring where it survives. */
#define KES_PERSIST_CLAIM "persist"

/* The folder's files. Each CPU's pages are in "cpuN", and pstore's records in "record-HASH". */
#define KES_SAVED_INFO "last_boot_info"
#define KES_SAVED_SIZE "buffer_size_kb"
#define KES_SAVED_LAYOUT "header_page"
#define KES_SAVED_NOTES "notes"
#define KES_SAVED_CPU "cpu"
#define KES_SAVED_RECORD "record-"

/** Returns a descriptor of the folder, which the caller owns. It claims the folder for this source. */
int kes_saved_boot_open(const struct kes_setup *setup, struct kes_error *err);

/** Lets other sources use the folder again. */
void kes_saved_boot_unclaim(const struct kes_setup *setup);

/**
 * Moves into @folder what the buffers hold of the last boot, and copies @records. After a failure nothing
 * is lost, and another call goes on. Returns 1 if it took any page.
 */
int kes_saved_boot_fill(int folder, const struct kes_persistent_buffers *buffers,
			const struct kes_pstore_records *records, struct kes_error *err);

/** Removes from pstore the records that have a dump of ftrace's buffer, if @folder has a copy. Returns how
 * many. */
size_t kes_saved_boot_remove_dumps(int folder, const struct kes_pstore_records *records);

/** If @folder has the pages of the kernel's copies, clears the buffers themselves, which still have them. */
int kes_saved_boot_clear_buffers(const struct kes_setup *setup, int folder,
				 const struct kes_persistent_buffers *buffers, struct kes_error *err);

/** Removes all that @folder has of the last boot. */
void kes_saved_boot_discard(int folder);
