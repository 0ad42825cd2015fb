#include "render/export/weights.h"

#include <inttypes.h>

#include "analysis/caveats.h"
#include "capture/text/folded.h"
#include "render/words.h"

const struct kes_weight_words kes_weight_words[KES_WEIGHT_COUNT] = {
	[KES_WEIGHT_SAMPLES] = { "samples", "CPU samples", "sample", "--cpu", false },
	[KES_WEIGHT_GRAPH] = { "graph", "function_graph time", NULL, "--graph FUNCTION", false },
	[KES_WEIGHT_STACKS] = { "stacks", "event stacks", "event", "-e EVENT --stack", false },
	[KES_WEIGHT_OFF_CPU] = { "off-cpu", "blocked time", NULL, "--off-cpu", false },
	[KES_WEIGHT_IO] = { "io", "time in calls on files", NULL, "--io", false },
	[KES_WEIGHT_LIVE] = { "live", "live heap", "byte", "--heap", true },
	[KES_WEIGHT_ALLOCATED] = { "allocated", "allocated memory", "byte", "--heap", true },
	[KES_WEIGHT_PEAK] = { "peak", "heap at its peak", "byte", "--heap", true },
	[KES_WEIGHT_GROWTH] = { "growth", "steady growth of the heap", "byte/s", "--heap", true },
	[KES_WEIGHT_BLOCKS] = { "blocks", "live blocks", "block", "--heap", false },
	[KES_WEIGHT_ALLOCATIONS] = { "allocations", "allocations", "allocation", "--heap", false },
	[KES_WEIGHT_FAULTS] = { "faults", "page faults", "fault", "--faults", false },
	[KES_WEIGHT_WAKERS] = { "wakers", "blocked time by waker", NULL, "--off-cpu", false },
	[KES_WEIGHT_LOCKS] = { "locks", "waiting for locks", NULL, "--off-cpu", false },
	[KES_WEIGHT_HOLDERS] = { "holders", "waiting for locks by holder", NULL, "--off-cpu", false },
};

void kes_add_weight(struct kes_buf *out, enum kes_weight weight, uint64_t amount)
{
	if (weight == KES_WEIGHT_GROWTH)
		kes_add_byte_rate(out, (double)amount);
	else if (kes_weight_words[weight].is_size)
		kes_add_size(out, amount);
	else if (kes_weight_words[weight].unit)
		kes_buf_printf(out, "%" PRIu64 " %s%s", amount, kes_weight_words[weight].unit,
			       amount == 1 ? "" : "s");
	else
		kes_add_duration(out, amount);
}

static void describe(enum kes_weight weight, uint64_t total, struct kes_buf *out)
{
	const char *title = kes_weight_words[weight].title;
	if (kes_weight_words[weight].unit && !kes_weight_words[weight].is_size) {
		kes_buf_printf(out, "%" PRIu64 " %.*s", total, (int)strlen(title) - (total == 1), title);
		return;
	}
	kes_add_weight(out, weight, total);
	kes_buf_printf(out, " of %s", title);
}

static int refuse(const struct kes_export *job, struct kes_error *err)
{
	const struct kes_weight_words *words = &kes_weight_words[job->weight % KES_WEIGHT_COUNT];
	const bool has_heaps = kes_timeline_findings(job->timeline)->heaps.count;
	if (has_heaps && kes_weight_is_of_heap(job->weight))
		return kes_fail(err, -ENODATA,
				"it has heaps, but no %s; `kestrace summary` shows their other figures",
				words->title);
	if (!has_heaps && kes_weight_is_of_heap(job->weight) &&
	    kes_timeline_totals(job->timeline)->first_touches)
		return kes_fail(err, -ENODATA,
				"it has no allocations, only the page faults of processes without the hook; "
				"use --weight faults");
	return kes_fail(err, -ENODATA, "it has no %s%s. To get some: kestrace record TARGET %s%s",
			job->weight == KES_WEIGHT_COUNT     ? "samples, function_graph calls or stacks"
			: job->weight == KES_WEIGHT_OFF_CPU ? "stacks of blocked tasks"
							    : words->title,
			kes_filter_is_set(job->filter) ? " that pass these filters" : "", words->flags,
			job->weight == KES_WEIGHT_COUNT ? " (or --graph FUNCTION, or --off-cpu)" : "");
}

/* They do not say what their weights are, so --weight does. */
static int read_folded(struct kes_export *job, struct kes_error *err)
{
	KES_TRY(kes_folded_check_filter(job->filter, err));
	job->weight = job->weight == KES_WEIGHT_COUNT ? KES_WEIGHT_SAMPLES : job->weight;
	KES_TRY(kes_profile_read_folded(job->capture, job->weight, &job->profile, err));
	describe(job->weight, kes_profile_total(job->profile, job->weight), &job->contents);
	return 0;
}

int kes_export_read_profile(struct kes_export *job, struct kes_error *err)
{
	if (kes_facts_are_of_folded(kes_capture_facts(job->capture)))
		return read_folded(job, err);
	KES_TRY(kes_export_open_timeline(job, (struct kes_timeline_options){ .wants_stacks = true }, err));
	KES_TRY(kes_timeline_run(job->timeline, err));
	KES_TRY(kes_profile_check(job->profile, err));
	if (job->weight == KES_WEIGHT_COUNT)
		job->weight = kes_usual_weight(job->profile);
	if (job->weight == KES_WEIGHT_COUNT || !kes_profile_total(job->profile, job->weight))
		return refuse(job, err);
	describe(job->weight, kes_profile_total(job->profile, job->weight), &job->contents);
	if (job->weight == KES_WEIGHT_FAULTS && kes_timeline_totals(job->timeline)->first_touches)
		kes_buf_add_text(&job->contents, ", as first touches");
	if (kes_weight_is_of_heap(job->weight) || job->weight == KES_WEIGHT_FAULTS)
		kes_caveats_of_heaps(job->timeline, &job->notes);
	if (job->weight == KES_WEIGHT_GROWTH && kes_timeline_findings(job->timeline)->heaps.joined_late)
		kes_notes_add(&job->notes, "a rise that may only take the place of older heap is left out; "
					   "`kestrace summary` shows it as possible growth");
	if (job->weight == KES_WEIGHT_SAMPLES)
		kes_caveats_of_samples(job->timeline, job->profile, &job->notes);
	else if (job->weight != KES_WEIGHT_GRAPH)
		kes_caveats_of_user_stacks(job->timeline, &job->notes);
	if (job->weight == KES_WEIGHT_OFF_CPU || job->weight >= KES_WEIGHT_WAKERS)
		kes_caveats_of_schedule(job->timeline, &job->notes);
	return 0;
}
