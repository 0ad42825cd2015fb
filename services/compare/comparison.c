#include "compare/comparison.h"

#include <math.h>

#include "compare/empty_table.h"
#include "compare/in_order.h"
#include "input/input.h"

enum {
	TASK_NAME_BYTES = 16,
	// A side with fewer runs gets a note.
	RUNS_MIN = 3,
	// Timed runs whose durations differ by more than this factor get one too.
	DURATION_FACTOR = 2,
	// The runs' own warnings must leave room for those of the comparison.
	RUN_WARNINGS_MAX = 10,
};

/* Something that may hold for many runs, and is told once. */
enum finding {
	LOST_RECORDS,
	FAILED_COMMAND,
	LACKS_NAMES,
	LACKS_TASK,
	OTHER_BOARD,
	FINDINGS,
};

struct merging {
	const struct kes_comparison_options *options;
	struct kes_comparison *comparison;
	char first_command[TASK_NAME_BYTES];
	struct kes_strings first_files;  // see compare/file_names.h
	uint64_t first_board;            // a hash of that label, in the first run of the side at hand
	bool has_same_sources, has_folded;
	bool is_unlike[KES_SIDES];  // some run is not like its side's first
	struct {
		size_t count;
		const char *first;
	} findings[FINDINGS];
	struct kes_pool told;  // the runs' own warnings
};

static enum kes_side side_of(const struct kes_comparison *comparison, size_t *index)
{
	const size_t old_count = comparison->sides[KES_OLD].files->count;
	if (*index < old_count)
		return KES_OLD;
	*index -= old_count;
	return KES_NEW;
}

static int read_run(void *context, size_t index, void *state, struct kes_error *err)
{
	const struct merging *merging = context;
	const struct kes_comparison_options *options = merging->options;
	struct kes_compared_run *run = state;
	const enum kes_side side = side_of(merging->comparison, &index);
	KES_TRY(options->open(options->context, side, index, &run->capture, err));
	return kes_run_read(run, &options->reading, err) < 0
		       ? kes_wrap(err, "%s", kes_input_name(options->files[side]->at[index]))
		       : 0;
}

static void free_run(void *run)
{
	kes_auto_compared_run(run);
}

/* False if the two agree. */
static bool warn_if_unlike(struct kes_comparison *comparison, const char *one_name,
			   const struct kes_settings *one, const char *other_name,
			   const struct kes_settings *other)
{
	KES_AUTO(buf) struct kes_buf ones = { 0 };
	KES_AUTO(buf) struct kes_buf others = { 0 };
	kes_settings_add_difference(one, other, &ones);
	kes_settings_add_difference(other, one, &others);
	if (ones.size || others.size)
		kes_notes_add(&comparison->problems.warnings, "%s and %s were not recorded alike: %s%s%s%s%s",
			      one_name, other_name, ones.size ? "the first has " : "", kes_buf_text(&ones),
			      ones.size && others.size ? "; " : "", others.size ? "the second has " : "",
			      kes_buf_text(&others));
	return ones.size || others.size;
}

static int take_settings(struct merging *merging, enum kes_side side, size_t index,
			 const struct kes_facts *facts, struct kes_error *err)
{
	struct kes_comparison *comparison = merging->comparison;
	struct kes_compared_side *own = &comparison->sides[side];
	KES_AUTO(settings) struct kes_settings later = { 0 };
	struct kes_settings *settings = index ? &later : &own->settings;
	KES_TRY(kes_settings_of(facts, settings, err));
	merging->has_same_sources &=
		kes_settings_have_same_sources(&comparison->sides[KES_OLD].settings, settings);
	if (index && !merging->is_unlike[side])
		merging->is_unlike[side] = warn_if_unlike(comparison, own->files->at[0], &own->settings,
							  own->files->at[index], settings);
	return 0;
}

static void count_finding(struct merging *merging, enum finding finding, bool holds, const char *path)
{
	if (holds && !merging->findings[finding].count++)
		merging->findings[finding].first = path;
}

/* A warning that an earlier run has given, if with other numbers, is left out. */
static void take_warnings(struct merging *merging, const char *path, const struct kes_notes *notes)
{
	struct kes_notes *warnings = &merging->comparison->problems.warnings;
	KES_AUTO(buf) struct kes_buf pattern = { 0 };
	for (size_t i = 0; i < notes->texts.count && merging->told.texts.count <= RUN_WARNINGS_MAX; i++) {
		const size_t known = merging->told.texts.count;
		pattern.size = 0;
		kes_add_without_numbers(&pattern, kes_str_of(notes->texts.at[i]));
		if (kes_pool_number(&merging->told, kes_buf_str(&pattern)) <= known)
			continue;
		if (known < RUN_WARNINGS_MAX)
			kes_notes_add(warnings, "%s: %s", path, notes->texts.at[i]);
		else
			kes_notes_add(warnings,
				      "the runs have more warnings, which `kestrace info` shows of each");
	}
}

