/* The command line of `kestrace diff`. */
#include <strings.h>

#include "base/file.h"
#include "base/replacement.h"
#include "cli/debug_flags.h"
#include "cli/notes.h"
#include "cli/weight_flags.h"
#include "compare/gate.h"
#include "input/capture_paths.h"
#include "input/input.h"
#include "render/compare/changes_json.h"
#include "render/compare/changes_text.h"
#include "render/compare/flame_svg.h"

enum {
	TOP_ROWS = 15
};

static const struct kes_flag flags[] = {
	{ KES_VIEW_LIMIT, 0, "fail-over", "LIMIT",
	  "status 4 if a time or size grew significantly by over 5%, or TABLE[.COLUMN][:ROW]=5%; may be "
	  "repeated" },
	{ KES_VIEW_MARKDOWN, 0, "markdown", NULL, "write Markdown, for a merge request" },
	{ KES_VIEW_OUTPUT, 'o', "output", "FILE.svg", "also draw a differential flame graph" },
	{ KES_VIEW_TOP, 0, "top", "N", "how many changes to show (default 15)" },
	{ KES_VIEW_COMM, 0, "comm", "NAME", "only tasks of this name or glob; may be repeated" },
	{ KES_VIEW_MARKER, 0, "marker", "GLOB", "end a boot's path at the first marker with this text" },
	{ 0 },
};

struct request {
	struct kes_view view;
	struct kes_comparison_options options;
	struct kes_strings files[KES_SIDES];
	KES_VEC(struct kes_gate) gates;
};

static void kes_auto_request(struct request *request)
{
	kes_auto_view(&request->view);
	kes_strings_free(&request->files[KES_OLD]);
	kes_strings_free(&request->files[KES_NEW]);
	KES_VEC_FREE(&request->gates);
}

static int take_argument(struct request *request, const struct kes_argument *argument, struct kes_error *err)
{
	const char **paths = request->options.names;
	if (argument->id == KES_ARGUMENT_OPERAND) {
		if (paths[KES_NEW])
			return kes_fail(
				err, KES_WRONG_USAGE,
				"name two sides, not also \"%s\"; for several runs, name their folder",
				argument->value);
		paths[paths[KES_OLD] ? KES_NEW : KES_OLD] = argument->value;
		return 0;
	}
	if (argument->id != KES_VIEW_LIMIT)
		return kes_view_take_argument(&request->view, argument, err);
	struct kes_gate gate;
	if (kes_gate_parse(argument->value, &gate, err) < 0) {
		kes_error_prepend(err, "--fail-over %.60s", argument->value);
		return kes_wrong_usage(err);
	}
	return KES_VEC_PUSH(&request->gates, gate) ? 0 : kes_fail_memory(err);
}

static int check_request(const struct request *request, struct kes_error *err)
{
	const struct kes_view *view = &request->view;
	const char *const *paths = request->options.names, *picture = view->output_path;
	if (!paths[KES_NEW])
		return kes_fail(err, KES_WRONG_USAGE,
				"name the old side and the new one: each a file, or a folder of runs");
	if (strcmp(paths[KES_OLD], "-") == 0 && strcmp(paths[KES_NEW], "-") == 0)
		return kes_fail(err, KES_WRONG_USAGE, "only one side can be standard input");
	if (view->json && view->markdown)
		return kes_fail(err, KES_WRONG_USAGE, "give --json or --markdown, not both");
	if (picture && (strlen(picture) < strlen(".svg") ||
			strcasecmp(picture + strlen(picture) - strlen(".svg"), ".svg") != 0))
		return kes_fail(err, KES_WRONG_USAGE,
				"-o names the flame graph, FILE.svg; the rest goes to standard output");
	if (kes_file_is_same(picture, paths[KES_OLD]) || kes_file_is_same(picture, paths[KES_NEW]))
		return kes_fail(err, KES_WRONG_USAGE, "-o %s would overwrite a file to read; name another",
				picture);
	return view->weight && !picture ? kes_fail(err, KES_WRONG_USAGE, "--weight goes with -o FILE.svg")
					: 0;
}

