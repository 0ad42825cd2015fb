#include "cli/record/boards/boards.h"

#include <sys/stat.h>

#include "base/file.h"
#include "cli/allocations.h"
#include "cli/export_together.h"
#include "cli/notes.h"
#include "cli/record/boards/group.h"
#include "cli/record/repeat.h"
#include "input/capture_paths.h"

struct recorded_board {
	struct kes_target *target;
	struct kes_buf path;  // a folder of runs, under --repeat; empty for a detached session
	struct stat before;   // all zeros if there was no such file
};

struct boards {
	struct kes_record_request *request;
	const struct kes_recording_plan *plan;
	size_t count;
	struct recorded_board *all;
	struct kes_group_member *members;
	struct kes_buf folder;
	bool has_made_folder;
};

static void kes_auto_boards(struct boards *boards)
{
	for (size_t i = 0; boards->all && i < boards->count; i++) {
		kes_auto_target(&boards->all[i].target);
		kes_buf_free(&boards->all[i].path);
	}
	// It goes only if it is empty.
	if (boards->has_made_folder)
		rmdir(kes_buf_text(&boards->folder));
	kes_buf_free(&boards->folder);
	free(boards->all);
	free(boards->members);
}

static int check_output(const struct kes_recording_plan *plan, struct kes_error *err)
{
	const struct kes_str path = kes_str_of(plan->path);
	if (plan->json)
		return kes_fail(err, KES_WRONG_USAGE,
				"--json goes with one target; `kestrace report --json` prints each capture");
	if (kes_str_is(path, "-") || kes_str_ends(path, ".kes") ||
	    (plan->format && strcmp(plan->format->name, "perfetto") != 0))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"-o %s: each board has a capture of its own, so name a folder; or a .pftrace, "
			"for them all on one timeline",
			plan->path);
	return 0;
}

/* One that the user did not name is new: STEM, STEM-2 and so on. */
static int make_folder(struct boards *boards, struct kes_error *err)
{
	const struct kes_recording_plan *plan = boards->plan;
	const bool is_named = plan->path && !plan->format;
	struct kes_str stem = kes_str_of(plan->path ? plan->path : "capture");
	stem.size = plan->format ? plan->stem_size : stem.size;
	while (stem.size > 1 && kes_str_ends(stem, "/"))
		stem.size--;
	for (uint32_t number = 1;; number++) {
		boards->folder.size = 0;
		kes_buf_printf(&boards->folder, number > 1 ? "%.*s-%u" : "%.*s", KES_STR_ARG(stem), number);
		KES_TRY(kes_buf_check(&boards->folder, err));
		const char *folder = kes_buf_text(&boards->folder);
		if ((boards->has_made_folder = mkdir(folder, 0777) == 0))
			return 0;
		if (errno != EEXIST)
			return kes_fail_errno(err, "cannot make the folder %s", folder);
		struct stat status;
		if (is_named)
			return stat(folder, &status) == 0 && S_ISDIR(status.st_mode)
				       ? 0
				       : kes_fail(err, KES_WRONG_USAGE,
						  "-o %s is not a folder, which several boards need", folder);
	}
}

static int name_captures(struct boards *boards, struct kes_error *err)
{
	KES_TRY(make_folder(boards, err));
	for (size_t i = 0; i < boards->count; i++) {
		struct recorded_board *board = &boards->all[i];
		kes_buf_printf(&board->path, "%s/%s%s", kes_buf_text(&boards->folder),
			       boards->members[i].name, boards->plan->runs ? "" : ".kes");
		KES_TRY(kes_buf_check(&board->path, err));
		stat(kes_buf_text(&board->path), &board->before);
	}
	return 0;
}

static int record_board(void *context, size_t index, const struct kes_board *board)
{
	struct boards *boards = context;
	struct kes_record_request *request = boards->request;
	struct recorded_board *own = &boards->all[index];
	struct kes_error err;
	request->target = KES_TAKE(own->target);
	int result = kes_record_request_plan(request, false, &err);
	struct kes_recording_plan plan = *boards->plan;
	plan.target = request->target;
	plan.config = request->config;
	plan.path = own->path.size ? kes_buf_text(&own->path) : NULL;
	// A place in this list would stand for another board in the next.
	const struct kes_listed_board *listed = &request->boards.boards.at[index];
	struct kes_board labelled = *board;
	labelled.label = listed->is_named || !listed->needs_number ? board->name : NULL;
	plan.board = &labelled;
	if (result == 0)
		result = plan.runs ? kes_record_repeatedly(&plan, &err) : kes_record(&plan, &err);
	if (result >= 0 && kes_an_allocation_has_failed())
		result = kes_fail_memory(&err);
	if (result < 0)
		kes_tell("%s", err.text);
	kes_target_free(request->target);
	return result >= 0 ? result : result == KES_WRONG_USAGE ? KES_EXIT_USAGE : KES_EXIT_FAILED;
}