/* A command that the session itself ended has not failed. */
static bool command_has_failed(const struct kes_facts *facts)
{
	return facts->command.has_ended && !facts->command.outlasted_session && facts->command.status != 0;
}

static void take_problems(struct merging *merging, const char *path, const struct kes_compared_run *run)
{
	const struct kes_problems *problems =
		run->reader ? kes_reader_problems(run->reader) : kes_capture_problems(run->capture);
	take_warnings(merging, path, &problems->warnings);
	take_warnings(merging, path, &run->notes);
	for (size_t i = 0; i < problems->damage.texts.count; i++)
		kes_notes_add(&merging->comparison->problems.damage, "%s: %s", path,
			      problems->damage.texts.at[i]);
	merging->has_folded |= !run->reader;
	if (!run->reader)
		return;
	const struct kes_totals *totals = kes_timeline_totals(run->summary.timeline);
	count_finding(merging, LOST_RECORDS,
		      totals->gaps || totals->lost || totals->lost_samples || totals->heap_lost_calls ||
			      totals->heap_lost_bytes,
		      path);
	count_finding(merging, FAILED_COMMAND, command_has_failed(kes_capture_facts(run->capture)), path);
	count_finding(merging, LACKS_NAMES, kes_timeline_stacks(run->summary.timeline)->unnamed_reason, path);
}

/* The name that the kernel gives the recorded command's task; empty if there is none. */
static void name_command(const struct kes_facts *facts, char name[TASK_NAME_BYTES])
{
	const Kestrace__CommandConfig *command =
		facts->session && facts->session->config ? facts->session->config->command : NULL;
	const char *program = command && command->n_argv ? command->argv[0] : "",
		   *slash = strrchr(program, '/');
	kes_str_copy(name, TASK_NAME_BYTES, kes_str_of(slash ? slash + 1 : program));
}

static int take_stacks(struct merging *merging, const struct kes_run_facts *facts,
		       const struct kes_compared_run *run, struct kes_error *err)
{
	struct kes_comparison *comparison = merging->comparison;
	for (enum kes_weight weight = 0; weight < KES_WEIGHT_COUNT; weight++)
		comparison->weight_totals[weight] += (double)kes_profile_total(run->summary.profile, weight);
	if (comparison->weight == KES_WEIGHT_COUNT)
		comparison->weight = kes_usual_weight(run->summary.profile);
	// Folded stacks are of whatever weight is wanted.
	const enum kes_weight weight = facts->timeline && comparison->weight != KES_WEIGHT_COUNT
					       ? comparison->weight
					       : KES_WEIGHT_SAMPLES;
	const uint64_t sample_ns = facts->timeline && weight == KES_WEIGHT_SAMPLES
					   ? kes_coverage_sample_ns(kes_timeline_coverage(facts->timeline))
					   : 0;
	return kes_merged_stacks_add(&comparison->stacks, facts, run->summary.profile, weight, sample_ns,
				     err);
}

static int take_table(struct merging *merging, const struct kes_run_facts *facts,
		      const struct kes_compared_run *run, const char *path, const struct kes_table *table,
		      struct kes_error *err)
{
	struct kes_comparison *comparison = merging->comparison;
	struct kes_compared_side *side = &comparison->sides[facts->side];
	const char *key = kes_table_layout(table)->key;
	KES_TRY(kes_figures_add_table(&comparison->figures, facts, key, table, err));
	if (kes_table_row_count(table))
		return 0;
	if (run->filter.comms.count && strcmp(key, "tasks") == 0 &&
	    (kes_timeline_has_switches(facts->timeline) || kes_timeline_has_samples(facts->timeline))) {
		side->runs_without_task++;
		count_finding(merging, LACKS_TASK, true, path);
	}
	return !kes_empty_table_means_none(key, run->capture) || kes_strings_has(&side->empty_tables, key) ||
			       kes_strings_add(&side->empty_tables, key)
		       ? 0
		       : kes_fail_memory(err);
}

static void take_board(struct merging *merging, size_t index, const char *path, const struct kes_facts *facts)
{
	const uint64_t board = kes_hash(kes_str_of(kes_labels_find(&facts->labels, kes_str_of("board"))));
	if (!index)
		merging->first_board = board;
	count_finding(merging, OTHER_BOARD, board != merging->first_board, path);
}

