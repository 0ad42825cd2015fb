/*
 * A profile's stacks by function, for one weight: each inlined call is a frame of its own, and the addresses
 * within a function are merged.
 */
#pragma once

#include "analysis/profile.h"

struct kes_flame_frame {
	uint32_t parent, function, depth;
	uint64_t self, total;
};

/** Each frame is followed by those that it calls, in order of name. The first is the root. */
struct kes_flame {
	KES_VEC(struct kes_flame_frame) frames;
	uint32_t deepest;
};

int kes_flame_build(const struct kes_profile *profile, enum kes_weight weight, struct kes_flame *out,
		    struct kes_error *err);

/** Makes one of frames that have no totals yet, and each come after their parent. It drops those without
 * weight. */
int kes_flame_sort(struct kes_flame *loose, const struct kes_stack_function *functions, struct kes_flame *out,
		   struct kes_error *err);

static inline void kes_auto_flame(struct kes_flame *flame)
{
	KES_VEC_FREE(&flame->frames);
}
