/* A capture's index, and its answers as parsed JSON. */
#pragma once

#include <cjson/cJSON.h>

#include "support/opened.h"
#include "viewer/index/index.h"

/** Start from KES_TEST_INDEX_INIT. It must not move. */
struct kes_test_index {
	struct kes_filter filter;
	struct kes_capture *capture;
	struct kes_reader *reader;
	struct kes_index *index;
	cJSON *state, *tracks, *items, *stacks;  // as they were when it was last asked
	struct kes_buf text;
};

#define KES_TEST_INDEX_INIT ((struct kes_test_index){ .filter = KES_FILTER_INIT })

/** With no @bytes, it is a live session's. */
static inline void kes_test_index_open(struct kes_test_index *test, struct kes_str bytes)
{
	struct kes_error err;
	assert_ok(bytes.size ? kes_test_open(bytes, &test->capture, &err)
			     : kes_capture_new(&test->capture, &err));
	assert_ok(kes_timeline_open_reader(test->capture, &test->filter, KES_READER_OPTIONS_INIT,
					   &test->reader, &err));
	assert_ok(kes_index_new(test->reader, &test->filter, &test->index, &err));
}

static inline void kes_test_index_take_answer(struct kes_json *json, cJSON **answer)
{
	cJSON_Delete(*answer);
	*answer = cJSON_Parse(kes_buf_text(json->out));
	assert_non_null(*answer);
	json->out->size = 0;
	json->needs_comma = false;
}

/** Asks for everything, with the items merged by @step_ns. */
static inline void kes_test_index_ask(struct kes_test_index *test, uint64_t step_ns)
{
	struct kes_error err;
	struct kes_json json = { .out = &test->text };
	test->text.size = 0;
	kes_json_begin_object(&json, NULL);
	kes_index_state_members(test->index, &json);
	kes_json_end_object(&json);
	kes_test_index_take_answer(&json, &test->state);
	assert_ok(kes_index_tracks_json(test->index, &json, NULL, &err));
	kes_test_index_take_answer(&json, &test->tracks);
	assert_ok(kes_index_items_json(test->index,
				       &(struct kes_index_window){ .to = UINT64_MAX, .step_ns = step_ns },
				       &json, NULL, &err));
	kes_test_index_take_answer(&json, &test->items);
	assert_ok(kes_index_stacks_json(test->index, NULL, 0, &json, NULL, &err));
	kes_test_index_take_answer(&json, &test->stacks);
}

/** Takes the records that there are, and asks for everything. */
static inline void kes_test_index_run(struct kes_test_index *test)
{
	struct kes_error err;
	for (int result = 1; result;)
		assert_ok(result = kes_index_advance(test->index, &err));
	kes_test_index_ask(test, 0);
}

static inline void kes_auto_test_index(struct kes_test_index *test)
{
	kes_auto_index(&test->index);
	kes_auto_reader(&test->reader);
	kes_auto_capture(&test->capture);
	kes_auto_filter(&test->filter);
	cJSON_Delete(test->state);
	cJSON_Delete(test->tracks);
	cJSON_Delete(test->items);
	cJSON_Delete(test->stacks);
	kes_buf_free(&test->text);
}

static inline const cJSON *kes_test_member(const cJSON *object, const char *key)
{
	return cJSON_GetObjectItemCaseSensitive(object, key);
}

/** 0 for anything but a number. */
static inline double kes_test_number(const cJSON *value)
{
	return cJSON_IsNumber(value) ? value->valuedouble : 0;
}

static inline double kes_test_number_of(const cJSON *object, const char *key)
{
	return kes_test_number(kes_test_member(object, key));
}

static inline const char *kes_test_text_of(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(kes_test_member(object, key));
}

/** The first track that has that name, or null. */
static inline const cJSON *kes_test_track(const struct kes_test_index *test, const char *name)
{
	const cJSON *track = kes_test_member(test->tracks, "tracks")->child;
	while (track && strcmp(kes_test_text_of(track, "name"), name) != 0)
		track = track->next;
	return track;
}

/** The lane of @track that follows @lane, or with null its first. Null after the last. */
static inline const cJSON *kes_test_next_lane(const struct kes_test_index *test, const cJSON *track,
					      const cJSON *lane)
{
	lane = !track ? NULL : lane ? lane->next : kes_test_member(test->items, "lanes")->child;
	while (lane && kes_test_number_of(lane, "track") != kes_test_number_of(track, "id"))
		lane = lane->next;
	return lane;
}

static inline int kes_test_lane_size(const cJSON *lane)
{
	return cJSON_GetArraySize(kes_test_member(lane, "from"));
}

static inline double kes_test_cell(const cJSON *lane, const char *column, int row)
{
	return kes_test_number(cJSON_GetArrayItem(kes_test_member(lane, column), row));
}

/** The text that a cell stands for; null if it has none. */
static inline const char *kes_test_name_in(const struct kes_test_index *test, const cJSON *lane,
					   const char *column, int row)
{
	const cJSON *cell = cJSON_GetArrayItem(kes_test_member(lane, column), row);
	return cJSON_IsNumber(cell) ? cJSON_GetStringValue(cJSON_GetArrayItem(
					      kes_test_member(test->items, "names"), cell->valueint))
				    : NULL;
}
