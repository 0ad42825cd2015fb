/* Gives back the memory that a process needed only to start, or for a burst of work. */
#pragma once

#include "transport/link.h"

/** By this long after its start, a session's process has run all of the code that starts it. */
#define KES_SETTLED_AFTER_MS 700u

/** Threads that start later share the process's heap. glibc cannot trim the end of a thread's own. */
void kes_resident_share_heap(void);

/**
 * A huge page would make 2 MB resident around the few pages of a source's buffers that are in use. Children
 * inherit this, so it is not for a process that starts the user's command.
 */
void kes_resident_refuse_huge_pages(void);

/** Returns the heap's free pages to the system, with the empty buffers of @link. */
void kes_resident_trim_heap(struct kes_link *link);

/**
 * Trims the heap, and unmaps the process's code and constants, so that only what it goes on to use is mapped
 * again. Those pages stay in the kernel's cache, until that needs room. It costs some page faults, so it is
 * only for the end of work that does not recur: the start, and a burst from a source with no DATA.
 */
void kes_resident_shrink(void);

/**
 * Takes the next mapping that is safe to drop from the front of @smaps: a private one of a file, which has
 * never been written. A breakpoint, a relocation or an unpacked program would be lost. False at the end.
 */
bool kes_resident_next_clean(struct kes_str *smaps, uint64_t *start, uint64_t *end);
