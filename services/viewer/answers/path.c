#include "viewer/answers/path.h"

#include <inttypes.h>

#include "analysis/path/critical_path.h"
#include "render/stack_line.h"
#include "render/steps.h"
#include "viewer/answers/summary.h"

enum {
	STEPS_MAX = 20000
};

static void add_step(const struct kes_timeline *timeline, const struct kes_step *step, uint64_t origin,
		     struct kes_buf *text, struct kes_json *json)
{
	kes_json_begin_object(json, NULL);
	kes_json_page_time(json, "from", origin, step->from);
	kes_json_page_time(json, "to", origin, step->to);
	kes_json_text(json, "state", kes_step_state_name(step->state));
	kes_json_text(json, "cause", kes_cause_name(step->cause));
	kes_json_text(json, "comm", step->name ? step->name : "");
	kes_json_unsigned_if(json, "pid", step->task.pid != 0, step->task.pid);
	text->size = 0;
	if (step->stack)
		kes_add_own_line(text, kes_timeline_stacks(timeline), step->stack);
	kes_json_str(json, "line", kes_buf_str(text));
	text->size = 0;
	kes_add_step_detail(text, timeline, step);
	kes_json_str(json, "detail", kes_str_trim(kes_buf_str(text)));
	kes_json_end_object(json);
}

static int add_path(const struct kes_timeline *timeline, struct kes_critical_path *path, uint64_t origin,
		    struct kes_json *json, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_json_begin_object(json, NULL);
	kes_json_begin_array(json, "steps");
	for (uint64_t i = 0; i < path->step_count; i++) {
		struct kes_step step;
		KES_TRY(kes_critical_path_step(path, i, &step, err));
		add_step(timeline, &step, origin, &text, json);
	}
	kes_json_end_array(json);
	kes_page_table_json(timeline, path->totals, origin, json, "totals");
	struct kes_notes notes = { 0 };
	kes_critical_path_add_notes(path, &notes);
	kes_json_texts(json, "notes", &notes.texts);
	kes_strings_free(&notes.texts);
	kes_json_end_object(json);
	return kes_buf_check(&text, err);
}

int kes_answer_path(const struct kes_question *question, struct kes_readings *readings, struct kes_json *json,
		    struct kes_error *err)
{
	uint64_t pid = 0;
	KES_TRY(kes_query_number(question->query, "pid", &pid, err));
	KES_TRY(kes_readings_follow_threads(readings, question->file, err));
	const struct kes_thread_past *thread =
		pid > UINT32_MAX ? NULL
				 : kes_thread_pasts_find(&readings->pasts, (uint32_t)pid, question->from,
							 question->to);
	if (!thread)
		return kes_fail(err, -ESRCH, "thread %" PRIu64 " neither ran nor waited then", pid);
	const struct kes_path_query query =
		kes_path_query_of(readings->past_timeline, thread, question->from, question->to);
	KES_AUTO(critical_path) struct kes_critical_path path = { 0 };
	KES_TRY(kes_critical_path_find(readings->history, &query,
				       (struct kes_critical_path_options){ .top = 1, .keeps_steps = true },
				       &path, err));
	if (path.step_count > STEPS_MAX)
		return kes_fail(err, -E2BIG,
				"its path has %" PRIu64 " steps, and the page shows up to %d; `kestrace path "
				"--task %" PRIu64 "` with --from and --to sums them up",
				path.step_count, STEPS_MAX, pid);
	return add_path(readings->past_timeline, &path, question->origin, json, err);
}
