#include "cli/view.h"

#include "base/clock.h"
#include "cli/debug_flags.h"
#include "cli/probe_flags.h"
#include "cli/quantity.h"
#include "input/capture_paths.h"

const struct kes_flag kes_json_flags[] = {
	{ KES_VIEW_JSON, 0, "json", NULL, "write JSON" },
	{ 0 },
};

const struct kes_flag kes_filter_flags[] = {
	{ 0, 0, NULL, NULL, "Show only" },
	{ KES_VIEW_PID, 0, "pid", "PID", "these threads or processes; may be repeated" },
	{ KES_VIEW_COMM, 0, "comm", "NAME", "tasks of this name or glob; may be repeated" },
	{ KES_VIEW_ON_CPUS, 0, "on-cpus", "LIST", "these CPUs, such as 0-1,3" },
	{ KES_VIEW_FROM, 0, "from", "SECONDS", "from this timestamp on, as the report prints it" },
	{ KES_VIEW_TO, 0, "to", "SECONDS", "up to this timestamp" },
	{ 0 },
};

static int add_pids(struct kes_filter *filter, const struct kes_argument *argument, struct kes_error *err)
{
	struct kes_pids pids = { 0 };
	int result = kes_parse_pids(argument, &pids, err);
	for (size_t i = 0; result == 0 && i < pids.count; i++)
		result = KES_VEC_PUSH(&filter->pids, pids.at[i]) ? 0 : kes_fail_memory(err);
	KES_VEC_FREE(&pids);
	return result;
}

static int add_events(struct kes_filter *filter, struct kes_str names, struct kes_error *err)
{
	do {
		struct kes_str name = kes_str_trim(kes_str_cut(&names, ','));
		struct kes_strings *list =
			kes_str_eat(&name, "!") ? &filter->unwanted_events : &filter->events;
		if (!kes_strings_add_n(list, name.at, name.size))
			return kes_fail_memory(err);
	} while (names.size);
	return 0;
}

static int take_filter(struct kes_filter *filter, const struct kes_argument *argument, struct kes_error *err)
{
	const char *value = argument->value;
	const int32_t id = argument->id;
	if (id == KES_VIEW_PID ||
	    (id == KES_VIEW_TASK && value[0] && !value[strspn(value, "0123456789, \n")]))
		return add_pids(filter, argument, err);
	if (id == KES_VIEW_EVENT)
		return add_events(filter, kes_str_of(value), err);
	if (id != KES_VIEW_ON_CPUS)
		return kes_strings_add(&filter->comms, value) ? 0 : kes_fail_memory(err);
	filter->has_cpus = true;
	return kes_cpu_list_parse(value, &filter->cpus, err) < 0 ? kes_wrong_usage(err) : 0;
}

/*
 * A whole number is kept both ways, because a file's clock may count ticks. Those can be too many to be
 * seconds.
 */
static int take_time(const struct kes_argument *argument, uint64_t *ns, uint64_t *ticks,
		     struct kes_error *err)
{
	if (kes_str_to_u64(kes_str_of(argument->value), 10, ticks)) {
		*ns = *ticks > UINT64_MAX / KES_NS_PER_S ? UINT64_MAX : *ticks * KES_NS_PER_S;
		return 0;
	}
	KES_TRY(kes_parse_duration_ns(argument, ns, err));
	*ticks = *ns / KES_NS_PER_S;
	return 0;
}

