/* Reads folded stacks: a line for each, "outer;inner WEIGHT". They have no times, and so give no records. */
#pragma once

#include "capture/facts.h"
#include "capture/filter.h"
#include "input/lines.h"

#define KES_FOLDED_KIND "folded"

static inline bool kes_facts_are_of_folded(const struct kes_facts *facts)
{
	return kes_str_is(kes_str_of(facts->file_kind), KES_FOLDED_KIND);
}

/** Whether the first line of the plain file @fd that has any content is such a line. */
bool kes_folded_recognise(int fd);

/** Fails if @filter is set. */
int kes_folded_check_filter(const struct kes_filter *filter, struct kes_error *err);

struct kes_folded {
	struct kes_lines lines;
	struct kes_str rest;  // of the batch
	uint64_t number;      // of the last line, from 1
	uint64_t total;       // of the weights so far
	bool has_rounded;     // a weight that has a fraction
};

struct kes_folded_line {
	struct kes_str frames;  // with ";" between them
	uint64_t weight;
};

/** Reads @fd, which stays the caller's, from its start. */
int kes_folded_open(struct kes_folded *folded, int fd, struct kes_error *err);

/** Returns 1 and the next stack, which is valid until the next call; or 0 at the end. A line that is none
 * fails. */
int kes_folded_next(struct kes_folded *folded, struct kes_folded_line *out, struct kes_error *err);

static inline void kes_auto_folded(struct kes_folded *folded)
{
	kes_auto_lines(&folded->lines);
}
