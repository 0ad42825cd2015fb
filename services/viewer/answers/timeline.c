#include "viewer/answers/timeline.h"

int kes_answer_tracks(const struct kes_question *question,
		      struct kes_readings *readings __attribute__((unused)), struct kes_json *json,
		      struct kes_error *err)
{
	return kes_index_tracks_json(question->index, json, NULL, err);
}

int kes_answer_items(const struct kes_question *question,
		     struct kes_readings *readings __attribute__((unused)), struct kes_json *json,
		     struct kes_error *err)
{
	KES_AUTO(query_ids) struct kes_query_ids tracks = { 0 };
	KES_TRY(kes_query_ids(question->query, "tracks", &tracks, err));
	struct kes_index_window window = { .from = KES_MAX(question->from, question->origin) -
						   question->origin,
					   .to = question->to - question->origin,
					   .tracks = tracks.at,
					   .track_count = tracks.count };
	KES_TRY(kes_query_number(question->query, "step", &window.step_ns, err));
	return kes_index_items_json(question->index, &window, json, NULL, err);
}

int kes_answer_stacks(const struct kes_question *question,
		      struct kes_readings *readings __attribute__((unused)), struct kes_json *json,
		      struct kes_error *err)
{
	KES_AUTO(query_ids) struct kes_query_ids ids = { 0 };
	KES_TRY(kes_query_ids(question->query, "ids", &ids, err));
	return kes_index_stacks_json(question->index, ids.at, ids.count, json, NULL, err);
}
