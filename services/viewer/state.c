#include "viewer/state.h"

#include "input/input.h"

static void add_capture(const struct kes_shown_capture *shown, struct kes_json *json)
{
	kes_json_begin_object(json, NULL);
	kes_json_text(json, "name", basename(kes_input_name(shown->file.path)));
	kes_index_state_members(shown->index, json);
	kes_placement_members(&shown->placement, json);
	kes_json_end_object(json);
}

static void add_live(const struct kes_live_state *live, struct kes_json *json)
{
	if (!live) {
		kes_json_null(json, "live");
		return;
	}
	kes_json_begin_object(json, "live");
	kes_json_text(json, "phase", live->phase);
	kes_json_text(json, "message", live->message);
	kes_json_text(json, "file", live->file);
	kes_json_end_object(json);
}

int kes_state_json(struct kes_shown_capture *const *captures, size_t count, const struct kes_live_state *live,
		   bool has_comparison, struct kes_json *json, const char *key, struct kes_error *err)
{
	kes_json_begin_object(json, key);
	kes_json_begin_array(json, "captures");
	for (size_t i = 0; i < count; i++)
		add_capture(captures[i], json);
	kes_json_end_array(json);
	add_live(live, json);
	kes_json_bool(json, "has_comparison", has_comparison);
	kes_json_end_object(json);
	return kes_buf_check(json->out, err);
}
