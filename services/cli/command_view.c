/* The command line of `kestrace view`. */
#include "base/signals.h"
#include "cli/debug_flags.h"
#include "cli/quantity.h"
#include "cli/record/record_request.h"
#include "cli/record/view_session.h"
#include "cli/serving.h"
#include "cli/view.h"
#include "input/capture_paths.h"

enum {
	// Each has a thread and an index of its own.
	FILES_MAX = 64
};

static const struct kes_flag span_flags[] = {
	{ KES_VIEW_FROM, 0, "from", "SECONDS",
	  "of one file, from this timestamp on, as the report prints it" },
	{ KES_VIEW_TO, 0, "to", "SECONDS", "up to this timestamp" },
	{ 0 },
};

struct request {
	uint64_t from, to;
	struct kes_strings paths;
	// Two operands are the sides of a comparison.
	size_t operand_count, old_count;
	const char *sides[2];
	struct kes_debug_files debug;
	struct kes_serving_options serving;
};

static void kes_auto_request(struct request *request)
{
	kes_strings_free(&request->paths);
	kes_auto_debug_files(&request->debug);
}

static bool exists(const char *path)
{
	return strcmp(path, "-") == 0 || access(path, F_OK) == 0 || errno != ENOENT;
}

/* A session starts only for a word that is plainly a target, and is no file. Errors are left for later. */
static bool names_target(struct kes_arguments arguments)
{
	struct kes_argument argument;
	struct kes_error ignored;
	while (kes_arguments_next(&arguments, &argument, &ignored) > 0 && !argument.after_dashes)
		if (argument.id == KES_ARGUMENT_OPERAND && kes_looks_like_target(argument.value) &&
		    access(argument.value, F_OK) < 0)
			return true;
	return false;
}

static int take_operand(struct request *request, const char *operand, struct kes_error *err)
{
	request->sides[request->operand_count++ > 0] = operand;
	request->old_count = request->paths.count;
	return kes_capture_paths_add(&request->paths, operand, err);
}

static int take_argument(struct request *request, const struct kes_argument *argument, struct kes_error *err)
{
	if (argument->id == KES_ARGUMENT_OPERAND && !exists(argument->value))
		return kes_fail(err, -ENOENT,
				"there is no file %.100s; a target is written ssh://[USER@]HOST, tcp://HOST, "
				"unix:PATH or exec:COMMAND",
				argument->value);
	if (argument->id == KES_ARGUMENT_OPERAND)
		return take_operand(request, argument->value, err);
	if (argument->id >= KES_SERVING_FLAGS_FROM)
		return kes_serving_flags_take(&request->serving, argument, err);
	if (argument->id >= KES_DEBUG_FLAGS_FROM)
		return kes_debug_flags_take(&request->debug, argument, err);
	if (argument->id != KES_VIEW_FROM && argument->id != KES_VIEW_TO)
		return kes_fail(err, KES_WRONG_USAGE,
				"--%s is for recording, so it needs a target, such as ssh://root@board",
				argument->name);
	return kes_parse_duration_ns(argument, argument->id == KES_VIEW_FROM ? &request->from : &request->to,
				     err);
}

static int read_request(struct kes_arguments *arguments, struct request *request, struct kes_error *err)
{
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0)
		KES_TRY(take_argument(request, &argument, err));
	KES_TRY(result);
	if (request->from > request->to)
		return kes_fail(err, KES_WRONG_USAGE, "--from is after --to");
	if (request->paths.count > 1 && (request->from || request->to != UINT64_MAX))
		return kes_fail(err, KES_WRONG_USAGE,
				"each file has timestamps of its own, so --from and --to go with one file");
	if (request->paths.count > FILES_MAX)
		return kes_fail(err, KES_WRONG_USAGE,
				"those are %zu captures, and a page shows up to %d; name fewer, or use "
				"`kestrace diff` or `export --format rows`",
				request->paths.count, FILES_MAX);
	return request->paths.count
		       ? 0
		       : kes_fail(err, KES_WRONG_USAGE, "name the file to show, or the target to record");
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	if (names_target(*arguments))
		return kes_view_session(arguments, err);
	KES_AUTO(request) struct request request = { .to = UINT64_MAX };
	KES_TRY(read_request(arguments, &request, err));
	KES_AUTO(viewer) struct kes_viewer *viewer = NULL;
	KES_TRY(kes_viewer_new(kes_debug_flags_finish(&request.debug), &viewer, err));
	KES_TRY(kes_viewer_add_files(viewer, &request.paths, kes_widen_from(request.from),
				     kes_widen_to(request.to), err));
	if (request.operand_count == 2)
		kes_viewer_set_sides(viewer, request.sides[0], request.sides[1], request.old_count);
	KES_AUTO(fd) int signals = kes_signals_open_requests(err);
	KES_TRY(signals);
	KES_AUTO(server) struct kes_server *server = NULL;
	KES_TRY(kes_serving_start(viewer, &request.serving, &server, err));
	kes_serving_wait(signals);
	return KES_EXIT_DONE;
}

const struct kes_command kes_command_view = {
	"view",
	"the tables, the timeline and the flame graphs, in a browser",
	{ "kestrace view FILE... | TARGET [OPTION...] [-- COMMAND...]",
	  "Serves a page on 127.0.0.1 until Ctrl-C, and opens it. It needs no internet.\n" KES_FILE_HELP
	  "\nWith a TARGET, it records as `record` does, and the page follows the session. TARGET is\n"
	  "ssh://[USER@]HOST[:PORT], tcp://HOST[:PORT], unix:PATH or exec:COMMAND.\n"
	  "Of `record`'s options it refuses --ring, --persist and --detach, which keep the events on the "
	  "device.",
	  { kes_serving_flags, span_flags, kes_view_session_flags, KES_RECORD_FLAG_TABLES },
	  "  kestrace view run.kes\n"
	  "  kestrace view run.kes --debug-dir build --source-dir src\n"
	  "  kestrace view run.kes --no-browser --port 8080\n"
	  "  kestrace view ssh://root@board --cpu -e sched -o run.kes\n" },
	run,
};
