/* The command line of `kestrace view`. */
#include "base/signals.h"
#include "cli/capture_paths.h"
#include "cli/debug_flags.h"
#include "cli/serving.h"
#include "cli/view.h"

enum {
	// Each has a thread and an index of its own.
	FILES_MAX = 64
};

struct request {
	struct kes_strings paths;
	struct kes_debug_files debug;
	struct kes_serving_options serving;
};

static void kes_auto_request(struct request *request)
{
	kes_strings_free(&request->paths);
	kes_auto_debug_files(&request->debug);
}

static int read_request(struct kes_arguments *arguments, struct request *request, struct kes_error *err)
{
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0)
		KES_TRY(argument.id == KES_ARGUMENT_OPERAND
				? kes_capture_paths_add(&request->paths, argument.value, err)
			: argument.id >= KES_SERVING_FLAGS_FROM
				? kes_serving_flags_take(&request->serving, &argument, err)
				: kes_debug_flags_take(&request->debug, &argument, err));
	KES_TRY(result);
	if (request->paths.count > FILES_MAX)
		return kes_fail(err, KES_WRONG_USAGE,
				"those are %zu captures, and a page shows up to %d; name fewer, or use "
				"`kestrace diff` or `export --format rows`",
				request->paths.count, FILES_MAX);
	return request->paths.count ? 0 : kes_fail(err, KES_WRONG_USAGE, "name the file to show");
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(request) struct request request = { 0 };
	KES_TRY(read_request(arguments, &request, err));
	KES_AUTO(viewer) struct kes_viewer *viewer = NULL;
	KES_TRY(kes_viewer_new(kes_debug_flags_finish(&request.debug), &viewer, err));
	for (size_t i = 0; i < request.paths.count; i++)
		KES_TRY(kes_viewer_add_file(viewer, request.paths.at[i], err));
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
	{ "kestrace view FILE... [OPTION...]",
	  "Serves a page on 127.0.0.1 until Ctrl-C, and opens it. It needs no internet.\n" KES_FILE_HELP,
	  { kes_serving_flags, kes_debug_flags },
	  "  kestrace view run.kes\n"
	  "  kestrace view run.kes --debug-dir build --source-dir src\n"
	  "  kestrace view run.kes --no-browser --port 8080\n" },
	run,
};
