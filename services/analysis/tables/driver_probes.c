/* How long did each driver take to probe each device, and how did that end? The kernel only logs this. */
#include "analysis/boot/driver_log.h"
#include "analysis/tally.h"

enum {
	// The kernel's numbers, which are the same on every architecture.
	ERROR_NO_ADDRESS = 6,
	ERROR_NO_DEVICE = 19,
	ERROR_DEFER = 517,
};

/* What has been logged of a device's present probe. */
struct attempt {
	const char *driver;  // null if it is not known
	uint64_t from;       // 0 if it is not known
	int32_t error;
};

/* Of one device and one driver. The tallies have their names and times. */
struct outcome {
	const char *name;  // of the last attempt; null if it is not known
	int32_t error;
	uint64_t deferrals;
};

struct driver_probes {
	struct kes_tallies tallies;
	struct kes_intern devices;
	KES_VEC(struct attempt) attempts;  // by device
	KES_VEC(struct outcome) outcomes;  // by tally
	bool has_initcalls, lacks_lines;
};

/*
 * Before Linux 5.14 the core gave 1 for success, and 0 whatever error the driver gave. Since then it gives 0
 * for success, and the driver's error without its sign.
 */
static void judge(const struct kes_facts *facts, const struct attempt *attempt, int32_t result,
		  struct outcome *out)
{
	const bool is_old = facts->linux_version && facts->linux_version < KES_LINUX(5, 14);
	out->error = attempt->error ? attempt->error : is_old && result > 0 ? 0 : -abs(result);
	out->deferrals += out->error == -ERROR_DEFER;
	if (out->error == -ERROR_DEFER)
		out->name = "deferred";
	else if (out->error == -ERROR_NO_DEVICE || out->error == -ERROR_NO_ADDRESS)
		out->name = "declined";
	else if (out->error)
		out->name = "failed";
	else
		out->name = is_old && !result ? "not bound" : "bound";
}

static void end_attempt(struct driver_probes *all, const struct attempt *attempt,
			const struct kes_driver_line *line, const struct kes_record *record)
{
	// The log's stamps are exact from the start, while the line's own figure is at first one of whole
	// ticks.
	const bool has_start =
		attempt->from && attempt->from <= record->time && !record->log.is_time_approximate;
	const uint64_t ns = has_start ? record->time - attempt->from : line->ns;
	struct kes_tally *tally = kes_tallies_count(
		&all->tallies, line->device, line->driver.size ? line->driver : kes_str_of(attempt->driver));
	struct outcome *outcome =
		tally ? KES_VEC_AT_GROWN(&all->outcomes, (size_t)(tally - all->tallies.all.at)) : NULL;
	all->tallies.analysis.failed |= !outcome;
	if (!outcome)
		return;
	kes_timing_add(&tally->timing, record->time - KES_MIN(ns, record->time), ns);
	judge(kes_timeline_facts(all->tallies.analysis.timeline), attempt, line->number, outcome);
}

static void take_line(struct driver_probes *all, const struct kes_record *record)
{
	const struct kes_driver_line line = kes_driver_line_parse(record->log.message);
	size_t device;
	if (!line.kind)
		return;
	struct attempt *attempt = kes_intern_add(&all->devices, line.device, &device)
					  ? KES_VEC_AT_GROWN(&all->attempts, device)
					  : NULL;
	all->tallies.analysis.failed |= !attempt;
	if (!attempt)
		return;
	if (line.kind == KES_DRIVER_LINE_END) {
		end_attempt(all, attempt, &line, record);
		*attempt = (struct attempt){ 0 };
		return;
	}
	if (line.driver.size)
		attempt->driver = kes_pool_text(&all->tallies.names, line.driver);
	if (line.kind == KES_DRIVER_LINE_BEGIN)
		attempt->from = record->log.is_time_approximate ? 0 : record->time;
	attempt->error = line.kind == KES_DRIVER_LINE_DEFERRAL ? -ERROR_DEFER : line.number;
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct driver_probes *all = state;
	const struct kes_record *record = taken->record;
	all->has_initcalls |= taken->known->type == KES_KNOWN_INITCALL_LEVEL;
	if (!kes_record_is_of_log(record) || !kes_str_is(record->log.origin, "kernel"))
		return;
	if (record->type == KES_RECORD_LOG) {
		take_line(all, record);
		return;
	}
	all->lacks_lines = true;
	all->attempts.count = 0;
}

static void add_row(const struct kes_analysis *analysis, const struct kes_tally *tally,
		    const struct outcome *outcome)
{
	struct kes_cell deferrals = kes_number_cell(outcome->deferrals);
	deferrals.is_minor = !outcome->deferrals;
	const struct kes_row row = {
		.rank = tally->timing.total_ns,
		.is_notable = outcome->error && outcome->error != -ERROR_NO_DEVICE &&
			      outcome->error != -ERROR_NO_ADDRESS,
		.moment = kes_moment_at(tally->timing.longest_from, tally->timing.longest_ns),
		.cells = { kes_text_cell(tally->name), kes_text_cell_unless_empty(tally->group),
			   kes_number_cell(tally->timing.total_ns),
			   kes_number_cell(tally->timing.longest_from), kes_number_cell(tally->count),
			   deferrals, kes_text_cell(outcome->name),
			   outcome->error ? kes_real_cell(outcome->error) : (struct kes_cell){ 0 } }
	};
	kes_table_add(analysis->tables[0], &row);
}

static void finish(void *state)
{
	const struct driver_probes *all = state;
	const struct kes_analysis *analysis = &all->tallies.analysis;
	const struct kes_filter *filter = kes_timeline_filter(analysis->timeline);
	// A line has no CPU, and as a rule no task.
	if (kes_filter_chooses_tasks(filter) || filter->has_cpus)
		return;
	for (size_t i = 0; i < all->outcomes.count; i++)
		add_row(analysis, &all->tallies.all.at[i], &all->outcomes.at[i]);
	if (all->lacks_lines && (all->outcomes.count || all->has_initcalls))
		kes_notes_add(analysis->notes,
			      "lines of the kernel's log were dropped, so driver probes may be "
			      "missing; boot with a larger log_buf_len");
	else if (all->has_initcalls && !all->outcomes.count && !filter->from && filter->to == UINT64_MAX)
		kes_notes_add(analysis->notes, "driver probes are not known: they need the kernel's log, and "
					       "initcall_debug among its arguments");
}

static void free_state(void *state)
{
	struct driver_probes *all = state;
	kes_intern_free(&all->devices);
	KES_VEC_FREE(&all->attempts);
	KES_VEC_FREE(&all->outcomes);
	kes_tallies_free(&all->tallies);
}

static const struct kes_column columns[] = {
	{ "device", "device", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "driver", "driver", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "longest_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ "count", "tries", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "deferrals", "deferred", KES_COLUMN_COUNT, KES_ROLE_AMOUNT },
	{ "outcome", "outcome", KES_COLUMN_TEXT, KES_ROLE_DETAIL },
	{ "error", "error", KES_COLUMN_REAL, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_driver_probes = {
	.layouts = { { "driver_probes", "Driver probes", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct driver_probes),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
