#include "render/steps.h"

#include "base/escape.h"
#include "render/stack_line.h"
#include "render/table_json.h"
#include "render/words.h"
#include "timeline/own_line.h"

void kes_add_command(struct kes_buf *out, struct kes_history *history, const struct kes_step *step)
{
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	kes_scratch_file_text(kes_history_file(history), step->arguments, &arguments);
	out->failed |= arguments.failed;
	if (!arguments.size) {
		kes_add_task(out, kes_history_timeline(history),
			     (struct kes_task_ref){ step->task.pid, KES_NO_PRIORITY, step->task.time });
		return;
	}
	kes_add_arguments(out, kes_buf_str(&arguments));
	kes_buf_printf(out, " (%u)", step->task.pid);
}

void kes_add_own_name(struct kes_buf *out, struct kes_history *history, const struct kes_step *step)
{
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	kes_scratch_file_text(kes_history_file(history), step->arguments, &arguments);
	out->failed |= arguments.failed;
	if (!arguments.size || strstr(kes_buf_text(&arguments), step->name))
		return;
	kes_buf_add_text(out, " as ");
	kes_escape_terminal(out, kes_str_of(step->name));
}

void kes_add_starters(struct kes_buf *out, struct kes_history *history, const struct kes_step *step)
{
	KES_AUTO(buf) struct kes_buf starters = { 0 };
	kes_scratch_file_text(kes_history_file(history), step->starters, &starters);
	out->failed |= starters.failed;
	// The last is as a rule init, or the script that starts them all.
	struct kes_str rest = kes_buf_str(&starters);
	for (bool is_first = true; rest.size; is_first = false) {
		const struct kes_str program = kes_str_cut(&rest, 0);
		if (!is_first && !rest.size)
			break;
		kes_buf_add_text(out, " from ");
		kes_add_arguments(out, program);
	}
}

static void add_part(struct kes_buf *out, size_t start, const char *words)
{
	kes_buf_printf(out, "%s%s", out->size > start ? ", " : "", words);
}

void kes_add_step_detail(struct kes_buf *out, const struct kes_timeline *timeline,
			 const struct kes_step *step)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const size_t start = out->size;
	const bool is_asleep = kes_step_names_waker(step);
	if (step->stack && is_asleep) {
		kes_buf_add_text(out, "in ");
		kes_add_stack(out, tree, step->stack);
	} else if (step->stack && step->state == KES_STEP_RUNNING) {
		kes_buf_add_text(out, "at ");
		kes_add_own_line(out, tree, step->stack);
	}
	if (step->interrupt || (step->has_other && step->other.pid)) {
		add_part(out, start,
			 is_asleep                             ? "woken by "
			 : step->state == KES_STEP_INTERRUPTED ? "by "
							       : "behind ");
		kes_add_waker(out, timeline, kes_str_of(step->interrupt), step->other);
	}
	if (step->faults) {
		add_part(out, start, "with ");
		kes_buf_printf(out, "%u page fault%s", step->faults, step->faults > 1 ? "s" : "");
	}
}

void kes_command_members(struct kes_json *json, struct kes_history *history, const struct kes_step *step)
{
	KES_AUTO(buf) struct kes_buf arguments = { 0 };
	kes_scratch_file_text(kes_history_file(history), step->arguments, &arguments);
	json->out->failed |= arguments.failed;
	kes_task_members(json, kes_history_timeline(history), step->task);
	kes_arguments_json(json, "argv", kes_buf_str(&arguments));
}

void kes_step_members(struct kes_json *json, struct kes_history *history, const struct kes_step *step)
{
	const struct kes_timeline *timeline = kes_history_timeline(history);
	kes_json_text(json, "state", kes_step_state_name(step->state));
	kes_json_text(json, "cause", kes_cause_name(step->cause));
	kes_command_members(json, history, step);
	if (step->initcall)
		kes_json_text(json, "initcall", step->initcall);
	if (step->starters) {
		KES_AUTO(buf) struct kes_buf starters = { 0 };
		kes_scratch_file_text(kes_history_file(history), step->starters, &starters);
		json->out->failed |= starters.failed;
		kes_arguments_json(json, "started_by", kes_buf_str(&starters));
	}
	if (step->interrupt || step->has_other) {
		kes_json_begin_object(json, kes_step_names_waker(step) ? "woken_by" : "behind");
		if (step->interrupt)
			kes_json_text(json, "interrupt", step->interrupt);
		else
			kes_task_members(json, timeline, step->other);
		kes_json_end_object(json);
	}
	if (step->stack && step->state == KES_STEP_BLOCKED)
		kes_json_str(json, "in", kes_sleep_cause_of(kes_timeline_stacks(timeline), step->stack));
	if (step->faults)
		kes_json_unsigned(json, "faults", step->faults);
	kes_stack_members(json, "stack", timeline, step->stack);
}
