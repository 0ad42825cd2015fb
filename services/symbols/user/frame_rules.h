/* Answers a device's requests for the rules by which it unwinds code that has no tables there. */
#pragma once

#include "cpu.pb-c.h"
#include "symbols/binary.h"

/** An answer has no more rows than this, so that it does not hold up a slow link for long. */
#define KES_RULES_PART_ROWS 8000u

struct kes_file_rules;

/** The rules of each file that was asked for and found. Start from { .search = ... }. */
struct kes_frame_rules {
	struct kes_search *search;
	struct kes_intern build_ids;
	KES_VEC(struct kes_file_rules *) files;  // numbered as @build_ids is
};

/**
 * Appends the packed FrameRules that answer @wanted. They have no rows if no file here has its build-id, or
 * if that adds nothing to the device's own tables. A request for symbols gets those instead. When memory is
 * out, @out has failed.
 */
void kes_frame_rules_answer(struct kes_frame_rules *rules, const Kestrace__FrameRulesWanted *wanted,
			    struct kes_buf *out);

void kes_auto_frame_rules(struct kes_frame_rules *rules);
