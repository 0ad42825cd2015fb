#include "viewer/answers/comparison.h"

#include "render/compare/changes_json.h"
#include "render/compare/values.h"
#include "viewer/answers/flame.h"
#include "viewer/answers/weights.h"

enum {
	CHANGES_MAX = 1000
};

static void add_text(struct kes_json *json, const char *key, struct kes_buf *text)
{
	kes_json_str(json, key, kes_buf_str(text));
	json->out->failed |= text->failed;
	text->size = 0;
}

static void add_changes(const struct kes_changes *changes, struct kes_json *json)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_json_begin_array(json, "changes");
	for (size_t i = 0; i < changes->all.count && i < CHANGES_MAX; i++) {
		const struct kes_change *change = &changes->all.at[i];
		kes_json_begin_object(json, NULL);
		kes_change_members(json, change);
		for (enum kes_side side = 0; side < KES_SIDES; side++) {
			kes_add_figure(&text, change->column->kind, change->means[side], change->is_rate);
			add_text(json, side == KES_OLD ? "old_text" : "new_text", &text);
		}
		kes_add_row_label(&text, change->row);
		add_text(json, "label", &text);
		kes_json_text(json, "table_title", change->table->title);
		kes_json_end_object(json);
	}
	kes_json_end_array(json);
}

static void add_notes(const struct kes_comparison *comparison, struct kes_json *json)
{
	const struct kes_notes *lists[] = { &comparison->problems.damage, &comparison->problems.warnings,
					    &comparison->notes };
	kes_json_begin_array(json, "notes");
	for (size_t i = 0; i < KES_COUNT(lists); i++)
		for (size_t j = 0; j < lists[i]->texts.count; j++)
			kes_json_text(json, NULL, lists[i]->texts.at[j]);
	if (comparison->changes.all.count > CHANGES_MAX) {
		KES_AUTO(buf) struct kes_buf text = { 0 };
		kes_buf_printf(
			&text,
			"the page has the first %d of %zu changes; `kestrace diff --json` has them all",
			CHANGES_MAX, comparison->changes.all.count);
		add_text(json, NULL, &text);
	}
	if (comparison->stack_basis == KES_RATES && comparison->stacks.flame.frames.count)
		kes_json_text(json, NULL, "the flame graph's weights are for each second");
	kes_json_end_array(json);
}

static void add_weight(const struct kes_comparison *comparison, enum kes_weight weight, struct kes_json *json,
		       const char *key)
{
	kes_page_weight_json(weight, (uint64_t)KES_MIN(comparison->weight_totals[weight], 1e19), json, key);
}

/* The page has the unit of samples, so their time is turned back into those of the new side. */
static void add_flame(const struct kes_comparison *comparison, struct kes_json *json)
{
	const struct kes_merged_stacks *stacks = &comparison->stacks;
	const struct kes_flame_frame *frames = stacks->flame.frames.at;
	const size_t count = stacks->flame.frames.count;
	const double unit = stacks->is_time ? (double)stacks->sample_ns[KES_NEW] : 1;
	kes_json_begin_object(json, "flame");
	add_weight(comparison, comparison->weight, json, "weight");
	KES_AUTO(map) struct kes_map numbers = { 0 };  // by name, of which the pool has each once
	kes_json_begin_array(json, "functions");
	for (size_t i = 0, number; i < count; i++) {
		const struct kes_stack_function *function = &stacks->functions.at[frames[i].function];
		if (kes_map_get(&numbers, (uintptr_t)function->name, &number))
			continue;
		json->out->failed |= !kes_map_put(&numbers, (uintptr_t)function->name, numbers.count);
		kes_page_function_json(json, function);
	}
	kes_json_end_array(json);
	kes_json_begin_array(json, "function");
	for (size_t i = 0, number = 0; i < count; i++) {
		kes_map_get(&numbers, (uintptr_t)stacks->functions.at[frames[i].function].name, &number);
		kes_json_unsigned(json, NULL, number);
	}
	kes_json_end_array(json);
	kes_json_begin_array(json, "parent");
	for (size_t i = 0; i < count; i++)
		kes_json_unsigned(json, NULL, frames[i].parent);
	kes_json_end_array(json);
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		kes_json_begin_array(json, side == KES_OLD ? "old_self" : "self");
		for (size_t i = 0; i < count; i++)
			kes_json_percent(json, NULL,
					 stacks->weights.at[frames[i].function].self[side] / unit);
		kes_json_end_array(json);
	}
	kes_json_end_object(json);
}

static void add_comparison(const struct kes_comparison *comparison, struct kes_json *json)
{
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "old", comparison->sides[KES_OLD].path);
	kes_json_text(json, "new", comparison->sides[KES_NEW].path);
	add_changes(&comparison->changes, json);
	add_notes(comparison, json);
	kes_json_begin_array(json, "weights");
	for (enum kes_weight weight = 0; weight < KES_WEIGHT_COUNT; weight++)
		add_weight(comparison, weight, json, NULL);
	kes_json_end_array(json);
	if (comparison->stacks.flame.frames.count)
		add_flame(comparison, json);
	else
		kes_json_null(json, "flame");
	kes_json_end_object(json);
}

static int open_run(const void *context, enum kes_side side, size_t index, struct kes_capture **out,
		    struct kes_error *err)
{
	const struct kes_viewed_sides *sides = context;
	return kes_viewed_file_open(&sides->captures[index + (side == KES_NEW ? sides->old_count : 0)]->file,
				    false, out, err);
}

int kes_answer_comparison(const struct kes_question *question, struct kes_readings *readings,
			  struct kes_json *json, struct kes_error *err)
{
	const struct kes_viewed_sides *sides = question->sides;
	if (!sides)
		return kes_fail(err, -EINVAL, "a comparison needs two sides: kestrace view OLD NEW");
	KES_AUTO(strings) struct kes_strings old_files = { 0 };
	KES_AUTO(strings) struct kes_strings new_files = { 0 };
	for (size_t i = 0; i < sides->count; i++)
		if (!kes_strings_add(i < sides->old_count ? &old_files : &new_files,
				     sides->captures[i]->file.path))
			return kes_fail_memory(err);
	struct kes_comparison_options options = { .names = { sides->names[KES_OLD], sides->names[KES_NEW] },
						  .files = { &old_files, &new_files },
						  .open = open_run,
						  .context = sides,
						  .permille = &readings->permille,
						  .reading.is_stopped = &readings->is_stopped,
						  .wants_stacks = true };
	KES_TRY(kes_page_weight_read(question->query, &options.weight, err));
	options.has_weight = options.weight != KES_WEIGHT_COUNT;
	KES_AUTO(comparison) struct kes_comparison comparison = { 0 };
	const int result = kes_compare(&options, &comparison, err);
	for (size_t i = 0; i < sides->count; i++)
		KES_TRY(kes_viewed_file_check(&sides->captures[i]->file, err));
	KES_TRY(result);
	add_comparison(&comparison, json);
	return 0;
}
