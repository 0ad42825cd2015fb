/* The page's list of events and log lines, with the texts of `report`. */
#pragma once

#include "viewer/question.h"

/** Adds an array of all the Events between @from and @to. */
int kes_page_events_json(struct kes_readings *readings, uint64_t from, uint64_t to, uint64_t origin,
			 struct kes_json *json, const char *key, struct kes_error *err);

kes_answer_fn kes_answer_events;
