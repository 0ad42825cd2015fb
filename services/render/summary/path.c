#include "render/summary/path.h"

#include <inttypes.h>

#include "render/steps.h"
#include "render/summary/page.h"
#include "render/table_json.h"
#include "render/table_text.h"
#include "render/words.h"

enum {
	// A stretch or a cause of one that takes less than one part in so many is left off the screen.
	STRETCH_ONE_IN = 200,
	CAUSE_ONE_IN = 10,
};

/* The thread whose path it is, as it was at its end. */
static struct kes_step subject_of(const struct kes_critical_path *path)
{
	const struct kes_piece last = kes_piece_read(kes_history_file(path->history), path->query.link);
	return (struct kes_step){ .task = { path->query.pid, last.priority, last.to },
				  .arguments =
					  path->query.arguments ? path->query.arguments : last.arguments };
}

static void add_causes(const struct kes_stretch *stretch, struct kes_buf *out)
{
	const uint64_t all_ns = stretch->to - stretch->from;
	struct kes_stretch rest = *stretch;
	for (const char *joint = ": ";; joint = ", ") {
		enum kes_cause largest = 0;
		for (enum kes_cause cause = 0; cause < KES_CAUSE_COUNT; cause++)
			largest = rest.ns_by_cause[cause] > rest.ns_by_cause[largest] ? cause : largest;
		if (rest.ns_by_cause[largest] <= all_ns / CAUSE_ONE_IN)
			return;
		kes_buf_printf(out, "%s%s %.0f%%", joint, kes_cause_name(largest),
			       100 * (double)rest.ns_by_cause[largest] / (double)all_ns);
		rest.ns_by_cause[largest] = 0;
	}
}

static void add_stretches(const struct kes_critical_path *path, struct kes_buf *out)
{
	const uint64_t all_ns = path->query.to - path->query.from;
	KES_AUTO(buf) struct kes_buf lines = { 0 };
	size_t shown = 0;
	for (size_t i = 0; i < path->stretches.count; i++) {
		const struct kes_stretch *stretch = &path->stretches.at[i];
		const uint64_t ns = stretch->to - stretch->from;
		const double percent = 100 * (double)ns / (double)all_ns;
		if (ns < all_ns / STRETCH_ONE_IN)
			continue;
		shown++;
		kes_buf_printf(&lines, "  %8s  %8s %5.1f%% ",
			       kes_duration_words(stretch->from - path->query.from).text,
			       kes_duration_words(ns).text, percent);
		kes_add_bar(&lines, percent);
		kes_buf_add_text(&lines, "  ");
		if (stretch->last.initcall)
			kes_buf_printf(&lines, "initcall %s, in ", stretch->last.initcall);
		kes_add_command(&lines, path->history, &stretch->last);
		if (path->query.is_of_boot)
			kes_add_own_name(&lines, path->history, &stretch->last);
		kes_add_starters(&lines, path->history, &stretch->last);
		add_causes(stretch, &lines);
		kes_buf_add_char(&lines, '\n');
	}
	out->failed |= lines.failed;
	if (!shown || path->stretch_count == 1)
		return;
	kes_buf_add_text(out, "\nWhom it goes through, in order");
	if (shown < path->stretch_count)
		kes_buf_printf(out, " (the longest %zu of %" PRIu64 " turns)", shown, path->stretch_count);
	kes_buf_printf(out, "\n  %8s  %8s %6s %*s  command\n", "after", "time", "share", KES_BAR_WIDTH, "");
	kes_buf_add_str(out, kes_buf_str(&lines));
}

void kes_critical_path_add_text(const struct kes_critical_path *path, struct kes_buf *out)
{
	const struct kes_step subject = subject_of(path);
	const uint64_t all_ns = path->query.to - path->query.from;
	kes_buf_add_text(out, path->query.is_of_boot ? "\nThe critical path of the boot, up to "
						     : "\nThe critical path of ");
	kes_add_command(out, path->history, &subject);
	kes_buf_printf(out, ": %s from ", kes_duration_words(all_ns).text);
	kes_add_moment(out, path->query.from);
	kes_buf_printf(out, ", in %" PRIu64 " step%s\n", path->step_count, path->step_count == 1 ? "" : "s");
	if (path->ns_by_state[KES_STEP_UNKNOWN])
		kes_buf_printf(out, "%s of it is not known\n",
			       kes_duration_words(path->ns_by_state[KES_STEP_UNKNOWN]).text);
	kes_table_add_text(path->totals, kes_history_timeline(path->history), out);
	add_stretches(path, out);
}

int kes_path_summary_write_text(struct kes_path_summary *summary, struct kes_output *output,
				struct kes_error *err)
{
	kes_summary_begin_text(summary->timeline, &output->text);
	kes_critical_path_add_text(&summary->path, &output->text);
	kes_table_add_text(summary->log_lines, summary->timeline, &output->text);
	kes_buf_add_char(&output->text, '\n');
	kes_summary_end_text(summary->timeline, &summary->notes, &output->text);
	KES_TRY(kes_history_check(summary->history, err));
	return kes_output_flush(output, err);
}

int kes_path_summary_write_json(struct kes_path_summary *summary, struct kes_output *output,
				struct kes_error *err)
{
	struct kes_critical_path *path = &summary->path;
	struct kes_json json = { .out = &output->text };
	struct kes_step step = subject_of(path);
	kes_json_begin_object(&json, NULL);
	kes_command_members(&json, summary->history, &step);
	kes_json_unsigned(&json, "from_ns", path->query.from);
	kes_json_unsigned(&json, "ns", path->query.to - path->query.from);
	kes_json_bool(&json, "stays_on_wakers", path->query.stays_on_wakers);
	KES_TRY(kes_table_json(path->totals, summary->timeline, &json, output, err));
	KES_TRY(kes_table_json(summary->log_lines, summary->timeline, &json, output, err));
	kes_json_begin_array(&json, "steps");
	for (uint64_t i = 0; i < path->step_count; i++) {
		KES_TRY(kes_critical_path_step(path, i, &step, err));
		kes_json_begin_object(&json, NULL);
		kes_json_unsigned(&json, "from_ns", step.from);
		kes_json_unsigned(&json, "ns", step.to - step.from);
		kes_step_members(&json, summary->history, &step);
		kes_json_end_object(&json);
		KES_TRY(kes_output_spill(output, err));
	}
	kes_json_end_array(&json);
	kes_summary_end_json(summary->timeline, &summary->notes, &json);
	KES_TRY(kes_history_check(summary->history, err));
	return kes_output_flush(output, err);
}
