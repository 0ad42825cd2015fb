#include "cli/export_together.h"

#include "base/file.h"
#include "base/replacement.h"
#include "cli/exporting.h"
#include "cli/notes.h"
#include "render/host_clock.h"
#include "render/session_facts.h"
#include "render/words.h"

struct members {
	size_t count;
	size_t outside_span;            // those that have nothing between --from and --to
	struct kes_capture **captures;  // each is null again once it is written
	struct kes_host_time **clocks;
	uint64_t *first_times;
	uint64_t latest_start_ns, earliest_end_ns;  // of those that are written, on the host's clock
};

static void kes_auto_members(struct members *members)
{
	for (size_t i = 0; i < members->count; i++) {
		kes_auto_capture(&members->captures[i]);
		kes_auto_host_time(&members->clocks[i]);
	}
	free(members->captures);
	free(members->clocks);
	free(members->first_times);
}

static int open_member(struct members *members, const char *path, struct kes_error *err)
{
	const size_t index = members->count++;
	KES_TRY(kes_capture_open(path, KES_OPEN_EVENTS, &members->captures[index], err));
	const struct kes_facts *facts = kes_capture_facts(members->captures[index]);
	if (facts->lacks_times || facts->clock_counts_ticks)
		return kes_fail(err, -ENOTSUP,
				"%s: its times are not nanoseconds, so it cannot share a timeline; export it "
				"by itself",
				path);
	KES_TRY(kes_host_time_new(facts, &members->clocks[index], err));
	if (kes_host_time_relation(members->clocks[index])->round_trips)
		return 0;
	struct kes_totals totals;
	if (kes_capture_totals(members->captures[index], &totals, err) < 0)
		return kes_wrap(err, "%s", path);
	members->first_times[index] = totals.first_time;
	return 0;
}

static int open_members(struct members *members, const struct kes_strings *paths, struct kes_error *err)
{
	members->captures = calloc(paths->count, sizeof(void *));
	members->clocks = calloc(paths->count, sizeof(void *));
	members->first_times = calloc(paths->count, sizeof(uint64_t));
	if (!members->captures || !members->clocks || !members->first_times)
		return kes_fail_memory(err);
	for (size_t i = 0; i < paths->count; i++)
		KES_TRY(open_member(members, paths->at[i], err));
	kes_host_times_align(members->clocks, members->first_times, members->count);
	return 0;
}

static const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

/* Its file's name without the ending; or the whole path, if another has that name too. */
static struct kes_str name_of(const struct kes_strings *paths, size_t index)
{
	struct kes_str name = kes_str_of(file_name_of(paths->at[index]));
	for (size_t i = 0; i < paths->count; i++)
		if (i != index && strcmp(file_name_of(paths->at[i]), file_name_of(paths->at[index])) == 0)
			name = kes_str_of(paths->at[index]);
	name.size -= kes_str_ends(name, ".kes") ? strlen(".kes") : 0;
	return name;
}

static void tell_member(const struct kes_view *view, const struct kes_export *job)
{
	const struct kes_totals totals = kes_reader_wanted_totals(job->reader);
	const struct kes_clock_relation *relation = kes_host_time_relation(job->machine.clock);
	KES_AUTO(buf) struct kes_buf counts = { 0 }, bound = { 0 };
	kes_add_totals(&counts, kes_capture_facts(job->capture), &totals);
	kes_add_clock_bound(&bound, relation);
	kes_tell("machine %u is %s: %s%s%s", job->machine.number, view->path, kes_buf_text(&counts),
		 relation->doubt ? "" : "; on the host's time ", relation->doubt ? "" : kes_buf_text(&bound));
	if (relation->doubt)
		kes_tell("warning: %s is %s: %s", view->path,
			 relation->round_trips ? "aligned, but with no bound on the error"
					       : "not aligned, and only drawn from the same start",
			 relation->doubt);
}

/* Returns an exit status. */
static int write_member(struct kes_view *view, struct kes_debug_files *debug, struct members *members,
			size_t index, const struct kes_export_format *format, struct kes_error *err)
{
	const struct kes_host_time *clock = members->clocks[index];
	view->path = view->paths.at[index];
	view->capture = KES_TAKE(members->captures[index]);
	if (kes_view_prepare(view, debug, err) < 0)
		return kes_wrap(err, "%s", view->path);
	kes_view_show_progress(view);
	KES_AUTO(export) struct kes_export job = kes_export_job_of(view);
	job.machine = (struct kes_export_machine){ (uint32_t)index + 1, name_of(&view->paths, index), clock };
	const int result = format->write(&job, err);
	kes_progress_end(&view->progress);
	// The span may have another capture's events, so this fails only for the last of all.
	if (result == -ERANGE && ++members->outside_span < members->count) {
		kes_tell("note: %s has nothing between --from and --to", view->path);
		return KES_EXIT_DONE;
	}
	if (result < 0)
		return kes_wrap(err, "%s", view->path);
	const struct kes_totals totals = kes_reader_totals(job.reader);
	members->latest_start_ns =
		KES_MAX(members->latest_start_ns, kes_host_time_of(clock, totals.first_time));
	members->earliest_end_ns =
		KES_MIN(members->earliest_end_ns, kes_host_time_of(clock, totals.last_time));
	tell_member(view, &job);
	return kes_export_tell_outcome(view, &job, 0);
}

static void tell_written(const struct kes_view *view, const struct members *members,
			 const struct kes_export_format *format)
{
	const bool overlap = members->earliest_end_ns > members->latest_start_ns && !members->outside_span;
	if (!overlap && !members->outside_span)
		kes_tell("warning: there is no moment that all the captures cover");
	if (strcmp(view->output_path, "-") == 0)
		return;
	if (overlap)
		kes_tell("wrote %s: %zu captures, which have %s in common", view->output_path, members->count,
			 kes_duration_words(members->earliest_end_ns - members->latest_start_ns).text);
	else
		kes_tell("wrote %s: %zu captures", view->output_path, members->count);
	kes_tell_command(format->before_path, view->output_path, format->after_path);
}

int kes_export_together(struct kes_view *view, struct kes_debug_files *debug,
			const struct kes_export_format *format, struct kes_error *err)
{
	KES_AUTO(members) struct members members = { .earliest_end_ns = UINT64_MAX };
	KES_TRY(open_members(&members, &view->paths, err));
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	KES_TRY(kes_replacement_open(&file, view->output_path, 0600, err));
	view->output.fd = file.fd;
	const uint64_t from = view->filter.from, to = view->filter.to;
	int status = KES_EXIT_DONE;
	for (size_t i = 0; i < members.count; i++) {
		const struct kes_host_time *first = members.clocks[0], *own = members.clocks[i];
		if (i && from)
			view->filter.from = kes_host_time_to_capture(own, kes_host_time_of(first, from));
		if (i && to != UINT64_MAX)
			view->filter.to = kes_host_time_to_capture(own, kes_host_time_of(first, to));
		const int result = write_member(view, debug, &members, i, format, err);
		KES_TRY(result);
		status = KES_MAX(status, result);
		kes_view_close(view, debug);
	}
	KES_TRY(kes_replacement_commit(&file, err));
	tell_written(view, &members, format);
	return status;
}
