#include "analysis/memory/kernel_sites.h"

#include <inttypes.h>

static bool is_wrapper(const char *function)
{
	static const char *const starts[] = {
		"kmalloc",         "kzalloc",       "kcalloc",          "krealloc",          "kvmalloc",
		"kvzalloc",        "kvcalloc",      "kvrealloc",        "kmemdup",           "kvmemdup",
		"kstrdup",         "kstrndup",      "kasprintf",        "kvasprintf",        "memdup_",
		"vmemdup_",        "strndup_user",  "kmem_cache_alloc", "kmem_cache_zalloc", "mempool_alloc",
		"mempool_kmalloc", "sock_kmalloc",  "devres_alloc",     "alloc_dr",          "alloc_skb",
		"build_skb",       "dev_alloc_skb", "netdev_alloc_skb", "napi_alloc_skb",    "skb_clone",
	};
	struct kes_str name = kes_str_of(function + strspn(function, "_"));
	kes_str_eat(&name, "devm_");
	kes_str_eat(&name, "do_");
	for (size_t i = 0; i < KES_COUNT(starts); i++)
		if (kes_str_starts(name, starts[i]))
			return true;
	return false;
}

bool kes_kernel_site_is_wrapper(const struct kes_stack_tree *tree, uint32_t node)
{
	return is_wrapper(kes_stack_function_at(tree, node)->name);
}

uint32_t kes_kernel_site_in(const struct kes_stack_tree *tree, uint32_t stack, uint32_t location)
{
	while (stack && tree->nodes.at[stack].location != location)
		stack = tree->nodes.at[stack].parent;
	while (stack && kes_kernel_site_is_wrapper(tree, stack) &&
	       kes_stack_function_at(tree, tree->nodes.at[stack].parent)->origin == KES_ORIGIN_KERNEL)
		stack = tree->nodes.at[stack].parent;
	return stack;
}

void kes_kernel_site_add_text(struct kes_buf *out, const struct kes_timeline *timeline, uint32_t node)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const struct kes_stack_location *location = &tree->locations.at[tree->nodes.at[node].location];
	const struct kes_stack_line *line = &tree->lines.at[location->first_line];
	for (uint32_t i = 1; i < location->line_count && is_wrapper(tree->functions.at[line->function].name);
	     i++)
		line++;
	const struct kes_stack_function *function = kes_stack_function_at(tree, node);
	const char *slash = strrchr(line->file, '/');
	struct kes_place place;
	if (line->line)
		kes_buf_printf(out, "%s:%u in %s", slash ? slash + 1 : line->file, line->line,
			       tree->functions.at[line->function].name);
	else if (!function->is_unnamed &&
		 kes_stack_location_place(kes_reader_capture(kes_timeline_reader(timeline)), tree, node,
					  &place))
		kes_buf_printf(out, "%s+0x%" PRIx64, function->name, place.symbol.offset);
	else
		kes_buf_printf(out, "0x%" PRIx64, location->seen.address);
	if (function->module[0])
		kes_buf_printf(out, " [%s]", function->module);
}
