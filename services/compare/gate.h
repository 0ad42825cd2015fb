/* `diff --fail-over`: which changes are over a limit. */
#pragma once

#include "compare/comparison.h"
#include "compare/selector.h"

struct kes_gate {
	const char *text;
	struct kes_selector selector;
	double percent;
};

/** Reads "5%" or "TABLE[.COLUMN][:ROW]=5%". @text must outlive @out. */
int kes_gate_parse(const char *text, struct kes_gate *out, struct kes_error *err);

/**
 * Marks the changes that are significant and have grown by more than the gate allows. Unless it names a
 * column, it judges the times and bytes of which more is worse. It fails if there is nothing that it could
 * judge, lest that pass for ever.
 */
int kes_gate_apply(const struct kes_gate *gate, struct kes_comparison *comparison, struct kes_error *err);

size_t kes_count_over_limit(const struct kes_comparison *comparison);
