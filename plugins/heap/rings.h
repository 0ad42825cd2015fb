/* Reads the rings of all followed processes together, in order of time. */
#pragma once

#include "heap/followed.h"

/** For the tracker's take_other_records(). */
int kes_rings_read(struct kes_followed *followed, uint64_t until_ns, struct kes_error *err);

/** After the tracker has read: lets the writers go on. */
void kes_rings_pause(const struct kes_followed *followed);

/** For each flush, after the tracker has read. It charges each ring's losses to the heaps that write into it.
 */
void kes_rings_tidy(struct kes_followed *followed);
