#include "render/export/rows/capture_row.h"

#include "render/session_facts.h"
#include "render/summary/page.h"

void kes_capture_row_measures(const struct kes_summary *summary, struct kes_json *json)
{
	const struct kes_facts *facts = kes_timeline_facts(summary->timeline);
	const struct kes_totals *totals = kes_timeline_totals(summary->timeline);
	if (!facts->lacks_times && !facts->clock_counts_ticks)
		kes_json_unsigned(json, "duration_ns", totals->duration_ns);
	// A session whose tasks slept throughout has no samples, and its time counts all the same.
	if ((facts->session || kes_timeline_has_samples(summary->timeline)) &&
	    kes_coverage_sample_ns(kes_timeline_coverage(summary->timeline)))
		kes_json_unsigned(json, "sampled_ns", totals->duration_ns);
	kes_json_unsigned(json, "events", totals->events);
	kes_json_unsigned(json, "samples", totals->samples);
	kes_json_unsigned(json, "lost_events", totals->lost);
	kes_json_unsigned(json, "lost_samples", totals->lost_samples);
}

void kes_capture_row_cells(const struct kes_summary *summary, const char *path, struct kes_json *json)
{
	const struct kes_facts *facts = kes_timeline_facts(summary->timeline);
	const Kestrace__Device *device = kes_facts_device(facts);
	const Kestrace__SessionBegin__Clocks *clocks = facts->session ? facts->session->clocks : NULL;
	const struct kes_date started = clocks ? kes_date_of(clocks->realtime_ns) : (struct kes_date){ "" };
	kes_json_text(json, "file", path);
	kes_json_text(json, "hostname", device ? device->hostname : NULL);
	kes_json_text(json, "kernel", device ? device->kernel_release : NULL);
	kes_json_text(json, "machine", device ? device->machine : NULL);
	kes_json_text(json, "started", started.text[0] ? started.text : NULL);
	kes_json_bool(json, "filtered", kes_filter_is_set(kes_timeline_filter(summary->timeline)));
	kes_json_bool(json, "complete",
		      !kes_reader_problems(kes_timeline_reader(summary->timeline))->damage.count);
	kes_summary_first_members(summary->timeline, json);
	kes_summary_last_members(summary->timeline, &summary->notes, json);
}
