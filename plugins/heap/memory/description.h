/* Tells the watch on memory what the source knows of a followed process. */
#pragma once

#include "heap/followed.h"

/** The room for the ranges. All zeros is a new one. */
struct kes_memory_description {
	KES_VEC(struct kes_memory_range) ranges;
};

/** Fills the zeroed *@out, whose ranges last until the next call. False when memory is out. */
bool kes_memory_describe_process(struct kes_memory_description *room,
				 const struct kes_followed_process *process, struct kes_memory_process *out);