int kes_view_take_argument(struct kes_view *view, const struct kes_argument *argument, struct kes_error *err)
{
	if (argument->id >= KES_DEBUG_FLAGS_FROM)
		return kes_debug_flags_take(&view->debug, argument, err);
	switch (argument->id) {
	case KES_VIEW_JSON:
		view->json = true;
		return 0;
	case KES_VIEW_MARKDOWN:
		view->markdown = true;
		return 0;
	case KES_VIEW_LIMIT:
		return kes_strings_add(&view->limits, argument->value) ? 0 : kes_fail_memory(err);
	case KES_VIEW_OUTPUT:
		view->output_path = argument->value;
		return 0;
	case KES_VIEW_FORMAT:
		view->format = argument->value;
		return 0;
	case KES_VIEW_MARKER:
		view->marker = argument->value;
		return 0;
	case KES_VIEW_LABEL:
		return kes_labels_parse(&view->labels, argument->value, err) < 0 ? kes_wrong_usage(err) : 0;
	case KES_VIEW_FUNCTION:
		if (view->function)
			return kes_fail(err, KES_WRONG_USAGE, "give --function once; a glob names several");
		view->function = argument->value;
		return 0;
	case KES_VIEW_WEIGHT:
	case KES_VIEW_OFF_CPU:
		view->weight = argument->id == KES_VIEW_WEIGHT ? argument->value : "off-cpu";
		return 0;
	case KES_VIEW_SLOWER_THAN:
		view->reading.overrides_threshold = true;
		return kes_probe_parse_threshold(argument, &view->reading.slower_than_ns, err);
	case KES_VIEW_FROM:
		return take_time(argument, &view->filter.from, &view->from_ticks, err);
	case KES_VIEW_TO:
		return take_time(argument, &view->filter.to, &view->to_ticks, err);
	case KES_VIEW_TOP:
		return kes_parse_integer(argument, 1, 100000, &view->top, err);
	case KES_ARGUMENT_OPERAND:
		if (view->takes_several)
			return kes_capture_paths_add(&view->paths, argument->value, err);
		if (view->path)
			return kes_fail(err, KES_WRONG_USAGE, "name one file, not both \"%s\" and \"%s\"",
					view->path, argument->value);
		view->path = argument->value;
		return 0;
	default:
		view->has_task |= argument->id == KES_VIEW_TASK;
		return take_filter(&view->filter, argument, err);
	}
}

int kes_view_read_arguments(struct kes_view *view, struct kes_arguments *arguments, struct kes_error *err)
{
	struct kes_argument argument;
	int result;
	while ((result = kes_command_argument(arguments, &argument, err)) > 0)
		KES_TRY(kes_view_take_argument(view, &argument, err));
	KES_TRY(result);
	if (view->paths.count)
		view->path = view->paths.at[0];
	if (!view->path)
		return kes_fail(err, KES_WRONG_USAGE, "name the file to read");
	return view->filter.from > view->filter.to || view->from_ticks > view->to_ticks
		       ? kes_fail(err, KES_WRONG_USAGE, "--from is after --to")
		       : 0;
}

uint64_t kes_widen_from(uint64_t from)
{
	return from && from % 1000 == 0 ? from - 500 : from;
}

uint64_t kes_widen_to(uint64_t to)
{
	return to % 1000 == 0 && to < UINT64_MAX - 499 ? to + 499 : to;
}

int kes_view_open(struct kes_view *view, struct kes_debug_files *debug, struct kes_error *err)
{
	KES_TRY(kes_capture_open(view->path, view->purpose, &view->capture, err));
	const uint64_t from = view->filter.from;
	KES_TRY(kes_view_prepare(view, debug, err));
	return kes_capture_check_from(view->capture, from, err);
}

int kes_view_prepare(struct kes_view *view, struct kes_debug_files *debug, struct kes_error *err)
{
	if (kes_capture_facts(view->capture)->lacks_times &&
	    (view->filter.from || view->filter.to != UINT64_MAX))
		return kes_fail(err, -ENOTSUP,
				"its lines have no timestamps, so --from and --to cannot apply");
	if (kes_capture_facts(view->capture)->clock_counts_ticks) {
		view->filter.from = view->from_ticks;
		view->filter.to = view->to_ticks;
	} else {
		view->filter.from = kes_widen_from(view->filter.from);
		view->filter.to = kes_widen_to(view->filter.to);
	}
	return kes_debug_flags_apply(debug, view->capture, err);
}

void kes_view_close(struct kes_view *view, struct kes_debug_files *debug)
{
	kes_progress_end(&view->progress);
	kes_auto_reader(&view->reader);
	// A capture that was refused early has not been given the search.
	if (view->capture && kes_capture_resolver(view->capture)->files.search.log)
		kes_debug_files_take_back(debug, view->capture);
	kes_auto_capture(&view->capture);
	view->reader = NULL;
	view->capture = NULL;
	view->filter.verdicts.size = view->filter.last_shown.size = 0;
}

void kes_auto_view(struct kes_view *view)
{
	kes_strings_free(&view->paths);
	kes_auto_labels(&view->labels);
	kes_strings_free(&view->limits);
	kes_progress_end(&view->progress);
	kes_auto_filter(&view->filter);
	kes_auto_debug_files(&view->debug);
	kes_auto_reader(&view->reader);
	kes_auto_capture(&view->capture);
	kes_auto_output(&view->output);
}
