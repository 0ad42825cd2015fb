/* How long did the named slices take: between markers, of queued work, and on the plugins' tracks? */
#include "analysis/tally.h"

static void on_close(void *state, const struct kes_slice *slice)
{
	struct kes_tallies *tallies = state;
	const struct kes_timeline *timeline = tallies->analysis.timeline;
	if (slice->kind == KES_SLICE_CALL || slice->kind == KES_SLICE_INITCALL ||
	    !(slice->is_whole || slice->is_unfinished) ||
	    !kes_timeline_wants(timeline, slice->cpu, slice->pid, slice->to))
		return;
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const bool is_work = slice->kind == KES_SLICE_WORK;
	const struct kes_str name =
		is_work ? kes_str_of(tree->functions.at[kes_stack_outer_function(tree, slice->location)].name)
			: slice->name;
	static const char *const kinds[] = { [KES_SLICE_MARKER] = "marker",
					     [KES_SLICE_WORK] = "workqueue",
					     [KES_SLICE_ASYNC] = "async marker" };
	struct kes_str track = slice->track.size ? slice->track : kes_str_of(kinds[slice->kind]);
	KES_AUTO(buf) struct kes_buf marked = { 0 };
	if (slice->is_unfinished) {
		kes_buf_printf(&marked, "%.*s, unfinished", KES_STR_ARG(track));
		track = kes_buf_str(&marked);
	}
	kes_tallies_time(tallies, is_work ? "workqueue_execute_start" : "print", name, track,
			 kes_moment_of_task(slice->pid, slice->from, slice->duration_ns), slice->duration_ns);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	if (record->type == KES_RECORD_SLICE)
		kes_tallies_time(state, NULL, record->item.text, record->item.track,
				 kes_moment_of_task(record->pid, record->time - record->item.duration_ns,
						    record->item.duration_ns),
				 record->item.duration_ns);
}

static const struct kes_column columns[] = KES_TALLY_COLUMNS("name", "track");

const struct kes_analysis_type kes_analysis_slices = {
	.layouts = { { "slices", "Slices", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct kes_tallies),
	.observer = { .on_record = on_record, .on_close = on_close },
	.finish = kes_tallies_add_rows,
	.free = kes_tallies_free,
};
