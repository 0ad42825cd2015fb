/* A span's flame graph, for the page. */
#pragma once

#include "viewer/question.h"

/** Adds a Flame. */
int kes_page_flame_json(const struct kes_profile *profile, enum kes_weight weight, struct kes_json *json,
			const char *key, struct kes_error *err);

/** Has the span read, and gives the weight that the question names; or else the span's usual one. */
int kes_question_profile(const struct kes_question *question, struct kes_readings *readings,
			 enum kes_weight *weight, struct kes_error *err);

kes_answer_fn kes_answer_flame;

/** Adds one of a Flame's functions to an open array. */
void kes_page_function_json(struct kes_json *json, const struct kes_stack_function *function);
