/* api/comparison: what `kestrace diff` finds, with the differential flame graph. */
#pragma once

#include "viewer/question.h"
#include "viewer/shown_capture.h"

struct kes_viewed_sides {
	const char *names[2];                       // the old side's first
	struct kes_shown_capture *const *captures;  // likewise
	size_t old_count, count;
};

kes_answer_fn kes_answer_comparison;
