#include "cli/record/repeat.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "base/signals.h"
#include "cli/command.h"
#include "cli/notes.h"
#include "config/config.h"
#include "input/capture_paths.h"

#define SET_ASIDE ".unfinished"

int kes_repeat_check(const struct kes_recording_plan *plan, const Kestrace__SessionConfig *config,
		     struct kes_error *err)
{
	if (!plan->path || plan->format || strcmp(plan->path, "-") == 0 ||
	    kes_str_ends(kes_str_of(plan->path), ".kes"))
		return kes_fail(err, KES_WRONG_USAGE,
				"--repeat writes a folder of runs; name it with -o FOLDER");
	if (!config->duration_ms && !config->command && !kes_config_awaits_trigger(config))
		return kes_fail(err, KES_WRONG_USAGE,
				"with --repeat, each run must end by itself; give -d, a trigger, or a "
				"command after --");
	if (config->ftrace && config->ftrace->since_boot)
		return kes_fail(err, KES_WRONG_USAGE,
				"a boot can be recorded only once; record each boot into the same folder, "
				"without --repeat");
	return 0;
}

/* Runs that are there already may be of another build, and would be compared as this one's. */
static int make_folder(const char *path, struct kes_error *err)
{
	struct stat status;
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return kes_fail_errno(err, "make the folder %s", path);
	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return kes_fail(err, -ENOTDIR, "%s is not a folder, which --repeat needs; name another",
				path);
	KES_AUTO(strings) struct kes_strings captures = { 0 };
	return kes_capture_paths_add(&captures, path, err) < 0
		       ? 0
		       : kes_fail(err, -EEXIST,
				  "%s has captures already, which would count as runs of this recording; "
				  "remove them, or name another folder",
				  path);
}

/* A run leaves the signals blocked. They act as usual again while the next one connects. */
static bool has_signal_come(void)
{
	KES_AUTO(fd) int fd = kes_signals_open_requests(&(struct kes_error){ 0 });
	const bool has_come = fd >= 0 && kes_signals_next(fd);
	kes_signals_release(fd);
	return has_come;
}

static void set_aside(const char *path)
{
	KES_AUTO(buf) struct kes_buf name = { 0 };
	kes_buf_printf(&name, "%s" SET_ASIDE, path);
	if (!name.failed && rename(path, kes_buf_text(&name)) == 0)
		kes_tell("that run is now %s, which `kestrace diff` passes over", kes_buf_text(&name));
}

int kes_record_repeatedly(const struct kes_recording_plan *plan, struct kes_error *err)
{
	KES_TRY(make_folder(plan->path, err));
	KES_AUTO(buf) struct kes_buf path = { 0 };
	bool is_interrupted = false;
	struct kes_recording_plan one = *plan;
	one.is_interrupted = &is_interrupted;
	const int width = snprintf(NULL, 0, "%u", plan->runs);
	uint32_t whole = 0;
	int result = KES_EXIT_DONE;
	while (whole < plan->runs && result == KES_EXIT_DONE && !is_interrupted) {
		path.size = 0;
		kes_buf_printf(&path, "%s%srun-%0*u.kes", plan->path,
			       kes_str_ends(kes_str_of(plan->path), "/") ? "" : "/", width, whole + 1);
		one.path = kes_buf_text(&path);
		KES_TRY(kes_buf_check(&path, err));
		kes_tell("run %u of %u", whole + 1, plan->runs);
		result = kes_record(&one, err);
		if (result == KES_EXIT_DONE && !is_interrupted)
			whole++;
		else
			set_aside(one.path);
		// One of several boards gets its signals as orders, which the next run reads first.
		is_interrupted |= !plan->board && has_signal_come();
	}
	if (whole == plan->runs) {
		kes_tell_command("compare it with: kestrace diff OLD ", plan->path, "");
		return KES_EXIT_DONE;
	}
	if (result >= 0 || whole)
		kes_tell("%s has %u of the %u runs", plan->path, whole, plan->runs);
	return result == KES_EXIT_DONE ? KES_EXIT_PARTIAL : result;
}
