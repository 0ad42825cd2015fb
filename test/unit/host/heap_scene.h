/* A made-up process with a heap, and the rows of its summary. */
#pragma once

#include <cjson/cJSON.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "support/heap.h"
#include "support/summarized.h"

#define START (10 * KES_NS_PER_S)

enum {
	PID = 7,
	SITE_SPACING = 0x100,
};

struct scene {
	struct kes_test_recording recording;
	struct kes_test_heap heap;
	struct kes_capture *capture;
	struct kes_buf text;
	cJSON *summary;
};

static inline void kes_auto_scene(struct scene *scene)
{
	kes_auto_test_recording(&scene->recording);
	kes_auto_capture(&scene->capture);
	kes_buf_free(&scene->text);
	cJSON_Delete(scene->summary);
}

/** Site N has one frame, in code without names, at N times the spacing. */
static inline void add_site(struct scene *scene, uint32_t number, uint32_t flags)
{
	kes_test_heap_site(&scene->recording,
			   (struct kes_test_stack){ .time = START,
						    .pid = PID,
						    .value = number,
						    .flags = flags,
						    .frames = &(uint64_t){ (uint64_t)number * SITE_SPACING },
						    .depth = 1 });
}

static inline void begin_scene(struct scene *scene, uint32_t sites)
{
	scene->recording.started_ns = START;
	scene->recording.has_exact_names = true;
	kes_test_recording_begin(&scene->recording);
	kes_test_name(&scene->recording, PID, 0, "app");
	Kestrace__AddressSpace__Mapping code = KESTRACE__ADDRESS_SPACE__MAPPING__INIT;
	KES_SET(&code, size, (uint64_t)KES_TEST_SITES * SITE_SPACING);
	Kestrace__AddressSpace space = KESTRACE__ADDRESS_SPACE__INIT;
	KES_SET(&space, id, 1);
	KES_SET(&space, process, 1);
	space.mappings = (Kestrace__AddressSpace__Mapping *[]){ &code };
	space.n_mappings = 1;
	kes_test_state(&scene->recording, KES_PACKET(ADDRESS_SPACE, address_space, &space));
	for (uint32_t i = 1; i <= sites; i++)
		add_site(scene, i, 0);
	scene->heap = (struct kes_test_heap){
		.recording = &scene->recording, .number = 1, .pid = PID, .since_ns = START
	};
}

static inline void end_scene(struct scene *scene, uint64_t time)
{
	struct kes_error err;
	scene->recording.end_ns = time;
	kes_test_recording_end(&scene->recording);
	assert_ok(kes_test_open(kes_buf_str(&scene->recording.capture.bytes), &scene->capture, &err));
}

/** Returns the summary's text, or with @as_json its JSON, which is then parsed too. @filter may be null. */
static inline const char *summarize(struct scene *scene, const struct kes_filter *filter, bool as_json)
{
	struct kes_error err;
	const struct kes_filter all = KES_FILTER_INIT;
	filter = filter ? filter : &all;
	KES_AUTO(reader) struct kes_reader *reader = NULL;
	assert_ok(kes_timeline_open_reader(scene->capture, filter, KES_READER_OPTIONS_INIT, &reader, &err));
	kes_test_write_summary(
		reader,
		(struct kes_summary_options){ .filter = filter, .top = 10, .keeps_all_rows = as_json }, false,
		&scene->text);
	cJSON_Delete(scene->summary);
	scene->summary = as_json ? cJSON_Parse(kes_buf_text(&scene->text)) : NULL;
	return kes_buf_text(&scene->text);
}

static inline const cJSON *rows_of(const struct scene *scene)
{
	return cJSON_GetObjectItem(scene->summary, "heap");
}

/** 0 for a row that has no frames. */
static inline uint32_t site_of(const cJSON *row)
{
	const cJSON *frame = cJSON_GetArrayItem(cJSON_GetObjectItem(row, "stack"), 0);
	const char *address = cJSON_GetStringValue(cJSON_GetObjectItem(frame, "address"));
	return address ? (uint32_t)(strtoul(address, NULL, 16) / SITE_SPACING) : 0;
}

/** -1 for null. The site must have a row. */
static inline double figure(const struct scene *scene, uint32_t site, const char *key)
{
	const cJSON *row = rows_of(scene)->child;
	while (row && site_of(row) != site)
		row = row->next;
	const cJSON *value = cJSON_GetObjectItem(row, key);
	assert_non_null(value);
	return cJSON_IsNull(value)   ? -1
	       : cJSON_IsBool(value) ? cJSON_IsTrue(value)
				     : cJSON_GetNumberValue(value);
}
