/* Joins a heap's sites by their lines, and finds each line's growth. The table and the weights both come from
 * this. */
#pragma once

#include "timeline/timeline.h"

struct kes_heap_row {
	uint32_t stack;  // of its heaviest site
	bool is_mapping, is_remainder;
	struct kes_heap_figures figures;
	double growth_bytes_per_second;  // as far as it is proven
	double rise_bytes_per_second;    // of its live bytes. It is more if it may replace older blocks
	double rise_fit;                 // of such a rise; see kes_rise_fit()
};

/** All zeros is an empty one. */
struct kes_heap_rows {
	KES_VEC(struct kes_heap_row) all;
	KES_VEC(double) site_growths;  // for each of the heap's sites, its part of its row's growth
};

/** False when memory is out. @out is to be freed then too. */
bool kes_heap_rows_of(const struct kes_stack_tree *tree, const struct kes_heap_usage *heap,
		      struct kes_heap_rows *out);

/**
 * Proven growth first; then rises that may be growth, by how they fit the process's own;
 * then by the bytes that are live, that were at the peak, and that were allocated.
 */
int kes_heap_rows_compare(const struct kes_heap_row *a, const struct kes_heap_row *b);

void kes_auto_heap_rows(struct kes_heap_rows *rows);
