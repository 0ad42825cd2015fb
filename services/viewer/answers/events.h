/* The page's list of events and log lines, with the texts of `report`. */
#pragma once

#include "viewer/question.h"

/** Adds an array of all the Events that @filter shows. */
int kes_page_events_json(struct kes_capture *capture, struct kes_reader_options reading,
			 struct kes_filter *filter, uint64_t origin, struct kes_json *json, const char *key,
			 struct kes_error *err);

kes_answer_fn kes_answer_events;