static int open_run(const void *context, enum kes_side side, size_t index, struct kes_capture **out,
		    struct kes_error *err)
{
	const struct request *request = context;
	const char *path = request->files[side].at[index];
	KES_TRY(kes_capture_open(path, KES_OPEN_PROFILE, out, err));
	KES_AUTO(debug_files) struct kes_debug_files debug = { 0 };
	KES_TRY(kes_debug_files_copy(&debug, &request->view.debug, err));
	// A side's runs look for the same files, and would all say the same.
	debug.search.log = index ? NULL : debug.search.log;
	return kes_debug_files_apply(&debug, *out, err) < 0 ? kes_wrap(err, "%s", kes_input_name(path)) : 0;
}

static int read_request(struct request *request, struct kes_arguments *arguments, struct kes_error *err)
{
	struct kes_view *view = &request->view;
	struct kes_comparison_options *options = &request->options;
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0)
		KES_TRY(take_argument(request, &argument, err));
	KES_TRY(result);
	KES_TRY(check_request(request, err));
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		KES_TRY(kes_run_paths_add(&request->files[side], options->names[side], err));
		options->files[side] = &request->files[side];
	}
	kes_debug_flags_finish(&view->debug);
	options->open = open_run;
	options->context = request;
	options->reading = (struct kes_run_options){ .comms = &view->filter.comms, .marker = view->marker };
	options->wants_stacks = view->output_path;
	options->has_weight = view->weight;
	return kes_weight_flags_parse(view, &options->weight, err);
}

static int draw(const struct kes_comparison *comparison, struct kes_replacement *file, struct kes_error *err)
{
	if (!comparison->stacks.flame.frames.count)
		return kes_fail(
			err, -ENODATA,
			"the runs have no stacks of that weight to draw; record with --cpu, or see --weight");
	KES_AUTO(output) struct kes_output output = { .fd = file->fd };
	KES_TRY(kes_comparison_write_svg(comparison, &output, err));
	return kes_replacement_commit(file, err);
}

static int judge_and_write(struct request *request, struct kes_comparison *comparison, struct kes_error *err)
{
	struct kes_view *view = &request->view;
	for (size_t i = 0; i < request->gates.count; i++)
		if (kes_gate_apply(&request->gates.at[i], comparison, err) < 0)
			return kes_wrap(err, "--fail-over %.60s", request->gates.at[i].text);
	const struct kes_comparison_text_options options = { view->top ? (size_t)view->top : TOP_ROWS,
							     view->markdown, request->gates.count };
	return view->json ? kes_comparison_write_json(comparison, &view->output, err)
			  : kes_comparison_write_text(comparison, options, &view->output, err);
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(request) struct request request = { .view = KES_VIEW_INIT };
	KES_TRY(read_request(&request, arguments, err));
	const char *picture = request.view.output_path;
	KES_AUTO(replacement) struct kes_replacement file = { .fd = -1 };
	if (picture)
		KES_TRY(kes_replacement_open(&file, picture, 0600, err));
	KES_AUTO(comparison) struct kes_comparison comparison = { 0 };
	KES_TRY(kes_compare(&request.options, &comparison, err));
	int result = judge_and_write(&request, &comparison, err);
	if (result >= 0 && picture && (result = draw(&comparison, &file, err)) >= 0)
		kes_tell_command("wrote the flame graph; open it in a browser: xdg-open ", picture, "");
	result = kes_tell_outcome(&comparison.problems, result);
	const size_t over = kes_count_over_limit(&comparison);
	if (result >= 0 && over)
		kes_tell("--fail-over: %zu change%s over the limit", over, over == 1 ? " is" : "s are");
	return result == KES_EXIT_DONE && over ? KES_EXIT_COMMAND_FAILED : result;
}

const struct kes_command kes_command_diff = {
	"diff",
	"what changed between two recordings or folders of runs, and whether it is noise",
	{ "kestrace diff OLD NEW [OPTION...]",
	  "Compares every table of the summary, and the start-up path. Each side is a capture, a trace.dat, "
	  "folded\n"
	  "stacks, or a folder of runs such as `record --repeat` makes.",
	  { flags, kes_json_flags, kes_weight_flags, kes_debug_flags },
	  "  kestrace record ssh://root@board --cpu --repeat 5 -o old -- /usr/bin/app --once\n"
	  "  kestrace diff old new --debug-dir builds\n"
	  "  kestrace diff old new --fail-over 5% --markdown >report.md\n"
	  "  kestrace diff old new --fail-over 'hot_functions:decode_*=2%'\n"
	  "  kestrace diff old.kes new.kes -o change.svg\n" },
	run,
};