static int pair_files(struct merging *merging, const struct kes_run_facts *facts, const char *command,
		      struct kes_file_names *out, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings files = { 0 };
	if (!facts->timeline)
		return 0;
	if (!kes_unnamed_files_of(kes_timeline_stacks(facts->timeline),
				  facts->number == 1 ? &merging->first_files : &files) ||
	    !kes_file_names_pair((struct kes_run_files){ &files, command },
				 (struct kes_run_files){ &merging->first_files, merging->first_command },
				 out))
		return kes_fail_memory(err);
	for (size_t i = 0; i < out->own.count; i++)
		kes_notes_add(&merging->comparison->notes, "the code of %s is compared as %s", out->own.at[i],
			      out->compared.at[i]);
	return 0;
}

static int merge_run(void *context, size_t index, void *state, struct kes_error *err)
{
	struct merging *merging = context;
	struct kes_comparison *comparison = merging->comparison;
	const struct kes_compared_run *run = state;
	struct kes_run_facts facts = { .number = (uint32_t)index + 1, .timeline = run->summary.timeline };
	facts.side = side_of(comparison, &index);
	facts.duration_ns = facts.timeline && !kes_timeline_facts(facts.timeline)->lacks_times
				    ? kes_timeline_totals(facts.timeline)->duration_ns
				    : 0;
	char command[TASK_NAME_BYTES];
	name_command(kes_capture_facts(run->capture), command);
	if (facts.number == 1)
		memcpy(merging->first_command, command, sizeof(command));
	if (command[0] && merging->first_command[0] && strcmp(command, merging->first_command) != 0) {
		facts.command = command;
		facts.first_command = merging->first_command;
		kes_notes_add(&comparison->notes, "the command's task %s is compared as %s", command,
			      merging->first_command);
	}
	KES_AUTO(file_names) struct kes_file_names files = { 0 };
	KES_TRY(pair_files(merging, &facts, command, &files, err));
	facts.files = files;

	struct kes_compared_side *side = &comparison->sides[facts.side];
	kes_moments_add(&side->durations_ns, (double)facts.duration_ns, facts.duration_ns != 0);
	side->whole_jobs += kes_run_is_whole_job(run);
	side->failed_commands += command_has_failed(kes_capture_facts(run->capture));
	const char *path = kes_input_name(side->files->at[index]);
	take_problems(merging, path, run);
	take_board(merging, index, path, kes_capture_facts(run->capture));
	KES_TRY(take_settings(merging, facts.side, index, kes_capture_facts(run->capture), err));
	for (size_t i = 0; i < run->summary.tables.count; i++) {
		const struct kes_table *table = run->summary.tables.at[i];
		if (kes_table_layout(table)->key)
			KES_TRY(take_table(merging, &facts, run, path, table, err));
	}
	if (run->has_path)
		KES_TRY(kes_figures_add_table(&comparison->figures, &facts, KES_PATH_TABLE,
					      run->path.path.totals, err));
	if (merging->options->permille)
		*merging->options->permille = (uint32_t)(1000 * (size_t)facts.number /
							 (comparison->sides[KES_OLD].files->count +
							  comparison->sides[KES_NEW].files->count));
	return merging->options->wants_stacks ? take_stacks(merging, &facts, run, err) : 0;
}

static void choose_basis(struct kes_comparison *comparison)
{
	const struct kes_compared_side *old = &comparison->sides[KES_OLD], *new = &comparison->sides[KES_NEW];
	const size_t runs = old->files->count + new->files->count,
		     whole_jobs = old->whole_jobs + new->whole_jobs;
	const size_t timed = (size_t)(old->durations_ns.count + new->durations_ns.count);
	comparison->basis = whole_jobs < runs && timed == runs ? KES_RATES : KES_TOTALS;
	if (comparison->basis != KES_RATES)
		return;
	if (whole_jobs)
		kes_notes_add(&comparison->problems.warnings,
			      "the runs were not recorded alike: %zu of the %zu hold a whole command or "
			      "boot, and the rest a stretch of time, so all are compared as rates",
			      whole_jobs, runs);
	if (fmax(old->durations_ns.mean, new->durations_ns.mean) >
	    (double)DURATION_FACTOR * fmin(old->durations_ns.mean, new->durations_ns.mean))
		kes_notes_add(&comparison->notes, "one side's runs are over twice as long, so its worst "
						  "cases and its leaks tend to be larger");
}