static bool has_new_capture(struct recorded_board *board)
{
	struct stat now;
	KES_AUTO(strings) struct kes_strings captures = { 0 };
	return kes_capture_paths_add(&captures, kes_buf_text(&board->path), &(struct kes_error){ 0 }) == 0 &&
	       stat(kes_buf_text(&board->path), &now) == 0 && now.st_size &&
	       (now.st_mtim.tv_sec != board->before.st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != board->before.st_mtim.tv_nsec);
}

/* Says what became of a board, and returns its exit status. */
static int tell_outcome(struct recorded_board *board, const struct kes_group_member *member, bool repeats)
{
	const bool has_failed =
		member->signal || member->status == KES_EXIT_FAILED || member->status == KES_EXIT_USAGE;
	const bool has_capture = board->path.size && (!has_failed || has_new_capture(board));
	KES_AUTO(buf) struct kes_buf text = { 0 };
	if (member->was_interrupted)
		kes_buf_add_text(&text, "NOT RECORDED: interrupted before it began");
	else if (has_failed && !has_capture)
		kes_buf_add_text(&text, "NOT RECORDED");
	else if (has_failed || member->status == KES_EXIT_PARTIAL || (repeats && member->status))
		kes_buf_add_text(&text, "NOT COMPLETE");
	else
		kes_buf_add_text(&text, has_capture ? "complete" : "recording, detached");
	if (member->status == KES_EXIT_COMMAND_FAILED)
		kes_buf_add_text(&text, repeats ? ": its command FAILED" : ", but its command FAILED");
	if (member->signal && !member->was_interrupted)
		kes_buf_printf(&text, ": its process on this machine died of signal %d", member->signal);
	if (!has_capture && board->before.st_size)
		kes_buf_printf(&text, "; %s is from an earlier recording", kes_buf_text(&board->path));
	kes_tell("%s: %s", member->name, kes_buf_text(&text));
	return !has_failed   ? member->status
	       : has_capture ? KES_EXIT_PARTIAL
			     : KES_MAX(member->status, KES_EXIT_FAILED);
}

/* Adds the captures that were written to @written. A board that has none makes the whole incomplete. */
static int tell_outcomes(const struct boards *boards, struct kes_strings *written, struct kes_error *err)
{
	size_t counts[KES_EXIT_COMMAND_FAILED + 1] = { 0 };
	for (size_t i = 0; i < boards->count; i++) {
		const int status = tell_outcome(&boards->all[i], &boards->members[i], boards->plan->runs);
		counts[status <= KES_EXIT_COMMAND_FAILED ? status : KES_EXIT_PARTIAL]++;
		if (status != KES_EXIT_FAILED && status != KES_EXIT_USAGE && boards->all[i].path.size &&
		    !kes_strings_add(written, kes_buf_text(&boards->all[i].path)))
			return kes_fail_memory(err);
	}
	const size_t failed = counts[KES_EXIT_FAILED] + counts[KES_EXIT_USAGE];
	if (failed == boards->count)
		return counts[KES_EXIT_FAILED] ? KES_EXIT_FAILED : KES_EXIT_USAGE;
	return failed || counts[KES_EXIT_PARTIAL] ? KES_EXIT_PARTIAL
	       : counts[KES_EXIT_COMMAND_FAILED]  ? KES_EXIT_COMMAND_FAILED
						  : KES_EXIT_DONE;
}

static int finish(struct boards *boards, struct kes_error *err)
{
	const struct kes_recording_plan *plan = boards->plan;
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	const int recorded = tell_outcomes(boards, &view.paths, err);
	if (recorded < 0 || !view.paths.count || plan->runs)
		return recorded;
	if (!plan->format) {
		kes_tell_command("see them on one timeline with: kestrace export ",
				 kes_buf_text(&boards->folder), " -o boards.pftrace");
		return recorded;
	}
	view.output_path = plan->path;
	const int exported = kes_export_together(&view, plan->debug, plan->format, err);
	return exported ? exported : recorded;
}

int kes_record_boards(struct kes_record_request *request, const struct kes_recording_plan *plan,
		      struct kes_error *err)
{
	struct kes_board_list *list = &request->boards;
	KES_TRY(check_output(plan, err));
	KES_TRY(kes_board_list_finish(list, &request->target_options, err));
	KES_AUTO(boards)
	struct boards boards = { .request = request,
				 .plan = plan,
				 .count = list->boards.count,
				 .all = calloc(list->boards.count, sizeof(*boards.all)),
				 .members = calloc(list->boards.count, sizeof(*boards.members)) };
	if (!boards.all || !boards.members)
		return kes_fail_memory(err);
	KES_AUTO(fd) int terminal_lock = kes_file_temporary(err);
	KES_TRY(terminal_lock);
	for (size_t i = 0; i < boards.count; i++) {
		boards.members[i].name = list->boards.at[i].name;
		list->boards.at[i].options.terminal_lock = terminal_lock;
		KES_TRY(kes_target_flags_finish(&list->boards.at[i].options, &boards.all[i].target, err));
	}
	if (!request->config->detached)
		KES_TRY(name_captures(&boards, err));
	KES_TRY(kes_group_run(&(struct kes_group_plan){ boards.members, boards.count, terminal_lock, &boards,
							record_board },
			      err));
	return finish(&boards, err);
}
