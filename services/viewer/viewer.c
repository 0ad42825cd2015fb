#include "viewer/viewer.h"

#include <inttypes.h>

#include "viewer/answers/comparison.h"
#include "viewer/answers/events.h"
#include "viewer/answers/flame.h"
#include "viewer/answers/path.h"
#include "viewer/answers/source.h"
#include "viewer/answers/summary.h"
#include "viewer/answers/timeline.h"
#include "viewer/shown_capture.h"
#include "viewer/state.h"
#include "viewer/worker.h"

/* Questions that share a worker share what it has read, and wait for each other. */
enum worker {
	WORKER_TABLES,
	WORKER_PATH,
	WORKER_EVENTS,
	WORKER_COMPARISON,
	WORKER_COUNT,
	NO_WORKER = WORKER_COUNT,
};

static const struct route {
	const char *name;
	enum worker worker;
	kes_answer_fn *answer;
} routes[] = {
	{ "tracks", NO_WORKER, kes_answer_tracks },
	{ "items", NO_WORKER, kes_answer_items },
	{ "stacks", NO_WORKER, kes_answer_stacks },
	{ "summary", WORKER_TABLES, kes_answer_summary },
	{ "flame", WORKER_TABLES, kes_answer_flame },
	{ "source", WORKER_TABLES, kes_answer_source },
	{ "path", WORKER_PATH, kes_answer_path },
	{ "events", WORKER_EVENTS, kes_answer_events },
	{ "comparison", WORKER_COMPARISON, kes_answer_comparison },
};

struct kes_viewer {
	const struct kes_debug_files *debug;
	KES_VEC(struct kes_shown_capture *) captures;
	struct kes_worker *workers[WORKER_COUNT];
	struct kes_viewed_sides sides;
	pthread_mutex_t live_lock;
	struct kes_live_state live;
};

int kes_viewer_new(const struct kes_debug_files *debug, struct kes_viewer **out, struct kes_error *err)
{
	KES_AUTO(viewer) struct kes_viewer *viewer = malloc(sizeof(*viewer));
	if (!viewer)
		return kes_fail_memory(err);
	*viewer = (struct kes_viewer){ .debug = debug, .live_lock = PTHREAD_MUTEX_INITIALIZER };
	for (size_t i = 0; i < WORKER_COUNT; i++)
		KES_TRY(kes_worker_start(&viewer->workers[i], err));
	*out = KES_TAKE(viewer);
	return 0;
}

void kes_viewer_free(struct kes_viewer *viewer)
{
	for (size_t i = 0; i < WORKER_COUNT && viewer->workers[i]; i++)
		kes_worker_free(viewer->workers[i]);
	for (size_t i = 0; i < viewer->captures.count; i++) {
		kes_shown_capture_close(viewer->captures.at[i]);
		free(viewer->captures.at[i]);
	}
	KES_VEC_FREE(&viewer->captures);
	free(viewer);
}

/* Null when memory is out. */
static struct kes_shown_capture *add_capture(struct kes_viewer *viewer, const char *path)
{
	KES_AUTO(free) struct kes_shown_capture *shown = malloc(sizeof(*shown));
	if (!shown || !KES_VEC_PUSH(&viewer->captures, shown))
		return NULL;
	*shown = (struct kes_shown_capture){
		.file = { .path = path, .debug = viewer->debug, .filter = KES_FILTER_INIT, .fd = -1 }
	};
	return KES_TAKE(shown);
}

int kes_viewer_add_files(struct kes_viewer *viewer, const struct kes_strings *paths, uint64_t from,
			 uint64_t to, struct kes_error *err)
{
	KES_AUTO(free) struct kes_placed_capture *placed = calloc(paths->count, sizeof(*placed));
	for (size_t i = 0; i < paths->count; i++) {
		struct kes_shown_capture *shown = add_capture(viewer, paths->at[i]);
		if (!shown || !placed)
			return kes_fail_memory(err);
		shown->file.filter.from = from;
		shown->file.filter.to = to;
		KES_TRY(kes_shown_capture_open(shown, err));
		placed[i] = (struct kes_placed_capture){ kes_capture_facts(shown->capture),
							 kes_index_origin(shown->index),
							 kes_index_end(shown->index), &shown->placement };
	}
	KES_TRY(kes_place_captures(placed, paths->count, err));
	for (size_t i = 0; i < viewer->captures.count; i++)
		KES_TRY(kes_shown_capture_start(viewer->captures.at[i], err));
	return 0;
}