static void tell_findings(const struct merging *merging)
{
	static const char *const texts[FINDINGS] = {
		[LOST_RECORDS] = "records were lost, so sums are too low",
		[FAILED_COMMAND] = "the command failed",
		[LACKS_NAMES] = "some functions have no names, and are compared by their file; --debug-dir "
				"names them",
		[LACKS_TASK] = "no task that --comm names has run",
		[OTHER_BOARD] = "the board is not that of the side's first run, so what the boards differ by "
				"counts as noise",
	};
	struct kes_comparison *comparison = merging->comparison;
	const size_t old_runs = comparison->sides[KES_OLD].files->count,
		     new_runs = comparison->sides[KES_NEW].files->count;
	for (size_t i = 0; i < FINDINGS; i++)
		if (merging->findings[i].count)
			kes_notes_add(i == LACKS_NAMES ? &comparison->notes : &comparison->problems.warnings,
				      "in %zu of the %zu runs (the first is %s), %s",
				      merging->findings[i].count, old_runs + new_runs,
				      merging->findings[i].first, texts[i]);
	if (kes_runs_are_too_few((double)old_runs, (double)new_runs))
		kes_notes_add(&comparison->notes,
			      "with one run %s side, only the noise of sampling is known, and runs differ by "
			      "more than that; what was measured only once is never significant. `record "
			      "--repeat 5` makes a "
			      "folder of runs",
			      old_runs == new_runs ? "a" : "on a");
	else if (KES_MIN(old_runs, new_runs) == 1)
		kes_notes_add(&comparison->notes,
			      "the side with one run is taken to be as noisy as the other");
	else if (KES_MIN(old_runs, new_runs) < RUNS_MIN)
		kes_notes_add(&comparison->notes, "two runs tell little of the noise, so only a very large "
						  "change is significant; record five");
	if (merging->has_folded)
		kes_notes_add(&comparison->notes, "the weights of folded stacks are taken as numbers of "
						  "samples, and compared as totals");
	KES_AUTO(buf) struct kes_buf tables = { 0 };
	for (size_t i = 0; i < comparison->changes.one_sided.count; i++)
		kes_buf_printf(&tables, "%s%s", i ? ", " : "", comparison->changes.one_sided.at[i]);
	if (tables.size)
		kes_notes_add(&comparison->problems.warnings,
			      "not compared, since one side may not have recorded them: %s",
			      kes_buf_text(&tables));
}

static int finish_stacks(struct kes_comparison *comparison, struct kes_error *err)
{
	const enum kes_weight weight = comparison->weight;
	const bool is_level = kes_weight_is_of_heap(weight) && weight != KES_WEIGHT_ALLOCATED &&
			      weight != KES_WEIGHT_ALLOCATIONS;
	comparison->stack_basis = is_level ? KES_TOTALS : comparison->basis;
	KES_TRY(kes_merged_stacks_finish(&comparison->stacks, comparison->stack_basis, err));
	for (enum kes_side side = 0; side < KES_SIDES && comparison->stacks.weights.count; side++)
		if (comparison->stacks.weights.at[0].total[side] == 0)
			kes_notes_add(&comparison->problems.warnings,
				      "%s has no stacks of the flame graph's weight",
				      comparison->sides[side].path);
	return 0;
}

int kes_compare(const struct kes_comparison_options *options, struct kes_comparison *out,
		struct kes_error *err)
{
	struct kes_compared_side *old = &out->sides[KES_OLD], *new = &out->sides[KES_NEW];
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		out->sides[side].path = kes_input_name(options->names[side]);
		out->sides[side].files = options->files[side];
	}
	out->weight = options->has_weight ? options->weight : KES_WEIGHT_COUNT;
	struct merging merging = { .options = options, .comparison = out, .has_same_sources = true };
	const int result =
		kes_run_in_order(&(struct kes_ordered_jobs){ old->files->count + new->files->count,
							     sizeof(struct kes_compared_run), &merging,
							     read_run, merge_run, free_run },
				 err);
	kes_pool_free(&merging.told);
	kes_strings_free(&merging.first_files);
	KES_TRY(result);
	warn_if_unlike(out, old->path, &old->settings, new->path, &new->settings);
	choose_basis(out);
	KES_TRY(kes_changes_find(&out->figures,
				 (struct kes_change_options){ out->basis, merging.has_same_sources },
				 &out->changes, err));
	tell_findings(&merging);
	return options->wants_stacks ? finish_stacks(out, err) : 0;
}

void kes_auto_comparison(struct kes_comparison *comparison)
{
	for (enum kes_side side = 0; side < KES_SIDES; side++) {
		kes_auto_settings(&comparison->sides[side].settings);
		kes_strings_free(&comparison->sides[side].empty_tables);
	}
	kes_changes_free(&comparison->changes);
	kes_strings_free(&comparison->notes.texts);
	kes_problems_free(&comparison->problems);
	kes_merged_stacks_free(&comparison->stacks);
	kes_figures_free(&comparison->figures);
}
