/* One request of the page's, about one capture. web/api.d.ts has the requests and their answers. */
#pragma once

#include "render/json.h"
#include "viewer/index/index.h"
#include "viewer/query.h"
#include "viewer/readings.h"

struct kes_viewed_sides;

struct kes_question {
	const struct kes_viewed_sides *sides;  // null unless there are two to compare
	const char *query;
	const struct kes_viewed_file *file;
	struct kes_index *index;
	uint64_t origin;    // from which the page counts its times, on the records' clock
	uint64_t from, to;  // on the records' clock; all that are shown, if the query has none
};

/** Writes one JSON value. @readings are those of the worker that runs it, or null if none does. */
typedef int kes_answer_fn(const struct kes_question *question, struct kes_readings *readings,
			  struct kes_json *json, struct kes_error *err);

/** A time as the page counts it. */
static inline void kes_json_page_time(struct kes_json *json, const char *key, uint64_t origin, uint64_t time)
{
	kes_json_signed(json, key, (int64_t)(time - origin));
}