void kes_viewer_set_sides(struct kes_viewer *viewer, const char *old_name, const char *new_name,
			  size_t old_count)
{
	viewer->sides = (struct kes_viewed_sides){
		{ old_name, new_name }, viewer->captures.at, old_count, viewer->captures.count
	};
}

int kes_viewer_add_session(struct kes_viewer *viewer, const char *path, struct kes_index *index,
			   struct kes_error *err)
{
	struct kes_shown_capture *shown = add_capture(viewer, path);
	if (!shown)
		return kes_fail_memory(err);
	shown->index = index;
	KES_TRY(kes_viewed_file_follow(&shown->file, err));
	viewer->live = (struct kes_live_state){ .phase = "starting", .file = path };
	return 0;
}

void kes_viewer_set_live(struct kes_viewer *viewer, const char *phase, const char *message, bool has_ended)
{
	struct kes_viewed_file *file = &viewer->captures.at[0]->file;
	if (has_ended && file->is_growing)
		kes_viewed_file_settle(file);
	pthread_mutex_lock(&viewer->live_lock);
	viewer->live.phase = phase;
	kes_str_copy(viewer->live.message, sizeof(viewer->live.message), kes_str_of(message));
	pthread_mutex_unlock(&viewer->live_lock);
}

static int answer_state(struct kes_viewer *viewer, struct kes_buf *out, struct kes_error *err)
{
	pthread_mutex_lock(&viewer->live_lock);
	const struct kes_live_state live = viewer->live;
	pthread_mutex_unlock(&viewer->live_lock);
	return kes_state_json(viewer->captures.at, viewer->captures.count, live.phase ? &live : NULL,
			      viewer->sides.old_count, &(struct kes_json){ .out = out }, NULL, err);
}

static int read_question(const struct kes_viewer *viewer, const char *query, struct kes_question *out,
			 struct kes_error *err)
{
	uint64_t number = 0, from = UINT64_MAX, to = UINT64_MAX;
	KES_TRY(kes_query_number(query, "capture", &number, err));
	KES_TRY(kes_query_number(query, "from", &from, err));
	KES_TRY(kes_query_number(query, "to", &to, err));
	if (number >= viewer->captures.count)
		return kes_fail(err, -EINVAL, "there is no capture %" PRIu64, number);
	const struct kes_shown_capture *shown = viewer->captures.at[number];
	const uint64_t origin = kes_index_origin(shown->index);
	const struct kes_filter *shown_times = &shown->file.filter;
	*out = (struct kes_question){ .query = query,
				      .sides = viewer->sides.old_count ? &viewer->sides : NULL,
				      .file = &shown->file,
				      .index = shown->index,
				      .origin = origin,
				      .from = from == UINT64_MAX ? shown_times->from : origin + from,
				      .to = to == UINT64_MAX ? shown_times->to : origin + to };
	if (from != UINT64_MAX && from > to)
		return kes_fail(err, -EINVAL, "\"from\" is after \"to\"");
	out->to = KES_MIN(out->to, shown_times->to);
	// One past the end is where the list of earlier events starts from.
	out->from = KES_MIN(out->from, KES_MAX(out->to, out->to + 1));
	return 0;
}

int kes_viewer_answer(struct kes_viewer *viewer, const char *name, const char *query, struct kes_buf *out,
		      struct kes_error *err)
{
	if (strcmp(name, "state") == 0)
		return answer_state(viewer, out, err);
	for (const struct route *route = routes; route < routes + KES_COUNT(routes); route++) {
		if (strcmp(name, route->name) != 0)
			continue;
		struct kes_question question;
		KES_TRY(read_question(viewer, query, &question, err));
		return route->worker == NO_WORKER
			       ? route->answer(&question, NULL, &(struct kes_json){ .out = out }, err)
			       : kes_worker_ask(viewer->workers[route->worker], route->answer, &question, out,
						err);
	}
	return kes_fail(err, -ENOSYS, "there is no such request");
}
