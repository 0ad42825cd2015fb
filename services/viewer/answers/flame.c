#include "viewer/answers/flame.h"

#include "analysis/flame.h"
#include "render/export/weights.h"
#include "viewer/answers/weights.h"
#include "viewer/index/frames.h"

void kes_page_function_json(struct kes_json *json, const struct kes_stack_function *function)
{
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "name", function->name);
	kes_json_text(json, "module", function->module);
	kes_json_text(json, "origin", kes_origin_word(function->origin));
	kes_json_end_object(json);
}

/* Adds those that the frames have, and gives each one's number on the page. The root's is 0. */
static void add_functions(const struct kes_stack_tree *tree, const struct kes_flame *flame, uint32_t *numbers,
			  struct kes_json *json)
{
	kes_json_begin_array(json, "functions");
	kes_page_function_json(json, &(struct kes_stack_function){ "all", "", KES_ORIGIN_NOTE, false });
	uint32_t count = 1;
	for (size_t i = 1; i < flame->frames.count; i++) {
		const uint32_t function = flame->frames.at[i].function;
		if (numbers[function])
			continue;
		numbers[function] = count++;
		kes_page_function_json(json, &tree->functions.at[function]);
	}
	kes_json_end_array(json);
}

int kes_page_flame_json(const struct kes_profile *profile, enum kes_weight weight, struct kes_json *json,
			const char *key, struct kes_error *err)
{
	const struct kes_stack_tree *tree = kes_profile_stacks(profile);
	KES_AUTO(flame) struct kes_flame flame = { 0 };
	KES_TRY(kes_flame_build(profile, weight, &flame, err));
	KES_AUTO(free) uint32_t *numbers = calloc(tree->functions.count + 1, sizeof(*numbers));
	if (!numbers)
		return kes_fail_memory(err);
	kes_json_begin_object(json, key);
	kes_page_weight_json(weight, kes_profile_total(profile, weight), json, "weight");
	add_functions(tree, &flame, numbers, json);
	kes_json_begin_array(json, "parent");
	for (size_t i = 0; i < flame.frames.count; i++)
		kes_json_unsigned(json, NULL, flame.frames.at[i].parent);
	kes_json_end_array(json);
	kes_json_begin_array(json, "function");
	for (size_t i = 0; i < flame.frames.count; i++)
		kes_json_unsigned(json, NULL, i ? numbers[flame.frames.at[i].function] : 0);
	kes_json_end_array(json);
	kes_json_begin_array(json, "self");
	for (size_t i = 0; i < flame.frames.count; i++)
		kes_json_unsigned(json, NULL, flame.frames.at[i].self);
	kes_json_end_array(json);
	kes_json_end_object(json);
	return 0;
}

int kes_question_profile(const struct kes_question *question, struct kes_readings *readings,
			 enum kes_weight *weight, struct kes_error *err)
{
	KES_TRY(kes_page_weight_read(question->query, weight, err));
	KES_TRY(kes_readings_summarize(readings, question->file, question->from, question->to, 0, err));
	if (*weight == KES_WEIGHT_COUNT)
		*weight = kes_usual_weight(readings->summary.profile);
	if (*weight == KES_WEIGHT_COUNT)
		*weight = KES_WEIGHT_SAMPLES;
	return 0;
}

int kes_answer_flame(const struct kes_question *question, struct kes_readings *readings,
		     struct kes_json *json, struct kes_error *err)
{
	enum kes_weight weight;
	KES_TRY(kes_question_profile(question, readings, &weight, err));
	return kes_page_flame_json(readings->summary.profile, weight, json, NULL, err);
}
