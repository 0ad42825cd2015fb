#include "analysis/function_rows.h"

struct kes_cell kes_function_module_cell(const struct kes_stack_function *function)
{
	const char *slash = strrchr(function->module, '/');
	return function->origin == KES_ORIGIN_KERNEL && !function->module[0]
		       ? kes_text_cell("kernel")
		       : kes_text_cell_unless_empty(slash ? slash + 1 : function->module);
}

void kes_function_rows(struct kes_analysis *analysis, enum kes_weight weight,
		       void (*add)(struct kes_analysis *analysis, size_t function, struct kes_row *row))
{
	const struct kes_stack_tree *tree = kes_profile_stacks(analysis->profile);
	const uint64_t all = kes_profile_total(analysis->profile, weight);
	KES_AUTO(free)
	struct kes_function_weight *weights = kes_profile_by_function(analysis->profile, weight);
	analysis->failed |= !weights;
	for (size_t i = 0; weights && i < tree->functions.count; i++) {
		const struct kes_stack_function *function = &tree->functions.at[i];
		const uint64_t self = weights[i].self, total = weights[i].total;
		if (!total || function->origin < KES_ORIGIN_NOTE)
			continue;
		struct kes_row row = { .rank = self,
				       .cells = { kes_text_cell(function->name),
						  kes_function_module_cell(function), kes_number_cell(self),
						  kes_percent_cell(self, all), kes_number_cell(total),
						  kes_percent_cell(total, all) } };
		add(analysis, i, &row);
	}
}
