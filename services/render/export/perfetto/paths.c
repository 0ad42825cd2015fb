#include "render/export/perfetto/paths.h"

#include "analysis/deadlines.h"
#include "analysis/path/critical_path.h"
#include "render/export/perfetto/tracks.h"
#include "render/steps.h"
#include "render/words.h"

bool kes_perfetto_paths_are_possible(const struct kes_capture *capture)
{
	const struct kes_kinds *kinds = kes_capture_kinds(capture);
	bool has_timers = false, has_switches = false;
	for (size_t i = 0; i < kinds->all.count; i++) {
		const struct kes_format *format = kinds->all.at[i]->format;
		has_timers |= format && kes_format_is(format, "timer", "hrtimer_start");
		has_switches |= format && kes_format_is(format, "sched", "sched_switch");
	}
	const struct kes_facts *facts = kes_capture_facts(capture);
	return has_switches && (has_timers || facts->command.pid || kes_facts_have_boot(facts));
}

int kes_perfetto_paths_observe(struct kes_perfetto_paths *paths, struct kes_export *job,
			       struct kes_error *err)
{
	KES_TRY(kes_history_new(job->timeline, &paths->history, err));
	paths->any_task = KES_FILTER_INIT;
	paths->command = (struct kes_subject_thread){ .history = paths->history, .filter = &paths->any_task };
	paths->threads = (struct kes_followed_threads){ .history = paths->history,
							.window = job->filter,
							.awaits_timers = true };
	kes_subject_thread_watch(&paths->command);
	paths->boot = (struct kes_boot_end){ .history = paths->history };
	if (kes_facts_have_boot(kes_timeline_facts(job->timeline)))
		KES_TRY(kes_boot_end_observe(&paths->boot, job->timeline, err));
	return kes_followed_threads_observe(&paths->threads, job->timeline, err);
}

static int write_path(struct kes_perfetto_paths *paths, struct kes_path_query query,
		      struct kes_perfetto *writer, struct kes_output *output, struct kes_error *err)
{
	KES_AUTO(critical_path) struct kes_critical_path path = { 0 };
	KES_AUTO(buf) struct kes_buf name = { 0 }, command = { 0 }, detail = { 0 };
	KES_TRY(kes_critical_path_find(paths->history, &query,
				       (struct kes_critical_path_options){ .keeps_steps = true }, &path,
				       err));
	for (uint64_t i = 0; i < path.step_count; i++) {
		struct kes_step step;
		KES_TRY(kes_critical_path_step(&path, i, &step, err));
		name.size = command.size = detail.size = 0;
		kes_buf_printf(&name, "%s: %s", step.initcall ? step.initcall : step.name,
			       kes_cause_name(step.cause));
		kes_add_command(&command, paths->history, &step);
		kes_add_step_detail(&detail, writer->timeline, &step);
		kes_perfetto_add_thread_slice(
			writer,
			&(struct kes_thread_slice){
				.track = "Critical path",
				.is_of_all_threads = true,
				.from = step.from,
				.to = step.to,
				.name = kes_buf_str(&name),
				.stack = step.stack,
				.notes = { { "state", kes_str_of(kes_step_state_name(step.state)) },
					   { "command", kes_buf_str(&command) },
					   { detail.size ? "detail" : NULL, kes_buf_str(&detail) } } });
		KES_TRY(kes_output_spill(output, err));
	}
	return name.failed || command.failed || detail.failed ? kes_fail_memory(err) : 0;
}

static void add_cycle(struct kes_perfetto *writer, uint32_t pid, const struct kes_cycle *cycle,
		      uint64_t period_ns)
{
	const struct kes_words lateness = kes_duration_words(cycle->lateness_ns),
			       run_time = kes_duration_words(cycle->running_ns),
			       period = kes_duration_words(period_ns);
	kes_perfetto_add_thread_slice(
		writer,
		&(struct kes_thread_slice){
			.track = "Deadlines",
			.pid = pid,
			.from = cycle->from,
			.to = cycle->to,
			.name = kes_str_of(cycle->to - cycle->from > period_ns ? "overrun" : "cycle"),
			.notes = { { cycle->has_lateness ? "lateness" : NULL, kes_str_of(lateness.text) },
				   { "run time", kes_str_of(run_time.text) },
				   { "period", kes_str_of(period.text) } } });
}

/* Perfetto takes the events of one moment in the order in which they were written, so the cycles must be. */
static int write_cycles(struct kes_cycles *thread, struct kes_perfetto *writer, struct kes_output *output,
			struct kes_error *err)
{
	struct kes_scratch_file *file = kes_history_file(thread->history);
	const struct kes_sleep_kind *idle_sleep = kes_cycles_idle_sleep(thread);
	uint64_t position = (idle_sleep ? &idle_sleep->between : &thread->marked)->last_cycle, first = 0;
	struct kes_deadlines deadlines;
	KES_TRY(kes_deadlines_find(file, position, &deadlines, err));
	while (position && deadlines.period_ns) {
		struct kes_cycle cycle = kes_cycle_read(file, position);
		position = cycle.previous;
		cycle.previous = first;
		first = kes_cycle_write(file, &cycle);
	}
	for (position = first; position;) {
		const struct kes_cycle cycle = kes_cycle_read(file, position);
		add_cycle(writer, thread->pid, &cycle, deadlines.period_ns);
		KES_TRY(kes_output_spill(output, err));
		position = cycle.previous;
	}
	return 0;
}

int kes_perfetto_paths_write(struct kes_perfetto_paths *paths, struct kes_perfetto *writer,
			     struct kes_export *job, struct kes_error *err)
{
	if (!paths->history || !kes_timeline_has_switches(job->timeline))
		return 0;
	KES_TRY(kes_followed_threads_check(&paths->threads, err));
	kes_subject_thread_finish(&paths->command);
	// As in `kestrace path`, a boot goes before a command.
	struct kes_path_query boot = paths->boot.query;
	kes_path_query_begin_at_boot(&boot, job->timeline, 0);
	if (boot.from < boot.to)
		KES_TRY(write_path(paths, boot, writer, job->output, err));
	else if (paths->command.best.pid)
		KES_TRY(write_path(paths,
				   kes_path_query_of(job->timeline, &paths->command.best, 0, UINT64_MAX),
				   writer, job->output, err));
	for (size_t i = 0; i < paths->threads.all.count; i++)
		KES_TRY(write_cycles(&paths->threads.all.at[i], writer, job->output, err));
	if (paths->threads.has_too_many)
		kes_notes_add(&job->notes,
			      "only the first %u threads that a timer woke can have a track of deadlines",
			      KES_FOLLOWED_THREADS_MAX);
	return kes_history_check(paths->history, err);
}

void kes_auto_perfetto_paths(struct kes_perfetto_paths *paths)
{
	kes_auto_followed_threads(&paths->threads);
	kes_auto_boot_end(&paths->boot);
	kes_auto_history(&paths->history);
}
