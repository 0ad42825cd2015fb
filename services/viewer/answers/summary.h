/* The summary's tables as the page shows them: the texts of `summary`, and each row's moment. */
#pragma once

#include "viewer/question.h"

/** Adds a Table. */
void kes_page_table_json(const struct kes_timeline *timeline, const struct kes_table *table, uint64_t origin,
			 struct kes_json *json, const char *key);

/** Adds a Summary. */
void kes_page_summary_json(const struct kes_summary *summary, uint64_t origin, struct kes_json *json,
			   const char *key);

kes_answer_fn kes_answer_summary;
