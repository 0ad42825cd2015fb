#include "views/report.h"

int kes_report_gather(struct kes_report *report, struct kes_error *err)
{
	struct kes_event event;
	int result;
	while ((result = kes_trace_next(report->trace, &event, err)) > 0) {
		if (report->filter && !kes_event_filter_shows(report->filter, report->trace, &event))
			continue;
		report->shown += event.kind != NULL;
		if (report->json)
			kes_report_add_json(report, &event);
		else
			kes_report_add_text(report, &event);
		KES_TRY(kes_buf_check(&report->text, err));
		if (report->output->text.size >= KES_OUTPUT_BATCH)
			return 1;
	}
	return result;
}

int kes_report_events(struct kes_report *report, struct kes_error *err)
{
	for (int more = 1; more;) {
		KES_TRY(more = kes_report_gather(report, err));
		KES_TRY(kes_output_flush(report->output, err));
	}
	return 0;
}

void kes_auto_report(struct kes_report *report)
{
	kes_buf_free(&report->text);
	kes_buf_free(&report->scratch);
	kes_map_free(&report->folded);
}
