#include "analysis/flame.h"

struct sibling {
	uint32_t parent, frame;
	const char *name;
};

static int by_parent_and_name(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;
	const int order =
		a->parent != b->parent ? KES_COMPARE(a->parent, b->parent) : strcmp(a->name, b->name);
	return order ? order : KES_COMPARE(a->frame, b->frame);
}

/* The frames are not yet sorted, but each comes after its parent. */
static bool merge_nodes(const struct kes_profile *profile, enum kes_weight weight, struct kes_flame *out)
{
	const struct kes_stack_tree *tree = kes_profile_stacks(profile);
	KES_AUTO(free) uint32_t *frame_of = calloc(tree->nodes.count, sizeof(*frame_of));
	struct kes_map index = { 0 };
	bool ok = frame_of && KES_VEC_PUSH(&out->frames, (struct kes_flame_frame){ 0 });
	for (uint32_t i = 1; ok && i < tree->nodes.count; i++) {
		const struct kes_stack_node *node = &tree->nodes.at[i];
		const struct kes_stack_location *location = &tree->locations.at[node->location];
		uint32_t at = frame_of[node->parent];
		for (uint32_t line = location->line_count; ok && line--;) {
			const uint32_t function = tree->lines.at[location->first_line + line].function;
			const struct kes_flame_frame new = { at, function, out->frames.at[at].depth + 1, 0,
							     0 };
			const struct kes_flame_frame *frame =
				KES_MAP_ITEM(&index, &out->frames, (uint64_t)at << 32 | function, new);
			ok = frame != NULL;
			at = ok ? (uint32_t)(frame - out->frames.at) : 0;
		}
		frame_of[i] = at;
		out->frames.at[at].self += kes_profile_weight(profile, weight, i);
	}
	kes_map_free(&index);
	return ok;
}

int kes_flame_sort(struct kes_flame *loose, const struct kes_stack_function *functions, struct kes_flame *out,
		   struct kes_error *err)
{
	struct kes_flame_frame *frames = loose->frames.at;
	KES_AUTO(free) struct sibling *siblings = calloc(loose->frames.count, sizeof(*siblings));
	// For each frame: how many descend from it, and its place in the result.
	KES_AUTO(free) uint32_t *descendants = calloc(loose->frames.count, sizeof(*descendants));
	KES_AUTO(free) uint32_t *place = calloc(loose->frames.count, sizeof(*place));
	if (!siblings || !descendants || !place)
		return kes_fail_memory(err);
	size_t count = 0;
	for (uint32_t i = (uint32_t)loose->frames.count - 1; i; i--) {
		const uint32_t parent = frames[i].parent;
		if (!(frames[i].total += frames[i].self))
			continue;
		frames[parent].total += frames[i].total;
		descendants[parent] += descendants[i] + 1;
		siblings[count++] = (struct sibling){ parent, i, functions[frames[i].function].name };
	}
	qsort(siblings, count, sizeof(*siblings), by_parent_and_name);

	if (!KES_VEC_RESERVE(&out->frames, count + 1))
		return kes_fail_memory(err);
	out->frames.count = count + 1;
	out->frames.at[0] = frames[0];
	for (uint32_t i = 0, next = 0; i < count; i++) {
		const struct sibling *sibling = &siblings[i];
		if (!i || sibling->parent != sibling[-1].parent)
			next = place[sibling->parent] + 1;
		place[sibling->frame] = next;
		out->frames.at[next] = frames[sibling->frame];
		out->frames.at[next].parent = place[sibling->parent];
		out->deepest = KES_MAX(out->deepest, frames[sibling->frame].depth);
		next += descendants[sibling->frame] + 1;
	}
	return 0;
}

int kes_flame_build(const struct kes_profile *profile, enum kes_weight weight, struct kes_flame *out,
		    struct kes_error *err)
{
	KES_AUTO(flame) struct kes_flame loose = { 0 };
	return merge_nodes(profile, weight, &loose)
		       ? kes_flame_sort(&loose, kes_profile_stacks(profile)->functions.at, out, err)
		       : kes_fail_memory(err);
}
